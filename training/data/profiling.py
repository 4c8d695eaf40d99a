"""Writes the profile that served rows are later set against."""

from pathlib import Path

import numpy as np

from siterisk.predictor import Predictor
from siterisk.tables.drift import FEWEST_ROWS, PREDICTIONS, PROFILE, Column, Profile
from training.data.preparation import Prepared

_MOST_ROWS, _MOST_ANSWERS = 20_000, 400


def write_profile(predictor: Predictor, prepared: Prepared, bundle: Path) -> None:
    rows = prepared.training_side.table
    if len(rows) < FEWEST_ROWS:
        return
    # Bins come from the file's own rows, so that counts carry over a retraining run.
    from_file = np.flatnonzero(~prepared.holdout[: len(prepared.recorded)])
    binned = prepared.rows.table.take(from_file[:: len(from_file) // _MOST_ROWS + 1].tolist())
    table = rows.spread(_MOST_ROWS)
    columns = {
        field.name: Column.of(field.type, field.parse(binned or table)).trained(field.parse(table))
        for field in predictor.watched
    }
    if "predict" not in predictor.grouped:
        # A model's answers for its own training rows are surer than those that it will serve.
        unseen = prepared.filed_holdout.table
        asked = (unseen if len(unseen) >= FEWEST_ROWS // 2 else rows).spread(_MOST_ANSWERS)
        answers = predictor.predict_columns(asked, {})["prediction"]
        if isinstance(answers[0], str):
            known = sorted(predictor.label_schema().get("enum") or set(answers))
            columns[PREDICTIONS] = Column(type="category", bins=known).trained(answers)
        else:
            columns[PREDICTIONS] = Column.of("number", answers).trained(answers)
    (bundle / PROFILE).write_text(Profile(columns=columns).model_dump_json(), "utf-8")
