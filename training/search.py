"""The Optuna search that the kinds share: seeded, pruned, capped and resumable."""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.exceptions import ExperimentalWarning
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.storages.journal._file import BaseJournalFileLock
from optuna.trial import FrozenTrial, TrialState
from tqdm import tqdm

from siterisk.arrays import Floats, Indices
from siterisk.identity import Identities
from training.contract import TrialRecord


@dataclass(frozen=True)
class Proposal:
    contender: str
    params: dict[str, Any] | None = None  # None lets the sampler choose


@dataclass(frozen=True)
class Attempt:
    params: dict[str, Any]
    loss: float
    scores: Floats | None  # out-of-fold, for every row; None where it was pruned


def assign_folds(identities: Identities, classes: Indices, folds: int, seed: int) -> Indices:
    """Stratified folds that keep rows of one identity together. There may be fewer than asked."""
    _, first, group = np.unique(identities, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), classes[first]))
    return (order.argsort() % folds)[group]


class Search:
    def __init__(self, folder: Path, seed: int, unpruned_trials: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._folder, self._seed = folder, seed
        self._study = optuna.create_study(
            # A journal, because Optuna's SQL storage takes longer than a small table's trials.
            storage=JournalStorage(JournalFileBackend(str(folder / "study.log"), _NoLock())),
            study_name="search",
            load_if_exists=True,
            pruner=optuna.pruners.PercentilePruner(25, n_startup_trials=unpruned_trials),
        )
        for trial in self._study.get_trials(states=[TrialState.RUNNING]):
            self._study.tell(trial.number, state=TrialState.FAIL)  # a kill cut it short
        ended = self._study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
        self.trials = [_record(trial) for trial in ended]

    @property
    def seconds(self) -> float:
        """Time spent on trials, before a kill too."""
        return sum(trial.seconds for trial in self.trials)

    def run(
        self,
        propose: Callable[[list[TrialRecord]], Proposal],
        attempt: Callable[[optuna.Trial, Proposal], Attempt],
        trials: int,
        seconds: float,
    ) -> None:
        """Runs until either budget is spent. The first trial always runs."""
        with tqdm(
            total=trials,
            initial=len(self.trials),
            desc="Resuming" if self.trials else "Searching",
            unit="trial",
            mininterval=0.2 if sys.stderr.isatty() else 5,
        ) as progress:
            while len(self.trials) < trials:
                proposal = propose(self.trials)
                if self.trials and self.seconds + self._expected(proposal) > seconds:
                    break
                self._run_one(proposal, attempt)
                best = min(self.completed(), key=lambda trial: trial.loss)
                progress.set_postfix_str(f"best {best.loss:.4f} {best.contender}", refresh=False)
                progress.update()

    def _expected(self, proposal: Proposal) -> float:
        alike = [trial for trial in self.trials if trial.contender == proposal.contender]
        return max(trial.seconds for trial in alike or self.trials)

    def _run_one(
        self, proposal: Proposal, attempt: Callable[[optuna.Trial, Proposal], Attempt]
    ) -> None:
        number, started = len(self.trials), time.time()
        # A seed for each trial makes a resumed search the same as an unbroken one.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=(self._seed * 7_919 + number) % 2**32, n_startup_trials=5, multivariate=False
        )
        trial = self._study.ask()
        result = attempt(trial, proposal)
        record = TrialRecord(
            number=number,
            contender=proposal.contender,
            params=result.params,
            loss=result.loss,
            pruned=result.scores is None,
            started=started,
            seconds=time.time() - started,
        )
        trial.set_user_attr("record", record.model_dump())
        if result.scores is None:
            self._study.tell(trial, state=TrialState.PRUNED)
        else:
            np.save(self._folder / f"{number}.npy", result.scores)
            self._study.tell(trial, result.loss)
        self.trials.append(record)

    def completed(self) -> list[TrialRecord]:
        return [trial for trial in self.trials if not trial.pruned]

    def scores(self, trial: TrialRecord) -> Floats:
        return np.load(self._folder / f"{trial.number}.npy")


class _NoLock(BaseJournalFileLock):
    """DVC runs one stage at a time, and a lock file would outlast a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _record(trial: FrozenTrial) -> TrialRecord:
    return TrialRecord.model_validate(trial.user_attrs["record"])


@dataclass(frozen=True)
class Range:
    """A tunable number: where to start, and the bounds to search between on a log scale."""

    start: float
    low: float
    high: float


Space = dict[str, Range | tuple[Any, ...]]  # of a tuple's choices, the first is the start


def starting_params(space: Space) -> dict[str, Any]:
    return {name: to.start if isinstance(to, Range) else to[0] for name, to in space.items()}


def choose_params(trial: optuna.Trial, proposal: Proposal, space: Space) -> dict[str, Any]:
    """The proposal's own values or the sampler's. Either way Optuna learns from the result."""
    if proposal.params is not None:
        inside = {
            f"{proposal.contender}.{name}": value
            for name, value in proposal.params.items()
            if (to := space.get(name)) is not None
            and (to.low <= value <= to.high if isinstance(to, Range) else value in to)
        }
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            trial.study.sampler = optuna.samplers.PartialFixedSampler(inside, trial.study.sampler)
    chosen: dict[str, Any] = {}
    for name, to in space.items():
        key = f"{proposal.contender}.{name}"
        if not isinstance(to, Range):
            chosen[name] = trial.suggest_categorical(key, to)
        elif isinstance(to.start, int):
            chosen[name] = trial.suggest_int(key, int(to.low), int(to.high), log=True)
        else:
            chosen[name] = trial.suggest_float(key, to.low, to.high, log=True)
    return chosen | (proposal.params or {})
