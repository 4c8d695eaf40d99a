"""Chooses how far ratings may move the pretrained network, and writes the bundle."""

import json
import time
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits

from siterisk.kinds.fall_risk.experience import EXPERIENCE
from siterisk.kinds.fall_risk.factors import FACTORS, Factors
from siterisk.kinds.fall_risk.network import NETWORK, forward
from siterisk.kinds.fall_risk.ratings import as_array, rating_losses
from siterisk.kinds.fall_risk.settings import RatingTraining
from siterisk.runtime.arrays import Floats
from training.contract import Rows, Training, TrainingSetup, TrialRecord
from training.kinds.fall_risk.fitting import Weights, calibrate, pretrain
from training.kinds.fall_risk.summary import SUMMARY, summarise
from training.reporting.scores import FEWEST_VALIDATED, lead_on_few
from training.search import Ask, Attempt, Plan, Search
from training.search.spaces import Proposal, Range, Space, starting_params
from training.search.validation import assign_folds

PRETRAINED, PARAMS = "pretrained.safetensors", "params.json"
SPACE: Space = {"each_group": Range(0.05, 0.05, 0.3), "each_weight": Range(0.01, 0.01, 0.1)}
_MOST_REMEMBERED = 400  # rated scenarios that the uncertainty band rests on
_FOLD_ROWS = 4_000  # folds times ratings, at most
_UNMEASURED_SCATTER = 0.1


def fit_ratings(rows: Rows, setup: TrainingSetup, settings: RatingTraining) -> Training:
    # The arrays are so small that threads only get in each other's way.
    torch.set_num_threads(1)
    with threadpool_limits(1):
        return _Fit(rows, setup, settings).run()


class _Fit:
    def __init__(self, rows: Rows, setup: TrainingSetup, settings: RatingTraining) -> None:
        self.rows, self.setup, self.settings = rows, setup, settings
        self.factors = Factors.model_validate(setup.data.facts)
        self.adversities = self.factors.adversities(setup.data.record_schema.parse(rows.table))
        self.ratings = as_array(rows.labels)
        self.weights = np.where(rows.from_expert, settings.label_weight, 1.0)
        parent = setup.parent.folder if setup.parent else None
        self.pretrained = (
            load_file(parent / PRETRAINED) if parent else pretrain(self.factors, settings.seed)
        )
        self.pretrained = dict(sorted(self.pretrained.items()))
        self.inherited = json.loads((parent / PARAMS).read_bytes()) if parent else None
        # Ratings of one scenario share a fold, or it would be scored against its own twin.
        self.scenarios = np.unique(self.adversities, axis=0, return_inverse=True)[1]
        count = int(np.clip(_FOLD_ROWS // (len(rows) + 1), 2, settings.folds))
        self.folds = assign_folds(
            self.scenarios.astype(np.uint64), np.zeros(len(rows), np.intp), count, settings.seed
        )

    def run(self) -> Training:
        rows, started = self.rows, time.perf_counter()
        weights, params = self.pretrained, self.inherited
        unseen: Floats = np.zeros((0, 2))
        trials: list[TrialRecord] = []
        if len(rows):
            trials, best, unseen = self._search()
            weights = self._calibrated(best.params, self.weights[None])
            weights = {name: one[0] if one.ndim == 3 else one for name, one in weights.items()}
            params = params or (best.params if len(trials) > 1 else None)
        losses, trivial = rating_losses(unseen, self.ratings), self._trivial_answers()
        self._write(weights, params, unseen, trivial)
        row = {
            "contender": "calibrated network (served)",
            "trials": len(trials),
            "fit_seconds": time.perf_counter() - started,
        }
        return Training(
            record_schema=self.setup.data.record_schema,
            trained_on={"ratings": len(rows)},
            expert_losses=losses[rows.from_expert].tolist(),
            lead_over_baseline=lead_on_few(
                rating_losses(trivial, self.ratings) - losses, rows.from_expert
            ),
            trials=trials,
            leaderboard=[row | {"log_loss": float(losses.mean())}] if trials else [],
        )

    def _calibrated(self, params: dict[str, Any], counts: Floats) -> Weights:
        return calibrate(
            self.pretrained, self.factors, params, self.adversities, self.ratings, counts
        )

    @property
    def _outside_each_fold(self) -> Floats:
        return self.weights * (self.folds != np.arange(self.folds.max(initial=0) + 1)[:, None])

    def _trivial_answers(self) -> Floats:
        """For each rating, the mean of those in the other folds."""
        counts = self._outside_each_fold
        return ((counts @ self.ratings + 0.5e-6) / (counts.sum(axis=1, keepdims=True) + 1e-6))[
            self.folds
        ]

    def _search(self) -> tuple[list[TrialRecord], TrialRecord, Floats]:
        """The trials, the best, and an answer to each rating that owes nothing to its fold."""
        every = np.arange(len(self.rows))

        def attempt(ask: Ask) -> Attempt:
            calibrated = self._calibrated(ask.params, self._outside_each_fold)
            answers = forward(calibrated, self.adversities)[1][self.folds, every]
            losses = rating_losses(answers, self.ratings)
            return Attempt(float(np.average(losses, weights=self.weights)), answers)

        search = Search(self.setup.study, self.settings.seed)
        opening = [Proposal("network", self.inherited or starting_params(SPACE))]
        tunes = self.setup.parent is None and len(self.rows) >= FEWEST_VALIDATED
        trials, seconds = self.settings.trials if tunes else 1, self.settings.seconds
        search.run(Plan(opening, lambda _: SPACE, trials, seconds, cores=int(tunes)), attempt)
        answers = np.array([search.scores(trial) for trial in search.trials])
        # Each fold takes the trial that the other folds prefer, so the choice flatters no score.
        chosen = (self._outside_each_fold @ rating_losses(answers, self.ratings).T).argmin(axis=1)
        return (
            search.trials,
            min(search.trials, key=lambda one: one.loss),
            answers[chosen[self.folds], every],
        )

    def _write(
        self, weights: Weights, params: dict[str, Any] | None, unseen: Floats, trivial: Floats
    ) -> None:
        setup, count = self.setup, len(self.rows)
        squares = ((unseen - self.ratings) ** 2).mean(axis=1).sum() + 2 * _UNMEASURED_SCATTER**2
        experience = {
            "rated": np.ascontiguousarray(self.adversities[:: count // _MOST_REMEMBERED + 1]),
            "scatter": np.sqrt([squares / (count + 2)]),
            "mean_rating": self.ratings.mean(axis=0) if count else np.full(2, 0.5),
        }
        for name, arrays in {
            NETWORK: weights,
            PRETRAINED: self.pretrained,
            EXPERIENCE: experience,
        }.items():
            (setup.bundle / name).write_bytes(
                save({key: np.ascontiguousarray(one) for key, one in arrays.items()})
            )
        (setup.bundle / FACTORS).write_text(self.factors.model_dump_json(indent=1), "utf-8")
        (setup.bundle / PARAMS).write_text(json.dumps(params))
        before = forward(
            load_file(setup.parent.folder / NETWORK) if setup.parent else self.pretrained,
            self.adversities,
        )[1]
        new = ~np.isin(
            self.rows.identities, setup.parent.trained_identities if setup.parent else []
        )
        risks = {"expert": self.ratings, "before": before, "after": unseen, "trivial": trivial}
        summary = summarise(
            self.factors,
            self.adversities,
            self.scenarios,
            self.rows.labels,
            {name: one.prod(axis=1) for name, one in risks.items()},
            new,
        )
        (setup.bundle / SUMMARY).write_text(summary.model_dump_json(), "utf-8")
