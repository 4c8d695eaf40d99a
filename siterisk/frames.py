"""What the Python API takes and gives: a DataFrame, a list of dicts or one dict."""

from collections.abc import Mapping
from typing import Any

from siterisk.errors import SiteriskError

Record = dict[str, Any]


def is_frame(records: Any) -> bool:
    return hasattr(records, "iloc") and hasattr(records, "columns")


def as_records(records: Any) -> list[Record]:
    if is_frame(records):
        if not records.columns.is_unique:
            raise SiteriskError("The DataFrame has two columns of one name. Rename or drop one.")
        return records.astype(object).where(records.notna(), None).to_dict("records")
    if isinstance(records, Mapping):
        return [dict(records)]
    if isinstance(records, list | tuple) and all(isinstance(item, Mapping) for item in records):
        return list(records)
    raise SiteriskError("Give the records as a DataFrame, a dict or a list of dicts.")


def flat_columns(answers: list[Record]) -> dict[str, list[Any]]:
    """Answers as columns: `probabilities` spreads into `probability_<label>`."""
    columns: dict[str, list[Any]] = {}
    for key in answers[0] if answers else ():
        cells = [answer[key] for answer in answers]
        if key == "probabilities":
            columns |= {f"probability_{label}": [row[label] for row in cells] for label in cells[0]}
        elif key == "warnings":
            columns[key] = ["; ".join(row) for row in cells]
        else:
            columns[key] = cells
    return columns


def shaped_like(records: Any, answers: list[Record]) -> Any:
    """The answers in the form in which the records came."""
    if is_frame(records):
        import pandas as pd

        return pd.DataFrame(flat_columns(answers), index=records.index)
    return answers[0] if isinstance(records, Mapping) else answers
