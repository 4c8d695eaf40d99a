"""Each factor's share of a scenario's risk, and the changes that would cut it most."""

from collections.abc import Callable
from typing import Any

import numpy as np

from siterisk.kinds.fall_risk.factors import Factors
from siterisk.runtime.arrays import Floats

Risk = Callable[[Floats], Floats]
_ORDERS, _IMPROVEMENTS = 32, 3


def explain_scenario(factors: Factors, risk: Risk, adversities: Floats) -> dict[str, Any]:
    count, values = len(adversities), factors.flipped(adversities).round(6).tolist()
    # Shapley values, sampled: the factors go from their safest to their values in many orders.
    places = np.random.default_rng(0).permuted(np.tile(np.arange(count), (_ORDERS // 2, 1)), axis=1)
    places = np.concatenate([places, count - 1 - places])
    risks = risk((places[:, None, :] < np.arange(count + 1)[:, None]) * adversities)
    shares = np.take_along_axis(np.diff(risks), places, axis=1).mean(axis=0)
    return {
        "safest_risk": round(float(risks[0, 0]), 6),
        "factors": [
            {
                "field": factors.factors[at].name,
                "value": values[at],
                "term": factors.factors[at].term(values[at]),
                "contribution": round(float(shares[at]), 6),
            }
            for at in np.argsort(-shares, kind="stable")
        ],
        "improvements": _improvements(factors, risk, adversities),
    }


def _improvements(factors: Factors, risk: Risk, adversities: Floats) -> list[dict[str, Any]]:
    """In turn, the factor that helps most at its safest term, with the risk left after it."""
    safest = np.array([0.5 / len(factor.terms) for factor in factors.factors])
    found = []
    for _ in range(_IMPROVEMENTS):
        trials = np.where(
            np.eye(len(safest), dtype=bool), np.minimum(adversities, safest), adversities
        )
        risks = risk(trials)
        best = int(risks.argmin())
        if risks[best] > risk(adversities[None])[0] - 1e-6:
            break
        adversities, factor = trials[best], factors.factors[best]
        term = factor.term(factors.flipped(adversities)[best])
        found.append({"field": factor.name, "to": term, "risk": round(float(risks[best]), 6)})
    return found
