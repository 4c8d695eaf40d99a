"""Finds columns that would make a model look good and be useless before an accident."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np

from siterisk.errors import quoted
from siterisk.runtime.arrays import Indices
from siterisk.schema import RecordField, Value
from siterisk.tables.cells import fold

# Shares of the trivial answer's log loss that one column removes on its own.
_GIVES_AWAY = 0.75
_SUSPICIOUS = 0.25
# Values give a level away when they are this pure and hold this share of its rows.
_PURITY = 0.97
_COVERAGE = 0.5
_COVERAGE_BY_BLANKS = 0.2
_FEWEST_ROWS = 10

_AFTERWARDS = re.compile(
    r"injur|\binj\b|\bnature\b|\bbody\b|fatal|\bfat\b|death|died|hospital|amputat|diagnos"
    r"|treatment|first aid|disabil|outcome|severity|(days?|time) (lost|away|off|restrict)"
    r"|lost (work ?)?(days?|time)|restricted|return(ed)? to work|compensation|claim|penalt|citation"
)
_IDENTIFIER = re.compile(r"\b(id|nr|no|num|number|ref|key|index|serial|row|unnamed|column \d+)\b|#")


@dataclass(frozen=True)
class Finding:
    reason: str
    leave_out: bool = True


def examine(
    field: RecordField, values: list[Value], truth: Indices, levels: list[str]
) -> Finding | None:
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", field.name))
    if reason := _not_a_factor(field, values, words):
        return Finding(reason)
    bins = _bins(values)
    counts = np.zeros((bins.max() + 1, len(levels)))
    np.add.at(counts, (bins, truth), 1)
    shares = counts.sum(axis=0) / len(truth)
    # Each row is predicted from the other rows with its value.
    others = (counts[bins, truth] - 1 + shares[truth]) / counts.sum(axis=1)[bins]
    explained = 1 - np.log(others).mean() / np.log(shares[truth]).mean()
    alone = f"alone it explains {explained:.0%} of the target"
    if explained >= _GIVES_AWAY:
        return Finding(f"a copy of the target, or nearly: {alone}")
    if field.type == "date" and explained >= _SUSPICIOUS:
        return Finding(f"a date cannot cause severity, yet {alone}")
    afterwards = _AFTERWARDS.search(words)
    if afterwards and explained >= _SUSPICIOUS:
        return Finding(f"known only after the accident, and {alone}")
    blank = np.array([value is None for value in values])
    for index, level in enumerate(levels):
        if reason := _gives_level_away(truth == index, counts[:, index], counts, blank):
            return Finding(f"{reason} {quoted(level)}")
    if afterwards:
        return Finding("may be known only after the accident; if so, ignore it", leave_out=False)
    return None


def _not_a_factor(field: RecordField, values: list[Value], words: str) -> str | None:
    counts = Counter(values)
    if len(counts) == 1:
        return "empty" if None in counts else "the same in every row"
    filled = len(values) - counts.pop(None, 0)
    if filled < 2 * _FEWEST_ROWS or field.type == "date":
        return None
    unique = len(counts) / filled
    if field.type == "category":
        if unique > 0.5 and np.mean([str(value).count(" ") for value in counts]) >= 3:
            return "free text"
        return "an identifier: nearly every row has its own value" if unique > 0.8 else None
    numbers = np.array([value for value in values if value is not None], float)
    if unique > 0.8 and np.all(numbers % 1 == 0):
        rising = np.mean(np.diff(numbers) > 0)
        close_together = np.ptp(numbers) < max(1.05 * len(counts), 0.2 * numbers.min())
        if _IDENTIFIER.search(words) or close_together or not 0.1 < rising < 0.9:
            return "an identifier: nearly every row has its own number"
    return None


def _bins(values: list[Value]) -> Indices:
    """Categories and common numbers stand alone. Other numbers and dates go by quantile."""
    index = {value: at for at, value in enumerate(dict.fromkeys(values))}
    codes = np.array([index[value] for value in values])
    bin_count = min(32, max(2, len(values) // 20))
    if len(index) <= max(bin_count, 8) or any(isinstance(value, str) for value in index):
        return codes
    places = [value.toordinal() if isinstance(value, date) else value for value in index]
    numbers = np.array(places, float)[codes]
    edges = np.unique(np.nanquantile(numbers, np.linspace(0, 1, bin_count + 1)))
    bins = np.searchsorted(edges, numbers, "left") + np.searchsorted(edges, numbers, "right")
    return np.where(np.isnan(numbers), 0, bins + 1)


def _gives_level_away(
    is_level: np.ndarray, hits: np.ndarray, counts: np.ndarray, blank: np.ndarray
) -> str | None:
    total = is_level.sum()
    share = total / len(is_level)
    # Where a level is nearly every row, purity alone says nothing.
    purity = max(_PURITY, 1 - (1 - share) / 10)

    def convincing(level_rows: float, coverage: float) -> bool:
        by_chance = share**level_rows > 1e-6
        return level_rows >= max(coverage * total, _FEWEST_ROWS / 2) and not by_chance

    for side, state in ((blank, "blank"), (~blank, "filled in")):
        found = is_level[side].sum()
        if convincing(found, _COVERAGE_BY_BLANKS) and found >= purity * side.sum():
            return f"when it is {state}, the level is nearly always"
    sizes = counts.sum(axis=1)
    # A value counts only if it has more rows than chance would make pure.
    pure = (hits >= purity * sizes) & (share**sizes < 0.01)
    if convincing(hits[pure].sum(), _COVERAGE):
        return "its values give away most rows of"
    return None
