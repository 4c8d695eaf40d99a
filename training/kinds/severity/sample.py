"""Simulated accidents for the demo and the tests. No score from them means anything."""

from typing import Any

import numpy as np

from training.contract import Sample

LEVELS = ["first aid", "medical treatment", "lost time", "fatal"]
# Each value's invented push towards a graver outcome.
_FACTORS = {
    "activity": {
        "roofing": 1.2,
        "scaffolding": 0.9,
        "excavation": 0.7,
        "lifting": 0.5,
        "formwork": 0.0,
        "finishing": -0.9,
        "housekeeping": -1.3,
    },
    "project_type": {"industrial": 0.5, "road": 0.3, "commercial": 0.0, "residential": -0.3},
    "protection": {"none": 0.9, "partial": 0.0, "full": -0.9},
    "shift": {"day": 0.0, "night": 0.3},
}


def simulated_accidents(rows: int = 1_500, seed: int = 0) -> Sample:
    random = np.random.default_rng(seed)
    columns: dict[str, list[Any]] = {"case": [f"S{seed}-{row:05}" for row in range(rows)]}
    harm = random.logistic(0, 0.6, rows)
    for name, pushes in _FACTORS.items():
        chosen = random.integers(len(pushes), size=rows)
        columns[name] = np.array(list(pushes), object)[chosen].tolist()
        harm += np.array(list(pushes.values()))[chosen]
    height = random.gamma(1.5, 2, rows).round(1)
    experience = random.gamma(2, 4, rows).round(1)
    harm += 0.25 * np.minimum(height, 8) - 0.04 * experience
    columns |= {"height_m": height.tolist(), "experience_years": experience.tolist()}
    columns["severity"] = [LEVELS[level] for level in np.digitize(harm, [0.2, 1.6, 3.2])]
    return Sample("simulated-injury", columns, {"target": "severity", "id": "case"})
