"""The accident-type kind over the given folds, beside TF-IDF with a linear SVM.

Arguments: the experiments to run, each as NAME or NAME:FOLDS, such as `extra:01`.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import siterisk
from benchmarks.common import DATA, print_table
from siterisk.kinds import model_settings
from siterisk.kinds.accident_type.members import open_scorer, score_records
from siterisk.kinds.accident_type.precursors import OutcomeCutter, shipped_cues
from training.bundling import train_bundle
from training.data.preparation import prepare
from training.kinds.accident_type.precursor_words import share_with_outcome_words

SEVERE, OTHERS = DATA / "severe_injuries.csv", DATA / "severe_injuries_other_industries.csv"
EXPERIMENTS = {
    "severe": SEVERE,
    "eleven": DATA / "narratives_11_types.csv",
    "extra": SEVERE,
    "precursors": SEVERE,
}
ROLES = {"target": "accident_type", "text": "narrative", "id": "id"}
ONE_TRIAL = {"trials": 1, "seconds": 3_600}


def balanced_and_cut(table: pd.DataFrame) -> pd.DataFrame:
    """As in the paper: as many of each type as of the rarest, each with text before its outcome."""
    cutter = OutcomeCutter(shipped_cues())
    cut = table.narrative.map(lambda text: cutter.cut(" ".join(text.split())))
    shares = [share_with_outcome_words(list(texts)) for texts in (table.narrative, cut)]
    print("With an outcome word: {:.1%} before the cut, {:.1%} after.".format(*shares))
    print(f"Nothing is left of {(cut == '').mean():.1%}.")
    table = table.assign(narrative=cut)[cut != ""]
    return table.groupby("accident_type").sample(
        table.accident_type.value_counts().min(), random_state=0
    )


def fit_ours(train: pd.DataFrame, experiment: str, folder: Path, settings: dict = ONE_TRIAL):
    data = ROLES | {"precursors": experiment == "precursors"}
    checked = model_settings({"kind": "accident-type", "data": data, "train": settings}, "settings")
    train.to_csv(folder / "train.csv", index=False)
    prepared = prepare(
        folder / "train.csv", checked, [], {"extra": [OTHERS]} if experiment == "extra" else {}
    )
    train_bundle(
        "types",
        checked,
        prepared,
        prepared.setup(folder / "bundle", folder / "study"),
        folder / "report",
    )
    return siterisk.load(folder / "bundle")


def answers_of(train: pd.DataFrame, test: pd.DataFrame, experiment: str) -> pd.DataFrame:
    """A column for each system. The members' answers are their own, before calibration."""
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        model = fit_ours(train, experiment, Path(folder))
        seconds, predictor = time.perf_counter() - started, model.predictor
        served = model.predict(test)
        answers = {"truth": test.accident_type, "review": served.needs_review, "seconds": seconds}
        answers["served"], reading = served.prediction, predictor.reading
        records = reading.passages(
            [reading.narrative(text) for text in test.narrative], [""] * len(test)
        )
        for member in predictor.recipe.members:
            scores = score_records(open_scorer(predictor.bundle.folder, member.contender), records)
            answers[member.contender] = np.array(predictor.outcomes.levels)[scores.argmax(axis=1)]
        print(
            json.loads(Path(folder, "report/training.json").read_text())["leaderboard"],
            file=sys.stderr,
        )
    if experiment == "extra":
        train = pd.concat([train, pd.read_csv(OTHERS)])
    svm = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC(class_weight="balanced")
    )
    answers["plain SVM"] = svm.fit(train.narrative, train.accident_type).predict(test.narrative)
    return pd.DataFrame(answers)


def report(title: str, found: pd.DataFrame) -> None:
    rows = []
    for name in found.columns[3:]:
        own = found.dropna(subset=name)
        scores = [(own[name] == own.truth).mean()]
        scores += [f1_score(own.truth, own[name], average=mean) for mean in ("macro", "weighted")]
        rows.append([name, len(own), *(f"{score:.4f}" for score in scores)])
    print_table([title, "Rows", "Accuracy", "Macro F1", "Weighted F1"], rows)
    sure = found[~found.review]
    right = (sure.served == sure.truth).mean()
    print(
        f"Without review: {len(sure) / len(found):.1%}, of which {right:.1%} "
        f"are right. A fit took {found.seconds.mean():.0f} s.\n",
        flush=True,
    )


def main(arguments: list[str]) -> None:
    for argument in arguments:
        experiment, _, folds = argument.partition(":")
        table, parts = pd.read_csv(EXPERIMENTS[experiment]), []
        if experiment == "precursors":
            table = balanced_and_cut(table)
        for fold in map(int, folds or "01234"):
            parts.append(
                answers_of(table[table.fold != fold], table[table.fold == fold], experiment)
            )
            report(f"{experiment}, to fold {fold}", pd.concat(parts))


if __name__ == "__main__":
    main(sys.argv[1:] or list(EXPERIMENTS))
