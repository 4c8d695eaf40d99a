"""What a search may vary."""

import warnings
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.exceptions import ExperimentalWarning


@dataclass(frozen=True)
class Proposal:
    contender: str
    params: dict[str, Any] | None = None  # None lets the sampler choose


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
