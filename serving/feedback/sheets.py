"""The feedback log as a spreadsheet, and experts' spreadsheets as labels."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from serving.feedback.checking import checked_labels
from serving.feedback.repeated_sheets import not_withdrawn, on_earlier_cases
from serving.http.bodies import Label
from siterisk.errors import RecordError, SiteriskError, quoted
from siterisk.labels.management import state_of
from siterisk.model import Model
from siterisk.predictor import Predictor
from siterisk.store.labels.log import NewLabel
from siterisk.store.stores import Stores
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
    "label_state",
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


def _own_cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = row | {"label_id": row["id"], "time": row["at"], "label_state": state_of(row)}
    return {name: cells[name] for name in _OWN}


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
            _own_cells(row),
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


def import_sheet(
    stores: Stores, model: Model, sheet: Table, reviewer: str
) -> tuple[int, list[str]]:
    """How many labels it stored, and what it passed over."""
    with stores.lock(f"import-{model.name}"):  # or a sheet sent twice at once would be two
        history = stores.labels.history(model.name)
        found, passed = sheet_labels(model.predictor, sheet, history, reviewer)
        stored = sum(
            stores.labels.add(model.name, own, who, model.version) for who, own in found.items()
        )
    passed["are stored already"] += sum(map(len, found.values())) - stored
    return stored, [f"{count:,} rows {reason}." for reason, count in passed.items() if count]


def sheet_labels(
    predictor: Predictor, sheet: Table, history: list[dict[str, Any]], reviewer: str
) -> tuple[dict[str, list[NewLabel]], Counter[str]]:
    """Each reviewer's labels, and how many rows were passed over for each cause."""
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
    verdicts, passed = {}, Counter[str]()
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
    given = [
        Label(record=record, label=verdict, prediction_id=_name(sheet, at, "prediction_id"))
        for record, (at, verdict) in zip(records, verdicts.items(), strict=True)
    ]
    try:
        labels = checked_labels(predictor, given)
    except RecordError as error:
        raise labelled.fault(
            error.record, "label", str(error).partition(": ")[2].rstrip(".")
        ) from None
    logged, new = {str(row["id"]): row for row in history}, defaultdict(list)
    for at, label in zip(verdicts, labels, strict=True):
        who = _name(sheet, at, "reviewer") or reviewer
        source = logged.get(category_key(rows[at].get("label_id", "")))
        if source and source["record"] == label.record:  # a row of this model's own log
            is_current = (
                source["standing"] or rows[at].get("label_state", "superseded") == "superseded"
            )
            if is_current and (source["reviewer"], source["label"]) == (who, label.label):
                passed["are stored already"] += 1
                continue
            label = replace(label, case=source["case"])
        new[who].append(label)
    found = {}
    for who, own in new.items():
        found[who] = not_withdrawn(on_earlier_cases(own, who, history), who, history)
        passed["were retracted"] += len(own) - len(found[who])
    return found, +passed


def _name(sheet: Table, row: int, column: str) -> str | None:
    name = tidy(sheet.column(column)[row]) if sheet.find(column) else ""
    if len(name) > 200 or "\0" in name:
        raise sheet.fault(row, column, "must be plain text of up to 200 characters")
    return name or None
