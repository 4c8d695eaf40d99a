"""Answers for the rows of a file, as columns beside the file's own."""

from collections.abc import Iterable, Iterator
from logging import getLogger
from typing import Any

from siterisk.frames import flat_columns
from siterisk.model import Model
from siterisk.predictor import Answer
from siterisk.tables.table import Table
from siterisk.tables.writing import Columns

log = getLogger(__name__)


def predictions(
    model: Model, chunks: Iterable[Table], options: dict[str, Any]
) -> Iterator[Columns]:
    rows = flagged = 0
    for table in chunks:
        answers = model.predictor.answer("predict", table, options)
        rows, flagged = rows + len(table), flagged + sum(one["needs_review"] for one in answers)
        yield _beside(table, answers)
    log.info("%s", _provenance(model))
    log.info("%s of %s answers need review.", f"{flagged:,}", f"{rows:,}")


def risk_register(model: Model, table: Table, options: dict[str, Any]) -> Columns:
    """The hazards in order of urgency."""
    answers = model.predictor.answer("assess", table, options)
    order = sorted(range(len(table)), key=lambda row: answers[row]["rank"])
    columns = _beside(table.take(order), [answers[row] for row in order])
    log.info("%s", _provenance(model))
    return {"rank": columns["rank"]} | columns


def _beside(table: Table, answers: list[Answer]) -> dict[str, list[Any]]:
    added = flat_columns(answers)
    own: dict[str, list[Any]] = {}
    for name, cells in table.columns.items():
        renamed = name
        while renamed in added or (renamed != name and renamed in table.columns):
            renamed = f"input_{renamed}"
        own[renamed] = cells
    return own | added


def _provenance(model: Model) -> str:
    facts = model.trained_on
    title = model.name if model.version is None else f"{model.name} version {model.version}"
    text = f"{title} was trained on {facts['rows']:,} rows of {facts['file']}"
    for key, words in (("class_shares", ":"), ("adjusted_to", "; adjusted to")):
        if shares := facts.get(key):
            text += f"{words} " + ", ".join(f"{share:.0%} {name}" for name, share in shares.items())
    return text + "."
