"""How far a scenario lies from those that experts rated, as a Gaussian process would see it."""

import numpy as np

from siterisk.kinds.fall_risk.factors import Factors
from siterisk.runtime.arrays import Floats, Indices

EXPERIENCE = "experience.safetensors"
_REACH = 0.9  # the distance over which a rating informs, where a whole group's range is 1
_NOISE = 0.1  # of a rating, as a share of the variance before any
_UNRATED_SPREAD = 0.15  # of likelihood and severity, far from every rating


class Experience:
    def __init__(self, factors: Factors, rated: Floats, scatter: float) -> None:
        """`scatter` is how far ratings fell from answers that had not seen them."""
        self._scale = np.bincount(factors.groups)[factors.groups] ** -0.5 / _REACH
        self.rated, self._scatter = rated, scatter
        covariance = self._likeness(rated, rated) + _NOISE * np.eye(len(rated))
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariance))

    def _likeness(self, some: Floats, others: Floats) -> Floats:
        some, others = some * self._scale, others * self._scale
        squares = (some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T
        return np.exp(-squares / 2)

    def _explained(self, adversities: Floats) -> Floats:
        return self._whitening @ self._likeness(self.rated, adversities)

    def novelty(self, adversities: Floats) -> Floats:
        """From 0 among many ratings to 1 far from all."""
        return np.clip(1 - (self._explained(adversities) ** 2).sum(axis=0), 0, 1)

    def margins(self, novelty: Floats) -> Floats:
        """Of likelihood and severity, for a band that should hold nine ratings in ten."""
        return 1.645 * np.sqrt(self._scatter**2 + novelty * _UNRATED_SPREAD**2)

    def most_informative(self, candidates: Floats, count: int) -> Indices:
        """In turn, the one whose rating would tell most about all the others."""
        explained = self._explained(candidates)
        covariance = self._likeness(candidates, candidates) - explained.T @ explained
        chosen: list[int] = []
        for _ in range(count):
            gains = (covariance**2).sum(axis=0) / (covariance.diagonal() + _NOISE)
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            covariance -= np.outer(covariance[best], covariance[best]) / (
                covariance[best, best] + _NOISE
            )
        return np.array(chosen)
