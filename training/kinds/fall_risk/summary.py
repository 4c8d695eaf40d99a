"""What the report needs to know of the ratings that a model learned from."""

from collections import defaultdict
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import BaseModel

from siterisk.kinds.fall_risk.factors import Factors
from siterisk.kinds.fall_risk.network import level_of
from siterisk.runtime.arrays import Floats, Indices, Mask

SUMMARY = "summary.json"
_MOST_COMPARED = 50  # ratings of one scenario


class Summary(BaseModel):
    risks: dict[str, list[float]]  # the experts', the model's out of fold, and the trivial answer's
    by_hazard: dict[str, dict[str, float]]
    agreement: dict[str, float] | None


def summarise(
    factors: Factors,
    adversities: Floats,
    scenarios: Indices,
    labels: list[Any],
    risks: dict[str, Floats],
    new: Mask,
) -> Summary:
    """`new` marks the ratings that the model before this one had not seen."""
    hazards = adversities * factors.having("hazard")
    names = np.where(
        hazards.any(axis=1),
        np.array([one.name for one in factors.factors])[hazards.argmax(axis=1)],
        "no hazard",
    )
    by_hazard = {}
    for name in dict.fromkeys(names[new].tolist()):
        own = new & (names == name)
        differences = {
            when: np.abs(risks[when] - risks["expert"])[own].mean() for when in ("before", "after")
        }
        by_hazard[name] = differences | {"ratings": own.sum()}
    kept = {name: risks[name].round(6).tolist() for name in ("expert", "after", "trivial")}
    return Summary(risks=kept, by_hazard=by_hazard, agreement=expert_agreement(scenarios, labels))


def expert_agreement(scenarios: Indices, labels: list[Any]) -> dict[str, float] | None:
    """Over every pair of ratings of one scenario."""
    risks: dict[int, list[float]] = defaultdict(list)
    for scenario, label in zip(scenarios.tolist(), labels, strict=True):
        risks[scenario] += label.get("risks", [label["likelihood"] * label["severity"]])
    pairs = [pair for own in risks.values() for pair in combinations(own[:_MOST_COMPARED], 2)]
    if not pairs:
        return None
    return {
        "scenarios": sum(len(own) > 1 for own in risks.values()),
        "pairs": len(pairs),
        "risk_difference": round(float(np.abs(np.diff(pairs)).mean()), 4),
        "same_level": round(
            float(np.mean([level_of(one) == level_of(other) for one, other in pairs])), 4
        ),
    }
