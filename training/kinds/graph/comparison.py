"""Whether the graph helped: both networks on the same ten seeded splits of the training rows."""

from typing import Any

import numpy as np
from scipy import stats

from siterisk.runtime.arrays import Floats, Indices, log_losses, softmax
from training.kinds.graph.fitting import Graph, fit_network
from training.kinds.graph.summary import Comparison
from training.kinds.severity.base import Accidents
from training.reporting.scores import Score, score
from training.search.calibration import fit_pool
from training.search.threads import side_by_side
from training.search.validation import assign_folds

SPLITS = 10
_PARTS, _TEST_PARTS, _VALIDATION_PARTS = 20, 4, 3


def compare(accidents: Accidents, rows: Indices, params: dict[str, Any], seed: int) -> Comparison:
    def one_split(split: int) -> Floats:
        truth, identities = accidents.truth[rows], accidents.identities[rows]
        parts = min(_PARTS, len(np.unique(identities)))
        part = assign_folds(identities, truth, parts, seed + split) * _PARTS // parts
        test, kept = part < _TEST_PARTS, part >= _TEST_PARTS
        validation = part[kept] >= _PARTS - max(_VALIDATION_PARTS, -(-_PARTS // parts))
        counts = np.bincount(truth[kept], minlength=accidents.classes) + 0.5
        answers = [np.tile(counts / counts.sum(), (test.sum(), 1))]
        for linked in (True, False):
            graph = Graph(accidents, rows[kept], linked)
            fitted = fit_network(graph, validation, params, seed + split)
            checked = truth[kept][validation]
            pool = fit_pool([fitted.validation_scores], checked, np.ones(len(checked)))
            answers.append(softmax(pool.logits([fitted.scores(graph, rows[test])])))
        losses = [log_losses(one, truth[test]).mean() for one in answers]
        return np.array([losses, [(one.argmax(axis=1) == truth[test]).mean() for one in answers]])

    # Axes: measure, answerer, split.
    results = np.stack(side_by_side(one_split, range(SPLITS)), axis=-1)
    graph, plain = (
        {
            name: _over_splits(measure[answerer], measure[0].mean())
            for name, measure in zip(("log_loss", "accuracy"), results, strict=True)
        }
        for answerer in (1, 2)
    )
    gain = _over_splits(results[0, 2] - results[0, 1], baseline=0)
    return Comparison(rows=len(rows), graph=graph, feed_forward=plain, gain=gain)


def _over_splits(values: Floats, baseline: float) -> Score:
    """The splits share rows, so the variance takes Nadeau and Bengio's correction."""
    variance = values.var(ddof=1) * (1 / SPLITS + _TEST_PARTS / (_PARTS - _TEST_PARTS))
    margin = stats.t.ppf(0.975, SPLITS - 1) * variance**0.5
    return score(values.mean(), values.mean() - margin, values.mean() + margin, baseline)
