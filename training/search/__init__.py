"""The Optuna search that the kinds share: seeded, pruned, capped and resumable."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from siterisk.runtime.arrays import Floats
from siterisk.runtime.cluster import Cluster, Files, pack, unpack
from siterisk.runtime.deployment import ray_address
from siterisk.runtime.events import emit
from training.contract import TrialRecord
from training.search.progress import Progress
from training.search.spaces import Proposal, Space, choose_params
from training.search.studies import storage_and_name

_MOST_AT_ONCE = 8  # the sampler learns only between rounds


@dataclass
class Ask:
    """One trial to carry out, here or on another machine."""

    contender: str
    params: dict[str, Any]
    folder: Path  # for what it keeps; `Search.folder` finds it again
    seconds: float  # that the search has left
    earlier: list[FrozenTrial]  # to prune against; empty where it must run to its end
    early_loss: float | None = None

    def is_hopeless(self, early_loss: float) -> bool:
        self.early_loss = early_loss
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # On a copy of the study, since a node cannot reach the study itself.
        copy = optuna.create_study(pruner=optuna.pruners.PercentilePruner(25, n_startup_trials=1))
        copy.add_trials(self.earlier)
        (trial := copy.ask()).report(early_loss, step=0)
        return trial.should_prune()


@dataclass(frozen=True)
class Attempt:
    loss: float
    scores: Floats | None  # out-of-fold, for every row; None where it was pruned
    hurried: bool = False


@dataclass(frozen=True)
class Plan:
    opening: list[Proposal]  # never pruned
    space: Callable[[str], Space]  # of a contender
    trials: int
    seconds: float
    then: Callable[[list[TrialRecord]], Proposal] | None = None  # by default, the same contender
    cores: int = 1  # that one trial can use on Ray; 0 keeps them here, as for a retraining run
    wants_gpu: bool = False


@dataclass(frozen=True)
class _Done:
    attempt: Attempt
    early_loss: float | None
    seconds: float
    files: Files


class Search:
    def __init__(self, folder: Path, seed: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._folder, self._seed = folder, seed
        storage, name = storage_and_name(folder)
        self._study = optuna.create_study(storage=storage, study_name=name, load_if_exists=True)
        for trial in self._study.get_trials(states=[TrialState.RUNNING]):
            self._study.tell(trial.number, state=TrialState.FAIL)  # a kill cut it short
        ended = self._study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
        self.trials = [TrialRecord.model_validate(one.user_attrs["record"]) for one in ended]

    @property
    def seconds(self) -> float:
        """Time spent on trials, before a kill too. Those of one round count as their longest."""
        by_length = sorted(self.trials, key=lambda trial: trial.seconds)
        return sum({trial.started: trial.seconds for trial in by_length}.values())

    def run(self, plan: Plan, attempt: Callable[[Ask], Attempt]) -> None:
        """Runs until either budget is spent. The first trial always runs."""
        carry_out: Callable[[Iterable[Ask]], Iterator[_Done]] = partial(map, partial(_do, attempt))
        width = 1
        if ray_address() and plan.cores:
            cluster = Cluster(plan.cores, plan.wants_gpu)
            carry_out = cluster.mapper(partial(_do_elsewhere, attempt))
            width = min(cluster.width, _MOST_AT_ONCE)
        title = "Resuming" if self.trials else "Searching"
        with Progress(title, len(self.trials), plan.trials, unit="trial") as progress:
            while proposals := self._next_round(plan, width):
                started, first = time.time(), len(self.trials)
                asked = [self._ask(plan, one, first + at) for at, one in enumerate(proposals)]
                results = carry_out([ask for _, ask in asked])
                for (trial, ask), done in zip(asked, results, strict=True):
                    self._tell(trial, ask, done, started)
                    best = min(self.completed(), key=lambda trial: trial.loss)
                    progress.set_postfix_str(f"best {best.loss:.4f} {best.contender}", False)
                    progress.update()

    def _next_round(self, plan: Plan, width: int) -> list[Proposal]:
        done = self.trials
        width = min(width, plan.trials - len(done))
        if width <= 0:
            return []
        proposals = plan.opening[len(done) :][:width]
        if not proposals:
            proposals = [plan.then(done) if plan.then else Proposal(done[-1].contender)] * width
        if done and self.seconds + max(map(self._expected, proposals)) > plan.seconds:
            return []
        return proposals

    def _expected(self, proposal: Proposal) -> float:
        alike = [trial for trial in self.trials if trial.contender == proposal.contender]
        return max(trial.seconds for trial in alike or self.trials)

    def _ask(self, plan: Plan, proposal: Proposal, number: int) -> tuple[optuna.Trial, Ask]:
        # A seed for each trial makes a resumed search the same as an unbroken one.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=(self._seed * 7_919 + number) % 2**32, n_startup_trials=5, multivariate=False
        )
        trial = self._study.ask()
        params = choose_params(trial, proposal, plan.space(proposal.contender))
        finished = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        earlier = [
            optuna.trial.create_trial(value=one.value, intermediate_values=one.intermediate_values)
            for one in finished
            if number >= len(plan.opening)
        ]
        (folder := self._folder / str(number)).mkdir(exist_ok=True)
        return trial, Ask(proposal.contender, params, folder, plan.seconds - self.seconds, earlier)

    def _tell(self, trial: optuna.Trial, ask: Ask, done: _Done, started: float) -> None:
        attempt = done.attempt
        record = TrialRecord(
            number=len(self.trials),
            contender=ask.contender,
            params=ask.params,
            loss=attempt.loss,
            pruned=attempt.scores is None,
            hurried=attempt.hurried,
            started=started,
            seconds=done.seconds,
        )
        unpack(done.files, ask.folder)
        trial.set_user_attr("record", record.model_dump())
        if done.early_loss is not None:
            trial.report(done.early_loss, step=0)
        if attempt.scores is None:
            self._study.tell(trial, state=TrialState.PRUNED)
        else:
            np.save(ask.folder / "scores.npy", attempt.scores)
            self._study.tell(trial, attempt.loss)
        self.trials.append(record)
        emit("trial", trial=record.model_dump())

    def completed(self) -> list[TrialRecord]:
        return [trial for trial in self.trials if not trial.pruned]

    def folder(self, trial: TrialRecord) -> Path:
        return self._folder / str(trial.number)

    def scores(self, trial: TrialRecord) -> Floats:
        return np.load(self.folder(trial) / "scores.npy")


def _do(attempt: Callable[[Ask], Attempt], ask: Ask) -> _Done:
    started = time.perf_counter()
    return _Done(attempt(ask), ask.early_loss, time.perf_counter() - started, {})


def _do_elsewhere(attempt: Callable[[Ask], Attempt], ask: Ask) -> _Done:
    with TemporaryDirectory() as folder:
        done = _do(attempt, replace(ask, folder=Path(folder)))
        return replace(done, files=pack(Path(folder)))
