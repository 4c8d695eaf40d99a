"""Fitting and exporting the contenders that come down to a few arrays."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from siterisk.kinds.severity.scorers import Arrays, array_scorer
from training.kinds.severity.fitted import Fitted, Problem, by_class

Params = dict[str, Any]
Fit = Callable[[Params, Problem], Fitted]


def _reducible(fit: Fit) -> Fit:
    """Adds dimension reduction, fitted on the fold's own rows. Zero components means none."""

    @wraps(fit)
    def reduced_fit(params: Params, problem: Problem) -> Fitted:
        if not 0 < params["components"] < min(problem.inputs.shape):
            return fit(params, problem)
        pca = PCA(params["components"], svd_solver="covariance_eigh")
        reduced = pca.fit_transform(problem.inputs.astype(float))
        inner = fit(params, replace(problem, inputs=reduced))

        def export() -> Arrays:
            arrays = inner.export()
            assert not isinstance(arrays, bytes)
            return {**arrays, "centre": pca.mean_, "projection": pca.components_.T}

        return replace(
            inner,
            predict=lambda inputs: inner.predict(pca.transform(inputs.astype(float))),
            export=export,
        )

    return reduced_fit


@_reducible
def logistic(params: Params, problem: Problem) -> Fitted:
    model = LogisticRegression(C=params["C"], max_iter=300)
    model.fit(problem.inputs, problem.truth, problem.weights)
    arrays = {"weights": by_class(model.coef_.T), "bias": by_class(model.intercept_[None])[0]}
    return Fitted(lambda inputs: by_class(model.decision_function(inputs)), lambda: arrays)


def ordinal(params: Params, problem: Problem) -> Fitted:
    """One slope for all levels, so a rare grave level borrows from those below it.

    Calibration turns the fitted level into an adjacent-category logit model.
    """
    model = Ridge(params["penalty"]).fit(problem.inputs, problem.truth, problem.weights)
    steps = np.arange(problem.classes) - (problem.classes - 1) / 2
    arrays = {"weights": np.outer(model.coef_, steps), "bias": model.intercept_ * steps}
    return Fitted(lambda inputs: np.outer(model.predict(inputs), steps), lambda: arrays)


@_reducible
def naive_bayes(params: Params, problem: Problem) -> Fitted:
    model = GaussianNB().fit(problem.inputs.astype(float), problem.truth, problem.weights)
    # An indicator that one class never shows has no variance there, and would decide alone.
    model.var_ += params["smoothing"]
    means, precisions = model.theta_.T, 1 / model.var_.T
    constant = (np.log(2 * np.pi / precisions) + means**2 * precisions).sum(axis=0)
    arrays = {
        "weights": means * precisions,
        "squares": -precisions / 2,
        "bias": np.log(model.class_prior_) - constant / 2,
    }
    return Fitted(
        lambda inputs: model.predict_joint_log_proba(inputs.astype(float)), lambda: arrays
    )


@_reducible
def nearest_neighbours(params: Params, problem: Problem) -> Fitted:
    # Categories make many neighbours tie. scikit-learn settles that by row order; we count all.
    points, point_of_row = np.unique(problem.inputs, axis=0, return_inverse=True)
    votes = np.zeros((len(points), problem.classes))
    np.add.at(votes, (point_of_row.ravel(), problem.truth), problem.weights)
    neighbours = np.array([params["neighbours"]])
    arrays = {"points": points.astype(float), "votes": votes, "neighbours": neighbours}
    return Fitted(array_scorer(arrays), lambda: arrays, gives_shares=True)


@_reducible
def support_vectors(params: Params, problem: Problem) -> Fitted:
    gamma = params["gamma"] / max(float(problem.inputs.var(axis=0).sum()), 1e-6)
    # Equal rows of one class are one point with their summed weight: the same machine, sooner.
    rows, group = np.unique(np.c_[problem.inputs, problem.truth], axis=0, return_inverse=True)
    points, truth, weights = rows[:, :-1], rows[:, -1], np.bincount(group.ravel(), problem.weights)
    machines = [
        SVC(C=params["C"], gamma=gamma).fit(points, truth == level, weights)
        for level in ([1] if problem.classes == 2 else range(problem.classes))
    ]

    def export() -> Arrays:
        duals = np.zeros((len(points), len(machines)))
        for index, machine in enumerate(machines):
            duals[machine.support_, index] = machine.dual_coef_[0]
        supports = duals.any(axis=1)
        return {
            "points": points[supports],
            "gamma": np.array([gamma]),
            "weights": by_class(duals[supports]),
            "bias": by_class(np.array([[machine.intercept_[0] for machine in machines]]))[0],
        }

    def predict(inputs: np.ndarray) -> np.ndarray:
        return by_class(np.stack([one.decision_function(inputs) for one in machines], axis=1))

    return Fitted(predict, export)
