"""Simulated accidents and notes for the demo and the tests. No score from them means anything."""

import random
from datetime import date, timedelta
from typing import Any

from training.contract import Sample
from training.kinds.accident_type.sample import simulated_narratives

_NOTES = {
    "green": [
        "Good edge protection",
        "Walkways clear",
        "Scaffold tagged and in good order",
        "Lift well supervised",
    ],
    "amber": [
        "Offcuts on the floor",
        "Trailing cable",
        "Bins overflowing",
        "No gloves at the saw",
        "Sign fallen down",
    ],
    "red": [
        "No guard rail at the roof edge",
        "Men under a crane load",
        "Open shaft, risk of a fall",
    ],
}
_PLACES = ["by the gate", "in the east wing", "in the west wing", "near the hoist", "in the yard"]
# Each site's invented odds of a green, an amber and a red note.
SITES: dict[str, list[float]] = {
    "Harbour flats": [5, 5, 0.2],
    "North bridge": [2, 7, 1],
    "School annexe": [7, 3, 0.1],
}


def simulated_notes(rows: int = 600, seed: int = 0) -> dict[str, list[Any]]:
    draw = random.Random(seed)
    columns: dict[str, list[Any]] = {"site": draw.choices(list(SITES), k=rows)}
    columns["date"] = [
        (date(2024, 1, 1) + timedelta(draw.randrange(140))).isoformat() for _ in range(rows)
    ]
    columns["grade"] = [draw.choices(list(_NOTES), SITES[site])[0] for site in columns["site"]]
    columns["text"] = [
        f"{draw.choice(_NOTES[grade])} {draw.choice(_PLACES)}, bay {draw.randrange(1, 9)}"
        for grade in columns["grade"]
    ]
    return columns


def simulated_sites(rows: int = 600, seed: int = 0) -> Sample:
    accidents = simulated_narratives(rows // 2, seed)
    attached = {"notes": simulated_notes(rows, seed)}
    parts = (accidents.columns, accidents.data, {"trials": 1}, attached)
    return Sample("simulated-sites", *parts, is_slow=True)
