"""What each kind is timed on. The larger inputs are ones that no setting was chosen on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import DATA, FACTORS, TARGETS
from training.kinds.severity.sample import simulated_accidents


@dataclass
class Workload:
    kind: str
    title: str
    train: pd.DataFrame
    test: pd.DataFrame  # the batch. Its first rows are also explained, and labelled
    roles: dict[str, str]  # options of `siterisk add`
    peers: list[str]
    labels: list[Any]
    settings: dict[str, Any] = field(default_factory=dict)
    notes: pd.DataFrame | None = None
    explained: int = 5


def _read(name) -> pd.DataFrame:
    return pd.read_csv(DATA / name, dtype=str, keep_default_na=False)


def _simulated(rows: int, seed: int) -> pd.DataFrame:
    table, random = (
        pd.DataFrame(simulated_accidents(rows, seed).columns),
        np.random.default_rng(seed),
    )
    for size in (12, 60):
        table[f"code_{size}"] = [f"type {code}" for code in random.zipf(1.3, rows) % size]
    table["project"] = [f"project {code}" for code in random.integers(300, size=rows)]
    return table.drop(columns="case").astype(str)


def _accidents(kind: str, size: str, peers: list[str], linked: bool) -> Workload:
    if size == "large":
        title, target, link = "Simulated accidents", "severity", "project"
        train, test = _simulated(31_000, seed=11), _simulated(7_700, seed=12)
    else:
        title, target, link = "OSHA's factors", TARGETS[FACTORS], "Project Type"
        table = _read(FACTORS)
        train, test = (
            table[(table.fold == "0") == held].drop(columns="fold") for held in (False, True)
        )
    roles = {"target": target} | ({"link": link} if linked else {})
    return Workload(kind, title, train, test, roles, peers, list(test[target][:20]))


def severity(size: str) -> Workload:
    peers = ["autogluon"] if size == "quick" else ["autogluon", "flaml"]
    return _accidents("severity", size, peers, linked=False)


def graph(size: str) -> Workload:
    return _accidents("severity-graph", size, ["pyg"], linked=True)


def narratives(size: str) -> Workload:
    """The blend of every contender, which is the slowest that a default training can serve."""
    large, columns = size == "large", ["narrative", "accident_type"]
    name = "severe_injuries_other_industries.csv" if large else "severe_injuries.csv"
    table = _read(name)[columns].sample(frac=1, random_state=0)
    held = {"quick": 30, "usual": 100, "large": 1_000}[size]
    train, test = table[held:][: 300 if size == "quick" else None], table[:held]
    settings = {"trials": 1, "seconds": 15 if size == "quick" else 120, "serve": "blend"}
    if size == "quick":
        settings["serve"] = "language-model"
    roles = {"text": "narrative", "target": "accident_type"}
    title = "Other industries' narratives" if large else "Construction's narratives"
    labels = list(test.accident_type[:20])
    return Workload(
        "accident-type", title, train, test, roles, ["peft"], labels, settings, explained=1
    )


def sites(size: str) -> Workload:
    large, notes = size == "large", _read("site_observations.csv").drop(columns="topic")
    notes["date"] = pd.to_datetime(notes.date, dayfirst=True).astype(str)
    name = "severe_injuries_other_industries.csv" if large else "severe_injuries.csv"
    accidents = _read(name)[["narrative", "accident_type"]][: 500 if size == "quick" else None]
    # No note of the batch's sites is trained on.
    held = notes.site != notes.site.value_counts().index[-2]
    test = notes[held].sample(frac=1, random_state=0)[: None if large else 440]
    roles = {"text": "narrative", "target": "accident_type"}
    title = "Real notes, and other industries' accidents" if large else "Real notes and accidents"
    labels = [{"grade": grade} for grade in test.grade[:20]]
    settings = {"trials": 0} if size == "quick" else {}
    peers = ["sentence-transformers"]
    return Workload(
        "site-risk", title, accidents, test, roles, peers, labels, settings, notes[~held]
    )


def falls(size: str) -> Workload:
    """Simulated scenarios: each lies between two published cases, and so do its ratings."""
    cases, random = (
        pd.read_csv(DATA / "fall_expert_cases.csv").iloc[:, 1:23],
        np.random.default_rng(0),
    )

    def between(rows: int) -> pd.DataFrame:
        (a, b), share = (
            cases.to_numpy()[random.integers(20, size=(2, rows))],
            random.random((rows, 1)),
        )
        return pd.DataFrame(share * a + (1 - share) * b, columns=cases.columns).round(3)

    large = size == "large"
    train, test = (between(200), between(10_000)) if large else (cases, between(1_000))
    labels = [
        {"likelihood": row.expert_likelihood, "severity": row.expert_severity}
        for row in test[:20].itertuples()
    ]
    title = "Simulated ratings" if large else "The published cases"
    return Workload("fall-risk", title, train, test, {}, ["ridge"], labels)


WORKLOADS = {
    "severity": severity,
    "severity-graph": graph,
    "accident-type": narratives,
    "site-risk": sites,
    "fall-risk": falls,
}
