"""Fits the grader: first to the example notes, and from there to real grades."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from siterisk.arrays import Floats, Indices, sigmoid
from siterisk.site_risk.grading import Graded, rule_features
from siterisk.site_risk.rules import Rules
from training.text.tfidf import fit_vocabulary

# How far a weight may stray, for a rule's feature, the embedding, a term and the bias: first from
# zero, and then from what the examples taught. Grave notes are few, so their weights stay closer.
_FROM_ZERO = {"hazard": (1.5, 2.0, 1.0, 2.0), "grave": (0.7, 1.5, 0.3, 2.0)}
_FROM_EXAMPLES = {"hazard": (0.7, 1.5, 1.5, 1.0), "grave": (0.2, 1.2, 0.1, 3.0)}
_GRAVE_TO_TRIVIAL = 130
_FEWEST_RED, _LIKELY_RED_MARGIN = 10, -1.0


class GraderFit:
    """Its rows are the examples, then the notes."""

    def __init__(
        self,
        rules: Rules,
        texts: list[str],
        vectors: Floats,
        example_grades: Indices,
        red_notes: int,
    ) -> None:
        self._knows_red = red_notes >= _FEWEST_RED
        by_rules = np.array([rule_features(rules, text) for text in texts])
        self._vocabulary, terms = fit_vocabulary(texts)
        self._inputs = sparse.hstack(
            [by_rules, vectors, terms, np.ones((len(texts), 1))], format="csr"
        )
        self._sizes = [by_rules.shape[1], vectors.shape[1], terms.shape[1], 1]
        self._example_grades, examples = example_grades, np.arange(len(example_grades))
        zero = np.zeros((self._inputs.shape[1], 2))
        self.prior = self._fit(zero, _FROM_ZERO, examples, example_grades, np.ones(len(examples)))

    def fit(self, rows: Indices, grades: Indices, weights: Floats) -> Floats:
        return self._fit(self.prior, _FROM_EXAMPLES, rows, grades, weights)

    def _fit(
        self,
        start: Floats,
        spreads: dict[str, Any],
        rows: Indices,
        grades: Indices,
        weights: Floats,
    ) -> Floats:
        fitted = start.copy()
        for column, (name, chosen) in enumerate(
            {"hazard": grades >= 0, "grave": grades > 0}.items()
        ):
            if chosen.any():
                spread, inputs = np.repeat(spreads[name], self._sizes), self._inputs[rows[chosen]]
                offsets, truth = inputs @ start[:, column], grades[chosen] > column
                scaled = inputs @ sparse.diags(spread)
                fitted[:, column] += spread * _ridge_logistic(
                    scaled, offsets, truth, weights[chosen]
                )
        return fitted

    def _weighing(self, fitted: Floats) -> tuple[float, float]:
        """So that a typical grave example outweighs about a hundred typical lesser ones."""
        logits = self._inputs[: len(self._example_grades)] @ fitted[:, 1]
        lesser, grave = (float(np.median(logits[self._example_grades == one])) for one in (1, 2))
        if self._knows_red:
            # What inspectors would more likely than not grade red must weigh well over 1.
            grave = min(grave, _LIKELY_RED_MARGIN)
        return float(np.log(_GRAVE_TO_TRIVIAL) / max(grave - lesser, 1)), grave

    def graded(self, fitted: Floats, rows: Indices) -> Graded:
        return Graded.of(self._inputs[rows] @ fitted, *self._weighing(fitted))

    def arrays(self, fitted: Floats) -> dict[str, Any]:
        parts = np.split(fitted, np.cumsum(self._sizes[:-1]))
        own = dict(zip(("rules", "embedding", "sparse", "bias"), parts, strict=True))
        own["weighing"] = np.array(self._weighing(fitted))
        return vars(self._vocabulary) | own


def _ridge_logistic(inputs: Any, offsets: Floats, truth: Any, weights: Floats) -> Floats:
    def objective(point: Floats) -> tuple[float, Floats]:
        logits = offsets + inputs @ point
        loss = weights @ (np.logaddexp(0, logits) - truth * logits) + point @ point / 2
        return float(loss), inputs.T @ (weights * (sigmoid(logits) - truth)) + point

    start = np.zeros(inputs.shape[1])
    return minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x
