"""The classes, and how probabilities over them become an answer."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from siterisk.errors import SiteriskError
from siterisk.runtime.arrays import Floats, Indices


def needs_order(what: str) -> SiteriskError:
    return SiteriskError(
        f"{what} needs the order of the levels, which their names do not tell. Give it, mildest "
        "first, with `siterisk add NAME --levels A,B,…`, and run `siterisk train`."
    )


class Scale(BaseModel):
    names: list[str]
    group_of_level: list[int]
    review_below: float = 2.0  # above any probability until it is fitted

    @cached_property
    def groups(self) -> Indices:
        return np.array(self.group_of_level)

    @cached_property
    def _summing(self) -> Floats:
        return np.eye(len(self.names))[self.groups]

    def probabilities(self, by_level: Floats) -> Floats:
        return by_level @ self._summing


class Outcomes(BaseModel):
    levels: list[str]  # mildest first where `ordered`
    ordered: bool
    shares: list[float]  # in the training rows
    company_shares: list[float] | None = None
    miss_cost: float = 1
    scales: dict[int, Scale]

    def scale(self, size: int | None) -> Scale:
        size = size or len(self.levels)
        if size > len(self.levels):
            raise SiteriskError(
                f"This model has {len(self.levels)} levels and cannot tell {size} apart. "
                f"Ask for a scale of at most {len(self.levels)}, or train on finer levels."
            )
        if size not in self.scales:
            raise needs_order("A coarser scale")
        return self.scales[size]

    @cached_property
    def share_ratios(self) -> Floats:
        return np.divide(self.company_shares or self.shares, self.shares)

    def adjusted(self, probabilities: Floats) -> Floats:
        """Bayes' rule for a company whose shares of the levels differ from the data's."""
        if self.company_shares is None:
            return probabilities
        weighted = probabilities * self.share_ratios
        return weighted / weighted.sum(axis=1, keepdims=True)

    @cached_property
    def _costs(self) -> NDArray[Any]:
        truth, answer = np.indices((len(self.levels),) * 2)
        return np.where(answer < truth, self.miss_cost, answer != truth)

    def decide(self, probabilities: Floats) -> Indices:
        """The level of least expected cost: the likeliest one, unless misses cost more."""
        return (probabilities @ self._costs).argmin(axis=1)
