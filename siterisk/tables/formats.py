"""Each file format as numbered rows of text."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.tables.cells import fold, to_text
from siterisk.tables.table import Table

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030", "cp949"]
SEPARATORS = ",;\t|"
SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}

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
    text = _open_text(path)
    if suffix in {".json", ".jsonl", ".ndjson"}:
        return RawRows(_json_rows(text, path.name, one_per_line=suffix != ".json"), ".")
    separator = _separator(list(islice(text, 200)))
    text.seek(0)
    return RawRows(_delimited_rows(text, path.name, separator), "." if separator == "," else None)


def _open_text(path: Path) -> TextIO:
    from charset_normalizer import from_path

    match = from_path(path, cp_isolation=ENCODINGS).best()
    if match is None:
        raise SiteriskError(
            f"{path.name} is not text in a known encoding. Save it as CSV (UTF-8) or as Excel."
        )
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"), newline="")


def _separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def regularity(separator: str) -> tuple[int, int]:
        try:
            widths = Counter(map(len, csv.reader(lines, delimiter=separator)))
        except csv.Error:
            return (0, 0)
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    return max(SEPARATORS, key=regularity)


def _delimited_rows(text: TextIO, name: str, separator: str) -> Iterator[NumberedRow]:
    number = 0
    with text:
        reader = csv.reader(text, delimiter=separator, strict=True)
        try:
            for number, row in enumerate(reader, 1):
                yield number, row
        except csv.Error as error:
            raise SiteriskError(
                f"{name}, row {number + 1}: {error}. Look there for a stray or unclosed quote."
            ) from None


def _spreadsheet_rows(path: Path, sheet: str | None) -> Iterator[NumberedRow]:
    from python_calamine import CalamineError, CalamineWorkbook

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
                for batch in file.iter_batches()
                for row in zip(*(map(to_text, cells.to_pylist()) for cells in batch), strict=True)
            )
            yield from enumerate(rows, 1)
    except pa.ArrowException as error:
        raise SiteriskError(f"{path.name} is not Parquet ({error}). Export it again.") from None


def _json_rows(text: TextIO, name: str, one_per_line: bool) -> Iterator[NumberedRow]:
    remedy = "It must hold a list of records, each an object of column names and values."
    with text:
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
