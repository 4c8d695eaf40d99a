"""Reads a target column's classes, however each is spelled."""

import re
from collections import Counter

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

FEWEST_ROWS = 30


def read_classes(
    table: Table, target: str, given: list[str], most: int, noun: str
) -> tuple[list[str], list[str | None]]:
    """The classes, as given or in their commonest spelling, and each row's class."""
    cells = table.columns[target]
    spelling = {category_key(level): level for level in given}
    counts = Counter(cells)
    for cell, _ in counts.most_common():
        key = category_key(cell)
        if key and key not in spelling:
            if given:
                hint = suggest(cell, given)
                problem = f"{quoted(cell)} is not among the levels. {hint} Or add it to `--levels`"
                raise table.fault(cells.index(cell), target, problem)
            spelling[key] = key if re.fullmatch(r"[\d.,]+", key) else tidy(cell)
    present = {category_key(cell) for cell in counts} - {""}
    if not 2 <= len(present) <= most:
        listed = ", ".join(quoted(spelling[key], 30) for key in sorted(present)[:8]) or "none"
        raise SiteriskError(
            f"The target {quoted(target)} must hold 2 to {most} {noun}s, and holds "
            f"{len(present):,} ({listed}{', …' if len(present) > 8 else ''}). "
            + (f"Bring accidents of other {noun}s" if len(present) < 2 else "Merge similar ones")
            + ", or choose another `--target`."
        )
    class_of = {cell: spelling.get(category_key(cell)) for cell in counts}
    return list(spelling.values()), [class_of[cell] for cell in cells]


def require_enough(table: Table, rows: int, having: str = "a target") -> None:
    if rows < FEWEST_ROWS:
        raise SiteriskError(
            f"{table.source} has {rows} rows with {having}, and training needs at "
            f"least {FEWEST_ROWS}. Bring more; several hundred give a useful model."
        )
