"""The contenders: where each starts, what is searched, and how far it scales."""

import math
from dataclasses import dataclass, field
from typing import Any

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.kinds.severity.settings import BlendTraining
from siterisk.runtime.plugins import load_plugin, plugins
from training.contract import TrialRecord
from training.kinds.severity import array_contenders as arrays
from training.kinds.severity import tree_contenders as trees
from training.search.spaces import Proposal, Range, Space, starting_params

ENTRY_POINTS = "siterisk.severity_contenders"
_LARGE_ROWS = 50_000


@dataclass(frozen=True)
class Contender:
    fit: arrays.Fit
    cost: float  # a trial's rough time beside logistic regression's
    most_rows: float
    tuned: Space

    when_large: Space = field(default_factory=dict)

    def space(self, rows: int) -> Space:
        large = self.when_large if rows > _LARGE_ROWS else {}
        return self.tuned | large | {"balance": (False, True)}


_REDUCED: Space = {"components": (0, 16, 48)}
_FOREST: Space = {
    "trees": Range(60, 60, 150),
    "leaf_rows": Range(4, 2, 20),
    "feature_share": Range(0.15, 0.04, 0.4),
}

CONTENDERS = {
    "logistic": Contender(arrays.logistic, 1, math.inf, {"C": Range(0.15, 0.02, 5)} | _REDUCED),
    "lightgbm": Contender(
        trees.light_gbm,
        2,
        math.inf,
        {
            "trees": Range(150, 80, 300),
            "learning_rate": Range(0.04, 0.015, 0.15),
            "leaves": Range(7, 3, 32),
            "leaf_rows": Range(5, 2, 40),
            "feature_share": Range(0.2, 0.05, 0.8),
            "penalty": Range(8.0, 1, 40),
            "random_cuts": (True, False),
        },
        # Many rows bear bolder steps, and fewer trees answer sooner.
        when_large={
            "trees": Range(60, 40, 80),
            "learning_rate": Range(0.2, 0.05, 0.4),
            "leaves": Range(16, 4, 32),
            "leaf_rows": Range(20, 5, 100),
            "feature_share": Range(0.5, 0.1, 0.9),
        },
    ),
    "ordinal": Contender(arrays.ordinal, 1, math.inf, {"penalty": Range(20.0, 0.5, 200)}),
    "random-forest": Contender(trees.random_forest, 8, 50_000, _FOREST),
    "extra-trees": Contender(trees.extra_trees, 8, 50_000, _FOREST),
    "naive-bayes": Contender(
        arrays.naive_bayes, 1, 50_000, {"smoothing": Range(0.2, 0.01, 2)} | _REDUCED
    ),
    "gradient-boosting": Contender(
        trees.gradient_boosting,
        8,
        20_000,
        {
            "trees": Range(50, 30, 120),
            "learning_rate": Range(0.1, 0.02, 0.2),
            "depth": Range(3, 2, 6),
            "leaf_rows": Range(10, 3, 40),
            "feature_share": Range(0.15, 0.05, 0.5),
        },
    ),
    "decision-tree": Contender(
        trees.decision_tree, 1, 50_000, {"depth": Range(6, 2, 14), "leaf_rows": Range(30, 5, 150)}
    ),
    "knn": Contender(
        arrays.nearest_neighbours, 3, 10_000, {"neighbours": Range(25, 5, 100)} | _REDUCED
    ),
    "adaboost": Contender(
        trees.adaboost,
        6,
        20_000,
        {
            "trees": Range(40, 30, 150),
            "learning_rate": Range(0.5, 0.05, 1),
            "depth": Range(2, 1, 4),
        },
    ),
    "svm": Contender(
        arrays.support_vectors,
        8,
        5_000,
        {"C": Range(1.0, 0.1, 15), "gamma": Range(0.3, 0.02, 2)} | _REDUCED,
    ),
}


def contender_named(name: str) -> Contender:
    return CONTENDERS.get(name) or load_plugin(ENTRY_POINTS, name, Contender)


def wanted_contenders(settings: BlendTraining, ordered_levels: int) -> list[str]:
    """With two levels, or no known order, the ordinal model has nothing of its own to add."""
    for name in {*settings.contenders, *settings.start_from} - CONTENDERS.keys():
        if name not in plugins(ENTRY_POINTS):
            hint = suggest(name, [*CONTENDERS, *plugins(ENTRY_POINTS)])
            raise SiteriskError(f"In params.yaml, no contender is {quoted(name)}. {hint}")
    by_default = [name for name in CONTENDERS if name != "ordinal" or ordered_levels > 2]
    known = dict.fromkeys([*CONTENDERS, *settings.contenders])
    return [name for name in known if name in (settings.contenders or by_default)]


def opening_proposals(settings: BlendTraining, wanted: list[str], rows: int) -> list[Proposal]:
    """Each contender that scales to the table, at its known good configuration."""
    able = [name for name in wanted if rows <= contender_named(name).most_rows]
    if not able:
        raise SiteriskError(
            f"{', '.join(wanted)} cannot scale to {rows:,} rows. "
            "Add logistic or lightgbm to `train.contenders`."
        )
    return [Proposal(name, _opening(name, settings, rows)) for name in able]


def _opening(name: str, settings: BlendTraining, rows: int) -> dict[str, Any]:
    space = contender_named(name).space(rows)
    params = starting_params(space)
    for key, value in settings.start_from.get(name, {}).items():
        place = f"`train.start_from.{name}`"
        if key not in params:
            raise SiteriskError(f"{place} has no key {quoted(key)}. {suggest(key, params)}")
        params[key] = type(params[key])(value)
        if isinstance(space[key], Range) and params[key] <= 0:
            raise SiteriskError(f"{place}: {key} must be above zero.")
    return params


def most_promising(trials: list[TrialRecord]) -> Proposal:
    """The contender nearest the best for the time that it costs and the trials that it has had."""
    best = min(trial.loss for trial in trials if not trial.pruned)

    def promise(name: str) -> float:
        own = [trial for trial in trials if trial.contender == name]
        behind = min((trial.loss for trial in own if not trial.pruned), default=math.inf) - best
        contender = contender_named(name)
        # More parameters leave more to find.
        room = len(contender.tuned) / (contender.cost * len(own))
        return room * math.exp(-behind / (0.01 * best + 1e-9))

    return Proposal(max(dict.fromkeys(trial.contender for trial in trials), key=promise))
