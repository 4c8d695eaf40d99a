"""The gate's check that a model knows plain cases. No model trains on these simulated notes."""

import csv
from pathlib import Path

import numpy as np

from siterisk.kinds.site_risk.levels import LEVELS, level_of
from siterisk.kinds.site_risk.reader import Reader

FILE = Path(__file__).with_name("checks.csv")
_LOW, _HIGH = 0, 2


def faults_of(reader: Reader) -> list[str]:
    rows = list(csv.DictReader(FILE.read_text("utf-8").splitlines()))
    notes, truth = reader.read([row["text"] for row in rows]), np.array([r["grade"] for r in rows])
    scores = [reader.calibration.score(reader.burden(notes, [row])) for row in range(len(rows))]
    levels = np.array([LEVELS.index(level_of(score)) for score in scores])
    is_quiet = (levels == _LOW) & ~notes.graded.is_doubtful
    checks = {
        "plainly grave notes do not make their week high": (truth == "red", levels < _HIGH, 0.1),
        "plainly grave notes leave their week low": (truth == "red", is_quiet, 0.02),
        "plainly lesser hazards make their week high": (truth == "amber", levels >= _HIGH, 0.25),
        "notes of praise count as hazards": (truth == "green", notes.graded.weights > 0, 0.4),
    }
    return [
        f"{len(wrong)} of {among.sum()} {what}, such as {rows[wrong[0]]['text']!r}."
        for what, (among, is_wrong, most) in checks.items()
        if len(wrong := np.flatnonzero(among & is_wrong)) > most * among.sum()
    ]
