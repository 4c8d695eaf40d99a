"""Searches the contenders, blends the best, refits them and writes them into the bundle."""

import time
from typing import Any

import numpy as np

from siterisk.kinds.severity.predictor import BLEND, Blend, Member
from siterisk.kinds.severity.scorers import open_scorer
from siterisk.kinds.severity.settings import BlendTraining
from siterisk.runtime.arrays import Floats, Indices
from siterisk.runtime.cluster import cores
from training.classes.trainer import Result
from training.contract import TrainingSetup, TrialRecord
from training.kinds.severity.base import Accidents
from training.kinds.severity.contenders import (
    contender_named,
    most_promising,
    opening_proposals,
    wanted_contenders,
)
from training.kinds.severity.fitting import MOST_DENSE_ROWS, fit_contender
from training.search import Ask, Attempt, Plan, Search
from training.search.blending import Blending
from training.search.spaces import Proposal, Space
from training.search.threads import side_by_side, single_threaded
from training.search.validation import Folds, median_milliseconds


def select_contenders(
    accidents: Accidents, settings: BlendTraining, setup: TrainingSetup
) -> Result:
    with single_threaded():
        return _Selection(accidents, settings, setup).run()


class _Selection:
    def __init__(self, accidents: Accidents, settings: BlendTraining, setup: TrainingSetup) -> None:
        self.accidents, self.settings, self.setup = accidents, settings, setup
        self.notes: list[str] = []
        self.rows = len(accidents.truth)
        # Experts' rows come first, so that the time cap leaves none of them out.
        shuffled = np.random.default_rng(settings.seed).permutation(self.rows)
        self.by_need = shuffled[np.argsort(~accidents.rows.from_expert[shuffled], kind="stable")]
        sample = np.sort(shuffled[:MOST_DENSE_ROWS])
        truth, identities = accidents.truth, accidents.identities
        self.folds = Folds(sample, truth, accidents.weights, identities, settings)
        self.parent = setup.inherited(BLEND, Blend)

    def run(self) -> Result:
        search = self._search()
        best: dict[str, TrialRecord] = {}
        for trial in sorted(search.completed(), key=lambda trial: trial.loss):
            best.setdefault(trial.contender, trial)
        scores = {name: search.scores(trial) for name, trial in best.items()}
        inherited = self.parent.members if self.parent else []
        blending = Blending(scores, self.folds, [one.contender for one in inherited if one.weight])

        rows = self._refit_rows(list(best.values()), self.settings.seconds - search.seconds)
        exports = side_by_side(lambda trial: self._refit(trial, rows), best.values())
        members = []
        leaderboard: list[dict[str, Any]] = []
        for (name, trial), (file, shares, seconds) in zip(best.items(), exports, strict=True):
            member = Member(
                contender=name,
                params=trial.params,
                file=file,
                gives_shares=shares,
                weight=blending.weights.get(name, 0),
                own_weight=float(blending.alone[name].weights[0]),
                own_bias=blending.alone[name].bias.tolist(),
            )
            members.append(member)
            leaderboard.append(
                {
                    "contender": name,
                    "log_loss": trial.loss,
                    "trials": sum(other.contender == name for other in search.trials),
                    "fit_seconds": seconds,
                    "latency_ms": self._latency(member),
                    "share_of_blend": blending.shares.get(name, 0),
                }
            )
        blend = Blend(members=members, bias=blending.bias.tolist())
        (self.setup.bundle / BLEND).write_text(blend.model_dump_json(indent=1), "utf-8")

        served: dict[str, Any] = {"contender": "blend (served)", "log_loss": blending.loss()}
        for key in ("fit_seconds", "latency_ms"):
            served[key] = sum(
                one[key] for one in leaderboard if one["contender"] in blending.shares
            )
        account = {
            "trials": search.trials,
            "leaderboard": [served, *leaderboard],
            "notes": self.notes,
        }
        return Result(self.folds.rows, blending.probabilities, account)

    def _search(self) -> Search:
        settings = self.settings
        if self.parent:
            opening = [Proposal(member.contender, member.params) for member in self.parent.members]
            trials, seconds = len(opening), np.inf
        else:
            ordered_levels = self.accidents.classes if self.setup.data.facts["ordered"] else 0
            wanted = wanted_contenders(settings, ordered_levels)
            opening = opening_proposals(settings, wanted, self.rows)
            # The rest of the time is for refitting, on all rows where the search had a sample.
            trials = settings.trials
            seconds = settings.seconds * (0.75 if len(self.folds.rows) == self.rows else 0.3)
            dropped = set(wanted) - {one.contender for one in opening}
            if dropped:
                self.notes.append(f"Too slow for {self.rows:,} rows: {', '.join(sorted(dropped))}.")

        def space(name: str) -> Space:
            return contender_named(name).space(self.rows)

        search = Search(self.setup.study, settings.seed)
        plan = Plan(opening, space, trials, seconds, most_promising, cores=0 if self.parent else 1)
        search.run(plan, self._attempt)
        if len(search.trials) < trials:
            self.notes.append(f"The time cap ended the search after {len(search.trials)} trials.")
        return search

    def _attempt(self, ask: Ask) -> Attempt:
        name, params, accidents, folds = ask.contender, ask.params, self.accidents, self.folds

        def score_fold(fold: int) -> Floats:
            inside = folds.fold == fold
            fitted = fit_contender(name, params, accidents, folds.rows[~inside], self.settings.seed)
            return fitted.scores(accidents.encoded[folds.rows[inside]])

        return folds.attempt(ask, score_fold)

    def _refit_rows(self, best: list[TrialRecord], seconds_left: float) -> Indices:
        """All rows, unless that would break the time cap."""
        sampled, folds = len(self.folds.rows), self.folds.count
        at_once = min(cores(), (folds + 1) // 2)
        seconds_a_row = max(trial.seconds for trial in best) * at_once / (folds - 1) / sampled
        affordable = max(sampled, int(0.8 * seconds_left / seconds_a_row))
        if affordable < self.rows:
            self.notes.append(f"The time cap allowed {affordable:,} of {self.rows:,} rows.")
        return np.sort(self.by_need[:affordable])

    def _refit(self, trial: TrialRecord, rows: Indices) -> tuple[str, bool, float]:
        started = time.perf_counter()
        name, seed = trial.contender, self.settings.seed
        fitted = fit_contender(name, trial.params, self.accidents, rows, seed)
        seconds = time.perf_counter() - started
        path = fitted.save(self.setup.bundle, name, self.accidents.encoded[self.by_need[-200:]])
        return path.name, fitted.gives_shares, seconds

    def _latency(self, member: Member) -> float:
        score = open_scorer(self.setup.bundle / member.file, member.gives_shares)
        inputs = self.accidents.encoded[:1].dense()
        return median_milliseconds(lambda: score(inputs))
