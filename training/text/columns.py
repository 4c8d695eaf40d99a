"""Finds the column that holds a table's text."""

from siterisk.errors import SiteriskError, quoted
from siterisk.tables.table import Table
from siterisk.text.words import length

_FEWEST_WORDS = 4


def text_column(table: Table, given: str | None, others: set[str]) -> str:
    """The given one, or the only one of sentences. A second could give the target away."""
    if given:
        return table.require(given)
    sample = table.spread(200)
    found = [
        name
        for name, cells in sample.columns.items()
        if name not in others and sum(map(length, set(cells))) >= _FEWEST_WORDS * len(cells) / 2
    ]
    if len(found) != 1:
        options = f" It could be {' or '.join(map(quoted, found[:5]))}." if found else ""
        raise SiteriskError(f"Name the column that holds the text with `--text`.{options}")
    return found[0]
