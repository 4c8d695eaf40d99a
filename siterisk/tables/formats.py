"""Each file format as numbered rows of text."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.tables.cells import fold, to_text
from siterisk.tables.table import MAX_CELL_CHARACTERS, Table
from siterisk.tables.text import open_text

SEPARATORS = ",;\t|"
SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}

_PARQUET_ROWS = 5_000
JSON = {".json", ".jsonl", ".ndjson"}
# These are read whole. A workbook counts as it is when unpacked.
_MAX_JSON_BYTES, _MAX_WORKBOOK_BYTES = 256 * 1024**2, 1024**3

NumberedRow = tuple[int, list[str]]


@dataclass
class RawRows:
    rows: Iterator[NumberedRow]
    decimal: str | None  # what the format implies where the cells do not tell


def open_rows(path: Path, sheet: str | None) -> RawRows:
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        return RawRows(_spreadsheet_rows(path, sheet), ".")
    if sheet is not None:
        raise SiteriskError(f"{path.name} is not a workbook and has no sheets. Drop `--sheet`.")
    if suffix == ".parquet":
        return RawRows(_parquet_rows(path), ".")
    if suffix in JSON:
        return RawRows(_json_rows(path, one_per_line=suffix != ".json"), ".")
    rows = _delimited_rows(path)
    _, (separator,) = next(rows)
    return RawRows(rows, "." if separator == "," else None)


def _refuse_beyond(limit: int, size: int, path: Path) -> None:
    if size > limit:
        raise SiteriskError(
            f"{path.name} holds over {limit >> 20:,} MiB. Save it as CSV or Parquet."
        )


def _separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def regularity(separator: str) -> tuple[int, int]:
        try:
            widths = Counter(map(len, csv.reader(lines, delimiter=separator)))
        except csv.Error:
            return (0, 0)
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    return max(SEPARATORS, key=regularity)


def _delimited_rows(path: Path) -> Iterator[NumberedRow]:
    """First the separator alone, then the rows."""
    number = 0
    with open_text(path) as text:
        separator = _separator(list(islice(text, 200)))
        text.seek(0)
        yield 0, [separator]
        try:
            for number, row in enumerate(csv.reader(text, delimiter=separator, strict=True), 1):
                yield number, row
        except csv.Error as error:
            raise SiteriskError(
                f"{path.name}, row {number + 1}: {error}. Look there for a stray or unclosed "
                f"quote, or a cell of over {MAX_CELL_CHARACTERS:,} characters."
            ) from None


def _spreadsheet_rows(path: Path, sheet: str | None) -> Iterator[NumberedRow]:
    from python_calamine import CalamineError, CalamineWorkbook

    if is_zipfile(path):
        with suppress(BadZipFile), ZipFile(path) as archive:
            _refuse_beyond(
                _MAX_WORKBOOK_BYTES, sum(one.file_size for one in archive.infolist()), path
            )
    try:
        with CalamineWorkbook.from_path(path) as book:
            names, read = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
            if sheet is None:
                wanted = [name for name in names if read(name).height]
            else:
                wanted = [name for name in names if fold(name) == fold(sheet)]
                if not wanted:
                    raise SiteriskError(
                        f"{path.name} has no sheet {quoted(sheet)}. {suggest(sheet, names)}"
                    )
            if len(wanted) > 1:
                listed = ", ".join(map(quoted, wanted))
                raise SiteriskError(f"{path.name} has sheets {listed}. Name one with `--sheet`.")
            rows = read((wanted or names)[0]).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise SiteriskError(
            f"{path.name} does not open as a workbook ({error}). Save it again from Excel."
        ) from None
    for number, row in enumerate(rows, 1):
        yield number, [to_text(cell) for cell in row]


def _parquet_rows(path: Path) -> Iterator[NumberedRow]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield 0, file.schema_arrow.names
            rows = (
                list(row)
                for batch in file.iter_batches(_PARQUET_ROWS)
                for row in zip(*(map(to_text, cells.to_pylist()) for cells in batch), strict=True)
            )
            yield from enumerate(rows, 1)
    except pa.ArrowException as error:
        raise SiteriskError(f"{path.name} is not Parquet ({error}). Export it again.") from None


def _json_rows(path: Path, one_per_line: bool) -> Iterator[NumberedRow]:
    name = path.name
    _refuse_beyond(_MAX_JSON_BYTES, path.stat().st_size, path)
    remedy = "It must hold a list of records, each an object of column names and values."
    with open_text(path, in_lines=False) as text:
        try:
            if one_per_line:
                records = [json.loads(line) for line in text if line.strip()]
            else:
                records = json.load(text)
        except (ValueError, RecursionError) as error:
            raise SiteriskError(f"{name} is not valid JSON ({error}). {remedy}") from None
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise SiteriskError(f"{name} is not a table. {remedy}")
    columns = Table.from_records(records, required=()).columns
    yield 0, list(columns)
    yield from enumerate(map(list, zip(*columns.values(), strict=True)), 1)
