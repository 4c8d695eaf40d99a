import numpy as np
import pytest
from sklearn import metrics

from siterisk.runtime.arrays import softmax
from training.reporting.scores import class_scores, confusion_matrix
from training.search.calibration import fit_pool, review_threshold

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(0, 2, (6_000, 3))
TRUTH = (LOGITS + RANDOM.gumbel(size=LOGITS.shape)).argmax(axis=1)


def test_scores_equal_scikit_learn_s():
    answers = LOGITS.argmax(axis=1)
    overall, by_class = class_scores(confusion_matrix(TRUTH, answers, 3), trivial_answer=0)
    expected = metrics.classification_report(TRUTH, answers, output_dict=True)
    assert overall["accuracy"]["value"] == pytest.approx(expected["accuracy"], abs=1e-4)
    assert overall["accuracy"]["baseline"] == pytest.approx((TRUTH == 0).mean(), abs=1e-4)
    for ours, theirs in (("precision", "precision"), ("recall", "recall"), ("f1", "f1-score")):
        macro = expected["macro avg"][theirs]
        assert overall[f"macro_{ours}"]["value"] == pytest.approx(macro, abs=1e-4)
        assert by_class[2][ours]["value"] == pytest.approx(expected["2"][theirs], abs=1e-4)
    share, score = expected["accuracy"], overall["accuracy"]
    width = 2 * 1.96 * (share * (1 - share) / len(TRUTH)) ** 0.5
    assert score["high"] - score["low"] == pytest.approx(width, rel=0.15)


def test_two_hits_of_two_are_no_certainty():
    recall = class_scores(np.array([[50, 0], [0, 2]]), 0)[1][1]["recall"]
    assert recall["value"] == 1 and recall["low"] < 0.5


def test_calibration_undoes_overconfidence_and_ignores_noise():
    pool = fit_pool([4 * LOGITS + [1, 0, 0], LOGITS[::-1]], TRUTH, np.ones(len(TRUTH)))
    assert pool.weights == pytest.approx([0.25, 0], abs=0.02)
    assert pool.bias[0] - pool.bias[1] == pytest.approx(-0.25, abs=0.1)


def test_the_review_threshold_keeps_the_error_rate_or_flags_everything():
    confidence, wrong = softmax(LOGITS).max(axis=1), LOGITS.argmax(axis=1) != TRUTH
    weights = np.ones(len(TRUTH))
    assert (
        0.08 < wrong[confidence >= review_threshold(confidence, wrong, weights, 0.1)].mean() < 0.1
    )
    assert review_threshold(confidence[:5], wrong[:5] & False, weights[:5], 0.1) > 1


def test_a_toss_up_needs_review_however_good_the_other_answers():
    confidence, wrong = np.array([0.99] * 999 + [0.55]), np.zeros(1_000, bool)
    assert review_threshold(confidence, wrong, np.ones(1_000), 0.1) == pytest.approx(0.7)
