"""Fits a contender on some of the rows."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from siterisk.runtime.arrays import Indices
from training.kinds.severity.base import Accidents
from training.kinds.severity.contenders import contender_named
from training.kinds.severity.fitted import Fitted, Problem

MOST_DENSE_ROWS = 50_000


def fit_contender(
    name: str,
    params: dict[str, Any],
    accidents: Accidents,
    rows: Indices,
    seed: int,
) -> Fitted:
    truth, weights = accidents.truth[rows], accidents.weights[rows]
    totals = np.bincount(truth, weights, accidents.classes)
    if params["balance"]:
        # Calibration restores the true shares afterwards.
        weights = weights * (totals.sum() / np.count_nonzero(totals) / totals[truth])
    # A class with no row here gets an all but weightless one, so that no library drops it.
    absent = np.flatnonzero(totals == 0)
    records = accidents.encoded[np.append(rows, np.full(len(absent), rows[0]))]
    truth, weights = np.append(truth, absent), np.append(weights, np.full(len(absent), 0.01))
    if len(accidents.truth) <= MOST_DENSE_ROWS or contender_named(name).most_rows < math.inf:
        inputs = records.dense()
    else:
        starts = np.arange(0, records.slots.size + 1, records.slots.shape[1], dtype=np.int32)
        parts = (records.amounts.ravel(), records.slots.ravel(), starts)
        inputs = sparse.csr_matrix(parts, shape=(len(records), records.width))
    problem = Problem(inputs, truth, weights, accidents.classes, seed)
    return contender_named(name).fit(params, problem)
