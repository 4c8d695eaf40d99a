"""The simulated, model-labelled notes that the base grader learns from."""

import csv
import random
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from siterisk.kinds.site_risk.grader.energies import ENERGIES
from siterisk.tables.cells import category_key
from siterisk.tables.identity import digest

FILES = sorted(Path(__file__).with_name("simulated").glob("*.csv"))
OTHER_LANGUAGES = ("spanish", "chinese", "korean")
_SAMPLED = 200
_JOINED_SHARE, _SHORT_CHARACTERS = 0.1, 90
_GRAVE = {"green": 0, "amber": 0, "unsure": 0.5, "red": 1}


@dataclass(frozen=True)
class SimulatedNote:
    text: str
    grade: str
    energy: str  # on a green or amber note, it says that the control is in place
    source: str

    @property
    def is_english(self) -> bool:
        return not self.source.startswith(OTHER_LANGUAGES)

    @property
    def targets(self) -> list[float]:
        """For each of `QUESTIONS`. NaN where the note does not answer it."""
        grave = _GRAVE[self.grade]
        energies = [self.energy == one if self.energy else float("nan") for one in ENERGIES]
        return [grave, self.grade != "green", bool(self.energy) and not grave, *energies]


@cache
def simulated_notes() -> list[SimulatedNote]:
    """In an order that mixes the files."""
    notes = [
        SimulatedNote(category_key(row["text"]), row["grade"], row["energy"], path.stem)
        for path in FILES
        for row in csv.DictReader(path.read_text("utf-8").splitlines())
    ]
    return sorted(notes, key=lambda note: digest(note.text))


def sample_of_notes(english_only: bool) -> list[SimulatedNote]:
    """They stand in for a firm's notes in the search for accidents."""
    return [note for note in simulated_notes() if note.is_english or not english_only][:_SAMPLED]


def joined(notes: list[SimulatedNote]) -> list[SimulatedNote]:
    """Notes of several findings, each as grave as its gravest: milder ones must not dilute it."""
    draw, order = random.Random(0), list(_GRAVE)
    short = [note for note in notes if len(note.text) < _SHORT_CHARACTERS]
    mild, found = [note for note in short if not _GRAVE[note.grade]], []
    for _ in range(int(_JOINED_SHARE * len(notes))):
        parts = [draw.choice(short), *draw.choices(mild, k=draw.choice([1, 1, 2, 3]))]
        draw.shuffle(parts)
        text = draw.choice([". ", ", ", " "]).join(one.text.rstrip(".") for one in parts)
        gravest = max(parts, key=lambda one: (order.index(one.grade), one.energy))
        found.append(replace(gravest, text=text))
    return found
