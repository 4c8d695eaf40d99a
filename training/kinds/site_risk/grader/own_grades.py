"""Fits a firm's own grades on top of the base grader.

Inspectors keep red for few of the notes that are grave. So the fit learns that share, and an amber
grade counts against a danger only as far as its source uses red at all.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from siterisk.kinds.site_risk.grader.grading import Reading
from siterisk.runtime.arrays import Floats, Indices, Mask, sigmoid
from training.kinds.site_risk.grader.regression import least, ridge_logistic

# How far a weight may stray, for the networks' output and for a term.
_HAZARD_SPREADS, _GRAVE_SPREADS = (0.1, 1.5), (0.02, 0.5)
_USUAL_RED_LOGIT, _RED_SPREAD = 1.5, 2.0


@dataclass(frozen=True)
class OwnGrades:
    weights: Floats  # a column for `grave` and one for `hazard`; the last row is the bias
    red_share: float  # of the grave notes, those that the firm grades red


class OwnGradesFit:
    def __init__(self, reading: Reading, term_count: int) -> None:
        self._logits, self._sizes = reading.logits, [reading.vectors.shape[1], term_count]
        columns, values = ([np.zeros(0, int), *(one[at] for one in reading.terms)] for at in (0, 1))
        parts = (np.concatenate(values), np.concatenate(columns), np.cumsum([*map(len, columns)]))
        counted = sparse.csr_matrix(parts, (len(reading.terms), term_count))
        self._used = np.flatnonzero(np.append(reading.vectors.any(axis=0), counted.getnnz(axis=0)))
        self._inputs = sparse.hstack([reading.vectors, counted], "csr", float)[:, self._used]

    def fit(self, rows: Indices, grades: Indices, weights: Floats, picked: Mask) -> OwnGrades:
        """`picked` marks the grades that people gave one by one, and not in the firm's file."""
        inputs, logits = self._inputs[rows], self._logits[rows]
        spreads = self._spreads(_HAZARD_SPREADS)
        hazard = ridge_logistic(inputs, spreads, logits[:, 1], grades > 0, weights)
        spreads, is_red, sources = self._spreads(_GRAVE_SPREADS), grades == 2, picked.astype(int)

        def chances(point: Floats) -> tuple[Floats, Floats]:
            shares = sigmoid(_USUAL_RED_LOGIT + _RED_SPREAD * point[-2:])[sources]
            return sigmoid(logits[:, 0] + inputs @ (spreads * point[:-2])), shares

        def objective(point: Floats) -> tuple[float, Floats]:
            grave, shares = chances(point)
            red = np.clip(grave * shares, 1e-12, 1 - 1e-12)
            slopes = weights * np.where(is_red, -1, red / (1 - red))
            by_source = _RED_SPREAD * np.bincount(sources, slopes * (1 - shares), 2)
            gradient = np.append(spreads * (inputs.T @ (slopes * (1 - grave))), by_source)
            return float(-weights @ np.log(np.where(is_red, red, 1 - red))), gradient

        point = least(objective, len(spreads) + 2)
        grave, shares = chances(point)
        usual = float(sigmoid(np.array(_USUAL_RED_LOGIT)))
        red_share = float((grave @ shares + usual) / (grave.sum() + 1))
        return OwnGrades(np.stack([np.append(spreads * point[:-2], 0), hazard], axis=1), red_share)

    def _spreads(self, spreads: tuple[float, float]) -> Floats:
        return np.repeat(spreads, self._sizes)[self._used]

    def shifts(self, own: OwnGrades, rows: Indices) -> Floats:
        return self._inputs[rows] @ own.weights[:-1] + own.weights[-1]

    def arrays(self, own: OwnGrades) -> dict[str, Floats]:
        """As `Grader` reads them."""
        whole = np.zeros((sum(self._sizes), 2), np.float32)
        whole[self._used] = own.weights[:-1]
        dense, by_term = np.split(whole, self._sizes[:1])
        return {"dense": dense, "sparse": by_term, "bias": own.weights[-1]}
