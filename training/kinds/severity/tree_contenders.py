"""Fitting and exporting the contenders that are made of trees."""

from typing import Any

import lightgbm
import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from training.kinds.severity.fitted import Fitted, Problem, by_class
from training.kinds.severity.tree_export import lightgbm_tree, sklearn_tree, trees_to_onnx

Params = dict[str, Any]


def _directions(classes: int) -> np.ndarray:
    """What each of a boosting round's trees adds to each class."""
    return by_class(np.ones(1)) if classes == 2 else np.eye(classes)


def _averaged(model: Any, trees: list[Any], problem: Problem) -> Fitted:
    def export() -> bytes:
        parts = (sklearn_tree(tree, tree.tree_.value[:, 0] / len(trees)) for tree in trees)
        return trees_to_onnx(parts, np.zeros(problem.classes), problem.inputs.shape[1])

    return Fitted(model.predict_proba, export, gives_shares=True)


def decision_tree(params: Params, problem: Problem) -> Fitted:
    model = DecisionTreeClassifier(
        max_depth=params["depth"], min_samples_leaf=params["leaf_rows"], random_state=problem.seed
    )
    return _averaged(model.fit(problem.inputs, problem.truth, problem.weights), [model], problem)


def _forest(forest_type: Any, params: Params, problem: Problem) -> Fitted:
    model = forest_type(
        params["trees"],
        # Leaves grow with a large table, or the bundle and each prediction would.
        min_samples_leaf=max(params["leaf_rows"], len(problem.truth) // 2_000),
        max_features=params["feature_share"],
        random_state=problem.seed,
    ).fit(problem.inputs, problem.truth, problem.weights)
    return _averaged(model, model.estimators_, problem)


def random_forest(params: Params, problem: Problem) -> Fitted:
    return _forest(RandomForestClassifier, params, problem)


def extra_trees(params: Params, problem: Problem) -> Fitted:
    return _forest(ExtraTreesClassifier, params, problem)


def gradient_boosting(params: Params, problem: Problem) -> Fitted:
    model = GradientBoostingClassifier(
        n_estimators=params["trees"],
        learning_rate=params["learning_rate"],
        max_depth=params["depth"],
        min_samples_leaf=params["leaf_rows"],
        max_features=params["feature_share"],
        random_state=problem.seed,
    ).fit(problem.inputs, problem.truth, problem.weights)

    def export() -> bytes:
        steps = model.learning_rate * _directions(problem.classes)
        pairs = [pair for trees in model.estimators_ for pair in zip(trees, steps, strict=True)]
        row = problem.inputs[:1]
        added = sum(tree.predict(row) * step for tree, step in pairs)
        parts = (sklearn_tree(tree, tree.tree_.value[:, 0] * step) for tree, step in pairs)
        base = by_class(model.decision_function(row))[0] - added
        return trees_to_onnx(parts, base, row.shape[1])

    return Fitted(lambda inputs: by_class(model.decision_function(inputs)), export)


def adaboost(params: Params, problem: Problem) -> Fitted:
    model = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=params["depth"], max_features=0.3),
        n_estimators=params["trees"],
        learning_rate=params["learning_rate"],
        random_state=problem.seed,
    ).fit(problem.inputs, problem.truth, problem.weights)

    def export() -> bytes:
        votes = np.where(np.eye(problem.classes), 1, -1 / (problem.classes - 1))
        says = model.estimator_weights_ / model.estimator_weights_.sum()
        parts = (
            sklearn_tree(tree, say * votes[tree.tree_.value[:, 0].argmax(axis=1)])
            for tree, say in zip(model.estimators_, says, strict=False)  # it may stop early
        )
        return trees_to_onnx(parts, np.zeros(problem.classes), problem.inputs.shape[1])

    return Fitted(lambda inputs: by_class(model.decision_function(inputs)), export)


def light_gbm(params: Params, problem: Problem) -> Fitted:
    directions = _directions(problem.classes)
    settings = {
        "objective": "binary" if problem.classes == 2 else "multiclass",
        "num_class": len(directions),
        "learning_rate": params["learning_rate"],
        "num_leaves": params["leaves"],
        "min_data_in_leaf": params["leaf_rows"],
        "feature_fraction_bynode": params["feature_share"],
        "lambda_l2": params["penalty"],
        "extra_trees": params["random_cuts"],
        "max_bin": 63,
        "seed": problem.seed,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(problem.inputs, problem.truth, weight=problem.weights)
    model = lightgbm.train(settings, rows, params["trees"])

    def export() -> bytes:
        parts = (
            lightgbm_tree(tree["tree_structure"], directions[index % len(directions)])
            for index, tree in enumerate(model.dump_model()["tree_info"])
        )
        return trees_to_onnx(parts, np.zeros(problem.classes), problem.inputs.shape[1])

    def predict(inputs: np.ndarray) -> np.ndarray:
        return by_class(np.asarray(model.predict(inputs, raw_score=True, num_threads=1)))

    return Fitted(predict, export)
