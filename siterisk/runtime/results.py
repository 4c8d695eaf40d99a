"""Answers for the rows of a file, as columns beside the file's own."""

from collections.abc import Iterable, Iterator
from logging import getLogger
from typing import Any

from siterisk.errors import SiteriskError
from siterisk.model import Model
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


def window_columns(model: Model, table: Table, options: dict[str, Any]) -> Columns:
    """For a model that answers for groups of the rows, so that no row stands beside an answer."""
    columns = model.predictor.predict_columns(table, options)
    if not columns:
        raise SiteriskError(f"{table.source} has no note up to that day. Give a later `--until`.")
    log.info("%s", provenance(model))
    return {name: cells for name, cells in columns.items() if name != "prediction"}


def matches(model: Model, table: Table, text: str) -> Columns:
    """A row for each note and each accident that it resembles."""
    answers = model.predictor.answer("match", table.renamed({text: "text"}))
    rows = [
        {"note": note, "grade": answer["prediction"], "needs_review": answer["needs_review"]}
        | {"energy": answer["energy"]}
        | {f"accident_{key}": one[key] for key in ("id", "type", "risk", "text")}
        | {"similarity": one["similarity"], "close": one["close"]}
        for note, answer in zip(table.column(text), answers, strict=True)
        for one in answer["matches"]
    ]
    log.info("%s", provenance(model))
    return flat_columns(rows)


def risk_register(model: Model, table: Table, options: dict[str, Any]) -> Columns:
    """The hazards in order of urgency."""
    answers = model.predictor.answer("assess", table, options)
    order = sorted(range(len(table)), key=lambda row: answers[row]["rank"])
    columns = _beside(table.take(order), flat_columns([answers[row] for row in order]))
    log.info("%s", provenance(model))
    return {"rank": columns["rank"]} | columns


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
