"""The feedback log as a spreadsheet, and experts' spreadsheets as labels."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from serving.bodies import Label
from serving.feedback import checked_labels
from siterisk.errors import RecordError, SiteriskError, quoted
from siterisk.predictor import Predictor
from siterisk.store.labels import NewLabel
from siterisk.tables.cells import category_key, fold, tidy
from siterisk.tables.table import Table
from siterisk.tables.writing import Columns, unguarded

_OWN = (
    "label_id",
    "time",
    "reviewer",
    "version",
    "agreement",
    "prediction_id",
    "key",
    "retracted_by",
)
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "agree": True}
_TRUTH |= {"false": False, "no": False, "n": False, "0": False, "disagree": False}


def _spread(name: str, value: Any) -> dict[str, Any]:
    return (
        {f"{name}_{key}": part for key, part in value.items()}
        if isinstance(value, dict)
        else {name: value}
    )


def _is_own(name: str) -> bool:
    return fold(name) in (*_OWN, "label", "prediction") or fold(name).startswith(
        ("label_", "prediction_")
    )


def log_columns(history: list[dict[str, Any]]) -> Columns:
    """Inputs, prediction, label and the rest. An erased record has no inputs."""
    parts = [
        [
            {
                f"input_{name}" if _is_own(name) else name: cell
                for name, cell in row["record"].items()
            },
            _spread("prediction", row["prediction"]),
            _spread("label", row["label"]),
            {name: (row | {"label_id": row["id"], "time": row["at"]})[name] for name in _OWN},
        ]
        for row in history
    ]
    names = [
        name
        for group in zip(*parts, strict=True)
        for name in dict.fromkeys(key for one in group for key in one)
    ]
    rows = [{key: cell for part in row for key, cell in part.items()} for row in parts]
    return {name: [row.get(name) for row in rows] for name in names or _OWN}


def _flags(schema: dict[str, Any]) -> set[str]:
    """The parts of a label that are true or false."""
    return {
        part
        for form in schema.get("anyOf", [schema])
        for part, own in form.get("properties", {}).items()
        if own.get("type") == "boolean"
    }


def _gathered(name: str, row: dict[str, str], aliases: dict[str, str], flags: set[str]) -> Any:
    """The label or prediction in a row, from its one column or its several. None if it has none."""
    columns = {
        key: key.removeprefix(f"{name}_")
        for key in row
        if key.startswith(f"{name}_") and key not in _OWN
    }
    parts = {
        part: row[key]
        for key, part in ({name: ""} | columns | aliases).items()
        if row.get(key, "").strip()
    }
    truths = {
        part: _TRUTH.get(category_key(parts[part]), parts[part]) for part in flags & set(parts)
    }
    return parts.get("") or parts | truths or None


def sheet_labels(
    predictor: Predictor, sheet: Table, history: list[dict[str, Any]], reviewer: str
) -> tuple[dict[str, list[NewLabel]], list[str]]:
    """Each reviewer's new labels, and what was passed over."""
    columns = {name: list(map(unguarded, cells)) for name, cells in sheet.columns.items()}
    sheet = replace(sheet, columns=columns)
    aliases = {fold(column): part for column, part in predictor.label_columns().items()}
    if not any(
        fold(name).partition("_")[0] in ("label", "agreement") or fold(name) in aliases
        for name in columns
    ):
        raise SiteriskError(
            f"{sheet.source} has no labels. Put them in {' or '.join(map(quoted, aliases))}."
        )
    rows = [{fold(name): cell for name, cell in row.items()} for row in sheet.records()]
    flags = _flags(predictor.label_schema())
    verdicts, passed = {}, defaultdict[str, int](int)
    for at, row in enumerate(rows):
        verdict, agreed = (
            _gathered("label", row, aliases, flags),
            _TRUTH.get(category_key(row.get("agreement", ""))),
        )
        if verdict is None and agreed:
            verdict = _gathered("prediction", row, {}, flags) or "agree"
        if row.get("retracted_by", "").strip():
            passed["were retracted"] += 1
        elif verdict is None:
            passed["have no label"] += 1
        else:
            verdicts[at] = verdict
    labelled = sheet.take(verdicts)
    labelled.columns |= {
        name.removeprefix("input_"): cells
        for name, cells in labelled.columns.items()
        if name.startswith("input_")
    }
    records = predictor.schema.clean(labelled).records()
    try:
        labels = checked_labels(
            predictor,
            [
                Label(record=record, label=verdict)
                for record, verdict in zip(records, verdicts.values(), strict=True)
            ],
        )
    except RecordError as error:
        raise labelled.fault(
            error.record, "label", str(error).partition(": ")[2].rstrip(".")
        ) from None
    stored = {str((row["reviewer"], row["record"], row["label"])) for row in history}
    new = defaultdict(list)
    for at, label in zip(verdicts, labels, strict=True):
        who = tidy(rows[at].get("reviewer", "")) or reviewer
        if str((who, label.record, label.label)) in stored:
            passed["are stored already"] += 1
        else:
            new[who].append(label)
    return new, [f"{count:,} rows {reason}." for reason, count in passed.items()]
