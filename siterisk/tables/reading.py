"""Reads a file as people save it: finds the header, skips what is empty, checks the shape."""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from siterisk.errors import SiteriskError, quoted
from siterisk.tables.cells import DateOrder, decimal_mark, fold, tidy
from siterisk.tables.formats import NumberedRow, open_rows
from siterisk.tables.table import MAX_CELL_CHARACTERS, MAX_COLUMNS, Table
from siterisk.tables.text import MAX_FILE_BYTES

CHUNK_ROWS = 10_000
_CHUNK_CELLS = 1_000_000  # so that a wide table takes no more memory than a narrow one
_SAMPLE_ROWS = 1_000


def read_table(path: Path, sheet: str | None = None, dates: DateOrder | None = None) -> Table:
    chunks = read_chunks(path, sheet, dates)
    table = next(chunks)
    lines = list(table.lines or ())
    for chunk in chunks:
        lines += chunk.lines or ()
        for name, cells in chunk.columns.items():
            # Interning keeps one copy of each category, however many rows repeat it.
            table.columns[name] += map(sys.intern, cells)
    table.lines, table.length = lines, len(lines)
    return table


def read_chunks(
    path: Path, sheet: str | None = None, dates: DateOrder | None = None
) -> Iterator[Table]:
    """The file's rows, up to `CHUNK_ROWS` at a time. There is always at least one row."""
    if not path.is_file():
        raise SiteriskError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SiteriskError(f"{path.name} is over {MAX_FILE_BYTES >> 30} GiB. Split it.")
    raw = open_rows(path, sheet)
    rows = (one for one in raw.rows if (row := one[1]) and (row[0].strip() or "".join(row).strip()))
    sample = []
    for number, row in islice(rows, _SAMPLE_ROWS):
        # Excel may pad each row with empty cells, up to its own last column.
        if len(row) > MAX_COLUMNS and any(row[MAX_COLUMNS:]):
            raise SiteriskError(
                f"{path.name} has over {MAX_COLUMNS:,} columns. Remove those not needed."
            )
        sample.append((number, row[:MAX_COLUMNS]))
    start = _header_index([row for _, row in sample]) + 1
    if len(sample) <= start:
        raise SiteriskError(f"{path.name} has no rows. It needs a header and at least one record.")
    names = _column_names(path.name, sample[start - 1][1], sample[start:])
    decimal = decimal_mark({cell for _, row in sample[start:] for cell in row}) or raw.decimal
    body = chain(sample[start:], rows)
    width = max(names) + 1
    while chunk := list(islice(body, min(CHUNK_ROWS, _CHUNK_CELLS // width))):
        lines, chunk_rows = zip(*chunk, strict=True)
        if set(map(len, chunk_rows)) != {width}:
            chunk_rows = tuple(_even(chunk, width, path.name))
        flat = list(chain.from_iterable(chunk_rows))
        cells = [flat[place::width] for place in range(width)]
        for place in set(range(width)) - set(names):
            if any(map(str.strip, cells[place])):
                raise SiteriskError(f"{path.name}: column {place + 1} has no header. Name it.")
        columns = {name: cells[place] for place, name in names.items()}
        table = Table(columns, len(chunk), decimal, dates, path.name, lines)
        if max(map(len, flat)) > MAX_CELL_CHARACTERS:
            at, place = divmod(flat.index(max(flat, key=len)), width)
            raise table.fault(
                at, names[place], f"is over {MAX_CELL_CHARACTERS:,} characters. Shorten it"
            )
        yield table


def _filled(row: list[str]) -> set[int]:
    return {place for place, cell in enumerate(row) if cell.strip()}


def _header_index(rows: list[list[str]]) -> int:
    """The first row that spans the table. A title above it fills only a cell or two."""
    filled = [_filled(row) for row in rows[:50]]
    counts = Counter(chain.from_iterable(filled))
    used = {place for place, count in counts.items() if count > 1}
    for index, places in enumerate(filled):
        # An exported index leaves the first header cell empty.
        if len((places | {0}) & used) >= 0.75 * len(used) and len(places) >= min(2, len(counts)):
            return index
    return 0


def _column_names(source: str, header: list[str], body: list[NumberedRow]) -> dict[int, str]:
    """Names by position. A column with values and no header is named after its position."""
    used = set().union(*(_filled(row) for _, row in body))
    names = {
        place: tidy(cell) or f"column {place + 1}"
        for place, cell in enumerate(header)
        if cell.strip() or place in used
    }
    first_place: dict[str, int] = {}
    for place, name in names.items():
        if (first := first_place.setdefault(fold(name), place)) != place:
            raise SiteriskError(
                f"{source}: columns {first + 1} and {place + 1} are both named {quoted(name)}. "
                "Rename or remove one."
            )
    return names


def _even(chunk: list[NumberedRow], width: int, source: str) -> Iterator[list[str]]:
    for number, row in chunk:
        if len(row) == width:
            yield row
        elif len(row) > width and not any(map(str.strip, row[width:])):
            yield row[:width]
        else:
            raise SiteriskError(
                f"{source}, row {number} has {len(row)} cells and the header has {width}. "
                "Complete or remove the row, and quote any cell that holds the separator."
            )
