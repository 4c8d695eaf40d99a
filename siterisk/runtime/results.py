"""Answers for the rows of a file, as columns beside the file's own."""

from collections.abc import Iterable, Iterator
from logging import getLogger
from typing import Any

from siterisk.model import Model
from siterisk.operations import OPERATIONS
from siterisk.runtime.batches import Answers, answered
from siterisk.tables.frames import flat_columns
from siterisk.tables.table import Table
from siterisk.tables.writing import Columns

log = getLogger(__name__)


def predictions(
    model: Model, chunks: Iterable[Table], options: dict[str, Any]
) -> Iterator[Columns]:
    rows = flagged = 0
    for table, answers in answered(model, chunks, options):
        rows, flagged = rows + len(table), flagged + sum(answers["needs_review"])
        yield _beside(table, answers)
    log.info("%s", provenance(model))
    log.info("%s of %s answers need review.", f"{flagged:,}", f"{rows:,}")


def answer_columns(model: Model, operation: str, table: Table, options: dict[str, Any]) -> Columns:
    """The file's rows with their answers, by rank if they have one, or the kind's own sheet."""
    if (columns := model.predictor.sheet(operation, table, options)) is None:
        answers, order = model.predictor.answer(operation, table, options), list(range(len(table)))
        if is_ranked := OPERATIONS[operation].is_ranked:
            order.sort(key=lambda row: answers[row]["rank"])
        columns = _beside(table.take(order), flat_columns([answers[row] for row in order]))
        columns = {"rank": columns["rank"]} | columns if is_ranked else columns
    log.info("%s", provenance(model))
    return columns


def _beside(table: Table, added: Answers) -> dict[str, list[Any]]:
    own: dict[str, list[Any]] = {}
    for name, cells in table.columns.items():
        renamed = name
        while renamed in added or (renamed != name and renamed in table.columns):
            renamed = f"input_{renamed}"
        own[renamed] = cells
    return own | added


def provenance(model: Model) -> str:
    facts = model.trained_on
    title = model.name if model.version is None else f"{model.name} version {model.version}"
    text = f"{title} was trained on {facts['rows']:,} rows of {facts['file']}"
    if not facts["rows"]:
        text = f"{title} has learned from no real rows"
    for key, words in (("class_shares", ":"), ("adjusted_to", "; adjusted to")):
        if shares := facts.get(key):
            text += f"{words} " + ", ".join(f"{share:.0%} {name}" for name, share in shares.items())
    text += f". It {facts['task']}." if "task" in facts else "."
    if model.predictor.outdated:
        text += f" {model.predictor.outdated}."
    validated = model.predictor.bundle.manifest.validated
    return text if validated else f"{text} It is unvalidated: no real labels show that it is right."
