"""What the Python API takes and gives: a DataFrame, a list of dicts or one dict."""

from collections.abc import Mapping, Sequence
from typing import Any

from siterisk.errors import SiteriskError, quoted
from siterisk.tables.cells import fold, to_text
from siterisk.tables.table import Table

Record = dict[str, Any]
_FEW_ROWS = 50


def is_frame(records: Any) -> bool:
    return hasattr(records, "iloc") and hasattr(records, "columns")


def frame_table(frame: Any, wanted: Sequence[str] | None = None) -> Table:
    """The DataFrame as text. With `wanted`, only those columns, in any letter case."""
    names = [str(name) for name in frame.columns]
    if len(set(map(fold, names))) < len(names):
        raise SiteriskError("The DataFrame has two columns of one name. Rename or drop one.")
    header, table = Table({name: [] for name in names}, 0), Table({}, len(frame))
    # For a few rows, a call of pandas for each column costs more than all the cells do.
    few = frame.to_numpy(object, na_value=None).T.tolist() if len(frame) <= _FEW_ROWS else None
    for name in names if wanted is None else map(header.require, wanted):
        place = names.index(name)
        try:
            table.columns[name] = _texts(frame.iloc[:, place]) if few is None else _each(few[place])
        except TypeError:
            raise SiteriskError(f"Column {quoted(name)} must hold text or numbers.") from None
    return table


def _each(values: list[Any]) -> list[str]:
    hash(tuple(values))  # refuses a list or a dict, as `factorize` does
    return list(map(to_text, values))


def _texts(column: Any) -> list[str]:
    codes, values = column.factorize()
    texts = [*map(to_text, values.tolist()), ""]  # a missing value has the code -1
    return list(map(texts.__getitem__, codes.tolist()))


def as_frame(columns: dict[str, list[Any]], like: Any, grouped: bool) -> Any:
    import pandas as pd

    return pd.DataFrame(columns, index=None if grouped else like.index)


def as_records(records: Any) -> list[Record]:
    if is_frame(records):
        return frame_table(records).records()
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


def shaped_like(records: Any, answers: list[Record], grouped: bool) -> Any:
    """The answers in the form in which the records came."""
    if is_frame(records):
        return as_frame(flat_columns(answers), records, grouped)
    return answers[0] if isinstance(records, Mapping) and len(answers) == 1 else answers
