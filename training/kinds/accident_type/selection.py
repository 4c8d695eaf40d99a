"""Tunes each contender on one validation split, picks what to serve, and finishes that."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from siterisk.kinds.accident_type.members import LINEAR, Member, open_scorer, score_records
from siterisk.kinds.accident_type.settings import NarrativeTraining
from siterisk.tables.identity import Identities, digest
from training.classes.trainer import Result
from training.contract import TrainingSetup, TrialRecord
from training.kinds.accident_type.bases import contenders_and_bases
from training.kinds.accident_type.contenders import new_learner
from training.kinds.accident_type.corpus import Corpus
from training.kinds.accident_type.learner import Learner, Watch
from training.search import Ask, Attempt, Plan, Search
from training.search.blending import Blending
from training.search.spaces import Proposal, starting_params
from training.search.validation import Folds, assign_folds, median_milliseconds

_LINEAR_TRIALS = 3  # for each of a network's
_SEARCH_SHARE = 0.7  # of the time; the rest is for the validation rows and the export
# One split is too small to set a free bias for each type, but members differ too much to be even.
_BIAS_SHRINKAGE, _EVENNESS = 4, 10


@dataclass
class _Finalist:
    learner: Learner
    search: Search
    folder: Path

    @property
    def best(self) -> TrialRecord:
        return min(self.search.completed(), key=lambda trial: trial.loss)

    @property
    def hurried(self) -> bool:
        return self.learner.hurried or any(trial.hurried for trial in self.search.trials)


class Selection:
    def __init__(
        self,
        corpus: Corpus,
        sides: Identities,
        settings: NarrativeTraining,
        setup: TrainingSetup,
        inherited: list[Member],
    ) -> None:
        self.corpus, self.settings, self.setup = corpus, settings, setup
        self.inherited = {member.contender: member for member in inherited}
        self.deadline = time.monotonic() + settings.seconds
        self.notes: list[str] = []
        truth = corpus.truth[: corpus.own]
        validated = np.flatnonzero(assign_folds(sides, truth, settings.folds, settings.seed) == 0)
        self.folds = Folds(validated, truth, corpus.weights, sides, settings, _BIAS_SHRINKAGE)
        self.fitted = np.setdiff1d(corpus.everyone, validated)

    def run(self) -> tuple[list[Member], list[float], Result]:
        """The members that it exported, their blend's bias, and how they validated."""
        bases = contenders_and_bases(
            self.settings, self.corpus.narratives, self.inherited, self.notes
        )
        finalists = {}
        for place, (name, (base, revision)) in enumerate(bases.items()):
            learner = new_learner(name, self.corpus, self.settings, base, revision)
            # The linear ones come first, and leave the networks nearly all of their share.
            left = self.deadline - (1 - _SEARCH_SHARE) * self.settings.seconds - time.monotonic()
            finalists[name] = self._search(learner, max(left, 1) / (len(bases) - place))
        blending, leaderboard = self._choose(finalists)
        members = []
        for place, (name, weight) in enumerate(blending.weights.items()):
            finalist, learner = finalists[name], finalists[name].learner
            learner.restore(finalist.best.params, finalist.search.folder(finalist.best))
            seconds = (self.deadline - time.monotonic()) / (len(blending.weights) - place)
            watch = Watch(
                max(seconds, finalist.best.seconds / 2), finalist.folder / "last.safetensors"
            )
            learner.absorb(self.corpus.readable(self.folds.rows), self.fitted, watch)
            learner.export(self.setup.bundle)
            origin = {"base": learner.base, "revision": learner.revision}
            members.append(
                Member(contender=name, params=finalist.best.params, weight=weight, **origin)
            )
            leaderboard[name] |= {
                "latency_ms": self._latency(name),
                "share_of_blend": blending.shares[name],
            }
        if hurried := [name for name, finalist in finalists.items() if finalist.hurried]:
            self.notes.append(f"The time cap shortened the training of: {', '.join(hurried)}.")
        self.notes.append(f"It serves: {', '.join(blending.weights)}.")
        trials = [trial for finalist in finalists.values() for trial in finalist.search.trials]
        account = {
            "trials": [trial.model_copy(update={"number": at}) for at, trial in enumerate(trials)],
            "leaderboard": sorted(leaderboard.values(), key=lambda row: row["log_loss"]),
            "notes": self.notes,
        }
        return (
            members,
            blending.bias.tolist(),
            Result(self.folds.rows, blending.probabilities, account),
        )

    def _search(self, learner: Learner, seconds: float) -> _Finalist:
        name, folds, fitted = learner.name, self.folds, self.fitted
        folder = self.setup.study / name
        search = Search(folder, self.settings.seed)
        first = self.inherited[name].params if self.inherited else starting_params(learner.space())

        def attempt(ask: Ask) -> Attempt:
            def is_hopeless() -> bool:
                return trials > 1 and ask.is_hopeless(folds.loss(learner.scores(folds.rows)))

            checkpoint = ask.folder / f"{digest(str(ask.params))}.safetensors"
            watch = Watch(max(ask.seconds, 1), checkpoint, is_hopeless)
            if not learner.fit(ask.params, fitted, watch):
                return Attempt(ask.early_loss or 0, None, learner.hurried)
            learner.keep(ask.folder)
            scores = learner.scores(folds.rows)
            return Attempt(folds.loss(scores), scores, learner.hurried)

        trials = (
            1
            if self.inherited
            else self.settings.trials * (_LINEAR_TRIALS if name in LINEAR else 1)
        )
        plan = Plan([Proposal(name, first)], lambda _: learner.space(), trials, seconds)
        # Other machines can download a base model, but cannot see a folder on this one.
        if self.inherited or (learner.base and Path(learner.base).is_dir()):
            plan = replace(plan, cores=0)
        elif name not in LINEAR:
            plan = replace(plan, cores=8, wants_gpu=True)
        search.run(plan, attempt)
        if len(search.trials) < trials:
            self.notes.append(
                f"The time cap ended the search of {name} after {len(search.trials)} trials."
            )
        return _Finalist(learner, search, folder)

    def _choose(
        self, finalists: dict[str, _Finalist]
    ) -> tuple[Blending[str], dict[str, dict[str, Any]]]:
        scores = {name: one.search.scores(one.best) for name, one in finalists.items()}
        options = {name: Blending({name: scores[name]}, self.folds, None) for name in scores}
        if len(scores) > 1:
            # The two linear ones say much the same, so the weaker stays out.
            linear = sorted(
                set(LINEAR) & set(scores), key=lambda name: (finalists[name].best.loss, name)
            )
            wanted = {name: one for name, one in scores.items() if name not in linear[1:]}
            kept = list(self.inherited) or None
            options["blend"] = Blending(
                wanted if len(wanted) > 1 else scores, self.folds, kept, _EVENNESS
            )
        leaderboard: dict[str, dict[str, Any]] = {}
        for name, option in options.items():
            leaderboard[name] = {
                "contender": name,
                "log_loss": option.loss(),
                "fit_seconds": sum(finalists[member].best.seconds for member in option.weights),
            }
            if name in finalists:
                leaderboard[name]["trials"] = len(finalists[name].search.trials)
        served: str = "blend" if self.inherited else self.settings.serve
        if served not in options:
            served = min(options, key=lambda name: leaderboard[name]["log_loss"])
        leaderboard[served]["contender"] += " (served)"
        return options[served], leaderboard

    def _latency(self, name: str) -> float:
        scorer = open_scorer(self.setup.bundle, name)
        typical = sorted(self.corpus.records[:99], key=lambda one: sum(map(len, one)))
        return median_milliseconds(lambda: score_records(scorer, [typical[len(typical) // 2]]))
