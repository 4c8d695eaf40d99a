"""Simulated narratives for the demo and the tests. No score from them means anything."""

import random
from typing import Any

from training.contract import Sample

_WORKERS = ["A roofer", "A labourer", "An electrician", "A carpenter", "An apprentice", "A fitter"]
_PLACES = [
    "on the second floor",
    "near the gate",
    "in the yard",
    "by the stair core",
    "on the slab",
]
# For each type: what the worker was doing, and what then happened.
_STORIES = {
    "fall": (
        ["climbing a ladder", "fixing sheets on the roof", "working from a scaffold"],
        ["fell to the ground below", "fell through an opening", "lost his balance and fell"],
    ),
    "struck-by": (
        ["guiding a crane load", "standing behind a truck", "unloading pipe"],
        ["was struck by a swinging beam", "was hit by a falling brick", "was struck by a vehicle"],
    ),
    "caught-in-between": (
        ["clearing a conveyor", "coupling a trailer", "greasing a mixer"],
        ["his hand was caught in the rollers", "was pinned against a wall", "his foot was crushed"],
    ),
    "cut": (
        ["ripping boards with a saw", "using a grinder", "stripping cable with a knife"],
        ["the blade cut his hand", "suffered a deep laceration", "a nail punctured his boot"],
    ),
    "trip": (
        ["walking to the cabin", "carrying boxes", "crossing a wet floor"],
        ["tripped over a cable", "slipped on mud", "tripped on loose debris"],
    ),
    "other": (
        ["digging in the heat", "wiring a live panel", "mixing solvent"],
        ["became ill from the heat", "received an electric shock", "inhaled the fumes"],
    ),
}


def simulated_narratives(rows: int = 900, seed: int = 0) -> Sample:
    draw, types = random.Random(seed), list(_STORIES)
    columns: dict[str, list[Any]] = {"case": [f"N{seed}-{row:05}" for row in range(rows)]}
    columns["accident_type"] = draw.choices(types, [7, 5, 3, 2, 2, 3], k=rows)
    columns["narrative"] = []
    for name in columns["accident_type"]:
        task = draw.choice(_STORIES[name if draw.random() < 0.7 else draw.choice(types)][0])
        event = draw.choice(_STORIES[name if draw.random() < 0.98 else draw.choice(types)][1])
        columns["narrative"].append(
            f"{draw.choice(_WORKERS)} was {task} {draw.choice(_PLACES)} and {event}."
        )
    data = {"target": "accident_type", "text": "narrative", "id": "case"}
    # These need no download.
    return Sample("simulated-type", columns, data, {"contenders": ["svm", "sgd"]})
