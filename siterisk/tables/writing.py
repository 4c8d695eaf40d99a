"""Writes tables so that a user's text never becomes a spreadsheet formula."""

import csv
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from siterisk.errors import SiteriskError

Columns = Mapping[str, Sequence[Any]]

_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.,]*(?:[eE][-+]?\d+)?%?\s*$)")
_EXCEL_ROWS = 1_048_576


def write_table(chunks: Iterable[Columns], path: Path | None) -> None:
    """CSV on standard output, or a CSV or Excel file that appears only once it is whole."""
    if path is None:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        _write_csv(chunks, sys.stdout)
        return
    if not path.parent.is_dir():
        raise SiteriskError(f"There is no folder {path.parent}. Create it first.")
    if path.suffix.lower() in {
        ".xls",
        ".ods",
        ".parquet",
        ".json",
        ".jsonl",
        ".tsv",
        ".html",
        ".htm",
        ".pdf",
        ".docx",
    }:
        raise SiteriskError(f"Results cannot be written as {path.suffix}. Use .csv or .xlsx.")
    with TemporaryDirectory(dir=path.parent, prefix=".siterisk-") as folder:
        partial = Path(folder, path.name)
        if path.suffix.lower() == ".xlsx":
            _write_excel(chunks, partial)
        else:
            with partial.open("w", encoding="utf-8", newline="") as file:
                _write_csv(chunks, file)
        partial.replace(path)


def _inert(cells: Sequence[Any]) -> Sequence[Any]:
    try:
        # A few searches clear most columns whole.
        joined = "\0" + "\0".join(cells)
        if not any(start in joined and f"\0{start}" in joined for start in "=@+-\t\r\n "):
            return cells
    except TypeError:
        if str not in set(map(type, cells)):
            return cells
    risky = {cell for cell in set(cells) if isinstance(cell, str) and _FORMULA.match(cell)}
    return [f"'{cell}" if cell in risky else cell for cell in cells] if risky else cells


def _write_csv(chunks: Iterable[Columns], file: TextIO) -> None:
    writer = csv.writer(file)
    for index, columns in enumerate(chunks):
        if index == 0:
            writer.writerow(_inert(list(columns)))
        writer.writerows(zip(*map(_inert, columns.values()), strict=True))


def _write_excel(chunks: Iterable[Columns], path: Path) -> None:
    from xlsxwriter import Workbook

    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with Workbook(path, options) as book:
        sheet = book.add_worksheet()
        # `write` takes "{=…}" for an array formula whatever the options say.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        number = 0
        for columns in chunks:
            if number == 0:
                sheet.set_column(0, len(columns) - 1, 20)
                sheet.write_row(0, 0, list(columns), book.add_format({"bold": True}))
            for row in zip(*columns.values(), strict=True):
                number += 1
                if sheet.write_row(number, 0, row):
                    raise SiteriskError(
                        f"Row {number:,} does not fit in Excel, which holds {_EXCEL_ROWS:,} rows "
                        "and 32,767 characters a cell. Write a .csv file."
                    )


def unguarded(cell: str) -> str:
    """A cell of a CSV file that we wrote, without the apostrophe that kept it from running."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
