"""How well site-risk finds grave notes in real text. Arguments: `tuning`, `test` or both.

site_note_labels.csv names rows of site_observations.csv, counted from 1 below the header. A model
labelled each distinct note twice, without seeing its inspector's grade. The part `shown` was read
by the model that wrote the simulated notes, `tuning` chose the settings, and `test` is two sites.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.sites import fit, interval, read_notes
from siterisk.runtime.arrays import wilson_interval
from training.kinds.site_risk.weeks import auc

LABELS = Path(__file__).with_name("site_note_labels.csv")


def share(chosen: pd.Series) -> str:
    low, high = wilson_interval(chosen.mean(), len(chosen), 1.96)
    return f"{chosen.mean():.1%} ({low:.1%} to {high:.1%})"


def ranking(scores: pd.Series, positive: pd.Series) -> str:
    scores, positive = scores.to_numpy(), positive.to_numpy()
    return interval(lambda at: auc(scores[at], positive[at]), len(scores))


def measures(model, notes: pd.DataFrame) -> dict[str, str]:
    found = model.assess(notes[["text"]])
    quiet = (found.risk_level == "low") & ~found.needs_review
    grave, lesser, safe = (notes.label == one for one in ("grave", "lesser", "safe"))
    high, named = found.risk_level == "high", grave & notes.energy.notna() & found.energy.notna()
    return {
        "AUC, grave against lesser": ranking(found.probability_red[~safe], grave[~safe]),
        "Grave notes `low` and unflagged": share(quiet[grave]),
        "Grave notes `high`": share(high[grave]),
        "Lesser notes `low` and unflagged": share(quiet[lesser]),
        "Lesser notes `high`": share(high[lesser]),
        "Safe notes `high`": share(high[safe]),
        "AUC, hazard against praise": ranking(-found.probability_green, ~safe),
        "The same, by the inspectors' colours": ranking(
            -found.probability_green, notes.grade != "green"
        ),
        "Energy as labelled, where both name one": share((found.energy == notes.energy)[named]),
    }


def levels_by_volume(model, notes: pd.DataFrame) -> None:
    """Weeks of notes drawn at random from the same sites, so that only their number differs."""
    rows, random = [], np.random.default_rng(0)
    for size in (10, 50, 200):
        drawn = [notes.text.sample(size, random_state=random) for _ in range(100)]
        weeks = pd.DataFrame({"text": pd.concat(drawn, ignore_index=True), "date": "2024-03-06"})
        levels = model.predict(weeks.assign(site=weeks.index // size)).risk_level
        names = ["low", "moderate", "high", "extremely high"]
        rows.append([size, *((levels == name).sum() for name in names)])
    print_table(["Notes in a week", *names], rows)


def main(part: str) -> None:
    notes, labels = read_notes(), pd.read_csv(LABELS)
    labels = labels[(labels["first"] == labels.second) & (labels.part == part)]
    labelled = notes.iloc[labels.row - 1].assign(
        label=labels["first"].to_numpy(), energy=labels.energy.to_numpy()
    )
    print(part, labelled.label.value_counts().to_dict(), "\n")
    # Grades come from other sites than those scored, or for `tuning` from its other notes.
    others = notes[~notes.text.isin(labelled.text)].drop(columns="topic")
    is_unseen = others.site.isin(labelled.site) == (part != "test")
    with TemporaryDirectory() as folder:
        plain = fit(Path(folder, "a"), others[is_unseen].drop(columns="grade"), trials=0)
        graded = fit(Path(folder, "b"), others[is_unseen], plain.predictor.bundle, trials=0)
        columns = [measures(model, labelled) for model in (plain, graded)]
        print_table(
            ["Measure", "No grades", "With the firm's grades"],
            [[name, *(one[name] for one in columns)] for name in columns[0]],
        )
        levels_by_volume(plain, labelled)
        own = notes[notes.site.isin(labelled.site)]
        weeks = plain.predict(own[["site", "date", "text"]])
        print(pd.crosstab(weeks.site, weeks.risk_level), "\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["tuning"]:
        main(name)
