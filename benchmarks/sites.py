"""The site-risk kind, leaving one site out. Arguments: `quality` or `index`."""

import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
import pandas as pd

import siterisk
from benchmarks import site_rivals as rivals
from benchmarks.common import DATA, print_table
from siterisk.kinds import model_settings
from siterisk.kinds.site_risk.notes import plain
from training.bundling import train_bundle
from training.data.preparation import prepare
from training.kinds.site_risk.search.indexing import build_index, recall
from training.kinds.site_risk.weeks import auc, average_precision, with_interval

ACCIDENTS, NOTES = DATA / "severe_injuries.csv", DATA / "site_observations.csv"
TOPICS = {
    "fall": ["Working At Height", "Scaffolding", "Ladders", "WAH Equipment"],
    "trip": ["House Keeping", "Lead Management"],
    "struck-by": ["Lifting / Slinging", "Plant & People Interface"],
}


def read_notes() -> pd.DataFrame:
    notes = pd.read_csv(NOTES, dtype=str, keep_default_na=False)
    days = pd.to_datetime(notes.date, dayfirst=True)
    return notes.assign(
        date=days.astype(str), window_start=days.dt.to_period("W").dt.start_time.astype(str)
    )


def fit(folder: Path, notes: pd.DataFrame, parent=None, trials: int = 1):
    data = {"text": "narrative", "target": "accident_type"}
    settings = model_settings(
        {"kind": "site-risk", "data": data, "train": {"trials": trials}}, "settings"
    )
    folder.mkdir()
    notes.to_csv(folder / "notes.csv", index=False)
    prepared = prepare(ACCIDENTS, settings, [], {"notes": [folder / "notes.csv"]})
    setup = prepared.setup(folder / "bundle", folder / "study", parent)
    train_bundle("sites", settings, prepared, setup, folder / "report")
    return siterisk.load(setup.bundle)


def answers_for(site: str, notes: pd.DataFrame, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The site's notes and windows, by models that never saw it. Both share one encoder."""
    own, others = notes[notes.site == site].copy(), notes[notes.site != site]
    ungraded = fit(folder / f"{site}-ungraded", others[["site", "date", "text"]])
    graded = fit(folder / f"{site}-graded", others.drop(columns="topic"), ungraded.predictor.bundle)
    windows = own.groupby(["site", "window_start"]).agg(
        text=("text", " ".join),
        texts=("text", plain),
        count=("text", "size"),
        red=("grade", lambda one: "red" in set(one)),
    )
    inputs = own[["site", "date", "text"]]
    noisy = inputs.assign(text=rivals.with_noise(own.text))
    for name, (model, records) in {
        "no grades": (ungraded, inputs),
        "grades": (graded, inputs),
        "noise": (graded, noisy),
    }.items():
        answers = model.predict(records).set_index(["site", "window_start"])
        windows[name], windows[f"{name} level"] = answers.risk_score, answers.risk_level
    for name, model in {"no grades": ungraded, "grades": graded}.items():
        answers = model.match(own[["text"]])
        own[f"hazard, {name}"] = 1 - answers.probability_green
        own[f"red, {name}"] = answers.probability_red / (
            answers.probability_red + answers.probability_amber
        )
    own["type"] = [
        Counter(one["type"] for one in found).most_common(1)[0][0] for found in answers.matches
    ]
    own["nearest"] = [max(one["similarity"] for one in found) for found in answers.matches]
    predictor = graded.predictor
    windows["nearest"] = [
        max(one.similarity for one in found)
        for found in predictor.library.paper_matches(list(windows.texts))
    ]
    windows["paper"] = list(
        map(predictor.calibration.paper_score, windows.nearest, windows["count"])
    )
    return own, windows.reset_index()


def interval(measure, count: int) -> str:
    return "{value:.3f} ({low:.3f} to {high:.3f})".format(**with_interval(measure, count))


def note_table(notes: pd.DataFrame) -> None:
    rows, hazards = [], notes[notes.grade != "green"]
    for name in ("no grades", "grades"):
        for title, table, column, positive in [
            ("Hazard against praise", notes, f"hazard, {name}", notes.grade != "green"),
            ("Red above amber", hazards, f"red, {name}", hazards.grade == "red"),
        ]:
            scores, truth, sites = (
                table[column].to_numpy(),
                positive.to_numpy(),
                table.site.to_numpy(),
            )
            cells = [
                interval(
                    lambda at, s=scores, t=truth, g=groups: auc(s[at], t[at], g[at]), len(table)
                )
                for groups in (np.zeros(len(table)), sites.astype(int))
            ]
            rows.append([f"{title}, {name}", *cells])
    print_table(["Notes", "AUC, pooled", "AUC within sites"], rows)
    fits = [(name, notes.type[notes.topic.isin(topics)] == name) for name, topics in TOPICS.items()]
    print_table(
        ["Topic", "Notes", "Commonest type fits"],
        [[name, len(fit), f"{fit.mean():.1%}"] for name, fit in fits],
    )


def window_table(notes: pd.DataFrame, windows: pd.DataFrame) -> None:
    accidents, texts = list(pd.read_csv(ACCIDENTS).narrative), list(windows.text)
    keys = [notes.site, notes.window_start]
    by_window = pd.MultiIndex.from_frame(windows[["site", "window_start"]])
    single_tfidf = pd.Series(rivals.nearest_by_tfidf(list(notes.text), accidents), notes.index)
    tfidf, cls = rivals.nearest_by_tfidf(texts, accidents), rivals.nearest_by_cls(texts, accidents)
    methods = {
        "siterisk, with grades": windows.grades,
        "The same, with 10% noise": windows.noise,
        "siterisk, no grades": windows["no grades"],
        "Counting the notes": windows["count"],
        "The paper's score": windows.paper,
        "Its similarity alone": windows.nearest,
        "TF-IDF": tfidf,
        "TextRank": rivals.nearest_by_textrank(texts, accidents),
        "BERT [CLS]": cls,
        "SVM on TF-IDF": rivals.svm_scores(windows),
        "Ablation: TF-IDF, single notes": single_tfidf.groupby(keys).max()[by_window],
        "Ablation: encoder, single notes": notes.nearest.groupby(keys).max()[by_window],
        "Ablation: TF-IDF and [CLS]": tfidf + cls,
    }
    red, sites, counts = (
        windows.red.to_numpy(),
        windows.site.astype(int).to_numpy(),
        windows["count"].to_numpy(),
    )
    rows = []
    for name, method in methods.items():
        scores = np.asarray(method, float)
        measures = [
            lambda at, s=scores: auc(s[at], red[at], sites[at]),
            lambda at, s=scores: (
                auc(s[at], red[at], sites[at]) - auc(counts[at], red[at], sites[at])
            ),
            lambda at, s=scores: auc(s[at], red[at]),
        ]
        rows.append(
            [
                name,
                *(interval(one, len(red)) for one in measures),
                f"{average_precision(scores, red):.3f}",
            ]
        )
    print(f"{red.sum()} of {len(red)} weeks hold a red note.\n")
    print_table(["Weeks", "AUC within sites", "Lead over counting", "AUC, pooled", "MAP"], rows)
    print(pd.crosstab(windows["grades level"], windows.red), "\n")


def quality() -> None:
    notes = read_notes()
    with TemporaryDirectory() as folder:
        parts = [answers_for(site, notes, Path(folder)) for site in sorted(set(notes.site))]
    notes, windows = (pd.concat(part) for part in zip(*parts, strict=True))
    note_table(notes)
    window_table(notes, windows)


def index(count: int = 1_000_000) -> None:
    """Simulated accidents: each real one's vector, moved part of the way to two others."""
    notes, random = read_notes(), np.random.default_rng(0)
    reports = [
        pd.read_csv(file).narrative
        for file in (ACCIDENTS, DATA / "severe_injuries_other_industries.csv")
    ]
    with TemporaryDirectory() as folder:
        encoder = fit(Path(folder, "a"), notes).predictor.library.encoder
    real, queries = (
        encoder.embed(plain(pd.concat(reports))),
        encoder.embed(plain(notes.text.sample(600, random_state=0))),
    )
    vectors = real[random.integers(len(real), size=count)]
    for share in (0.5, 0.3):
        vectors += share * real[random.integers(len(real), size=count)]
    faiss.normalize_L2(vectors)
    built, description = build_index(vectors, queries[:300])
    unseen = queries[300:]
    exact = faiss.knn(unseen, vectors, 10, faiss.METRIC_INNER_PRODUCT)[0]
    started = time.perf_counter()
    for query in unseen:
        built.search(query[None], 30)
    milliseconds = (time.perf_counter() - started) / len(unseen) * 1e3
    print(
        description,
        f"Other notes: {milliseconds:.1f} ms, recall {recall(built, vectors, unseen, exact):.3f}",
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["quality", "index"]:
        {"quality": quality, "index": index}[part]()
