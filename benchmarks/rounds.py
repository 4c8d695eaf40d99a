"""A real file, split by a seed into rows to start from, rounds of labels and test rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.common import (
    DATA,
    FACTORS,
    read_rows,
)
from benchmarks.loop import NAME, Loop
from siterisk.model import Model
from siterisk.store.decisions import Action
from siterisk.tables.writing import write_table

LINEAR = {"contenders": ["svm", "sgd"]}
REVIEWERS = ("first", "second", "third")


@dataclass(frozen=True)
class Source:
    file: str
    kind: str
    target: str
    start: int
    rounds: int
    each: int  # labels in a round
    levels: tuple = ()  # mildest first
    train: dict = field(default_factory=dict)
    most_tested: int = 2_500


SOURCES = {
    "factors": Source(
        FACTORS.name, "severity", "Degree of Injury", 600, 10, 100, ("Nonfatal", "Fatal")
    ),
    "mines": Source(
        "mine_injuries.csv",
        "severity",
        "severity",
        400,
        5,
        100,
        ("medical treatment", "restricted work", "days away", "permanent or fatal"),
    ),
    "narratives": Source(
        "severe_injuries.csv",
        "accident-type",
        "accident_type",
        300,
        6,
        100,
        ("other", "trip", "cut", "struck-by", "caught-in-between", "fall"),
        LINEAR,
        1_000,
    ),
    "notes": Source(
        "site_observations.csv",
        "site-risk",
        "grade",
        200,
        4,
        150,
        ("green", "amber", "red"),
        {"trials": 0},
        800,
    ),
    "falls": Source("fall_expert_cases.csv", "fall-risk", "", 0, 3, 5),
}
ENCODER = {"contenders": ["encoder"], "encoder": "sentence-transformers/all-MiniLM-L6-v2"}
SOURCES["networks"] = replace(
    SOURCES["narratives"], train=ENCODER | {"trials": 1}, start=350, rounds=2, each=150
)


class Trial:
    """One source under one seed."""

    def __init__(self, source: Source, seed: int, folder: Path) -> None:
        self.source, self.seed, self.folder = source, seed, folder
        self.random = np.random.default_rng(seed)
        rows = read_rows(DATA / source.file)
        dropped = ("fold", "id", "event_title", "nature")
        rows = [{key: cell for key, cell in row.items() if key not in dropped} for row in rows]
        if source.kind in ("accident-type", "site-risk"):  # or a test text could also be taught
            text = "narrative" if source.kind == "accident-type" else "text"
            rows = list({row[text].casefold().strip(): row for row in rows}.values())
        rows = [rows[at] for at in self.random.permutation(len(rows))]
        taught = source.start + source.rounds * source.each
        self.start, self.labelled = rows[: source.start], rows[source.start : taught]
        self.test = rows[taught:][-source.most_tested :]
        self.pool = rows[source.start : len(rows) - min(len(self.test), 1_000)]

    def truth(self, row: dict):
        if self.source.kind == "fall-risk":
            return {part: float(row[f"expert_{part}"]) for part in ("likelihood", "severity")}
        return row[self.source.target]

    def write(self, name: str, rows: list[dict]) -> Path | None:
        if not rows:
            return None
        write_table([{key: [row[key] for row in rows] for key in rows[0]}], self.folder / name)
        return self.folder / name

    def added(self, name: str, rows: list[dict]) -> Loop:
        """A model of those rows as a file. A first version that the gate rejects is forced."""
        source, file, attached = self.source, self.write(f"{name}.csv", rows), None
        data = {"target": source.target}
        if source.kind == "site-risk":
            accidents = self.write("accidents.csv", read_rows(DATA / "severe_injuries.csv")[:50])
            file, attached, data = accidents, {"notes": [file]}, {"text": "narrative"}
        elif source.kind == "fall-risk":
            data = {}
        elif source.kind == "severity":
            data["levels"] = list(source.levels)
        entry = {"kind": source.kind, "data": data, "train": source.train | {"seed": self.seed}}
        loop = Loop(self.folder / name, entry, file, attached)
        if loop.run().action is Action.REJECTED:
            loop.promotions.promote(1, "benchmark", None, force=True)
        return loop

    def scores(self, model: Model, rows: list[dict] | None = None) -> dict[str, float]:
        predictor, rows = model.predictor, rows or self.test
        table = predictor.table(rows)
        labels = [predictor.check_label(self.truth(row)) for row in rows]
        own = predictor.own_labels(table, labels)
        return {
            "loss": float(predictor.losses(table, labels).mean()),
            "accuracy": float(np.mean(list(map(predictor.agrees, labels, own)))),
        }

    def rounds(self) -> Iterator[list[dict]]:
        each = self.source.each
        return (self.labelled[at : at + each] for at in range(0, len(self.labelled), each))

    def follow(self, loop: Loop, rounds: Iterator[dict[str, list]]) -> dict:
        """Each round gives each reviewer's pairs of record and label."""
        losses, decisions, scored = [], [], {}
        for batches in rounds:
            for reviewer, pairs in batches.items():
                if pairs:
                    loop.label(*map(list, zip(*pairs, strict=True)), reviewer)
            decisions += loop.settle()
            if (number := loop.champion.number) not in scored:
                scored[number] = self.scores(loop.model())
            losses.append(scored[number])
        aside = defaultdict(int)
        for one in loop.stores.label_counts.by(NAME, "reviewer", "aside_reason"):
            aside[one["reviewer"]] += one["labels"] * bool(one["aside_reason"])
        return {
            "rounds": losses,
            "runs": len(decisions),
            "rejected": sum(one.action is Action.REJECTED for one in decisions),
            "aside": aside,
        }

    def by_three(self, habit: Callable | None, comes_first: bool) -> Iterator[dict[str, list]]:
        """The first reviewer has that habit. With none, their labels are left out."""
        rows = list(enumerate(self.labelled))
        if comes_first:
            rows.sort(key=lambda pair: pair[0] % 3 > 0)
        for start in range(0, len(rows), self.source.each):
            batches = defaultdict(list)
            for at, row in rows[start : start + self.source.each]:
                if at % 3 or habit:
                    label = self.truth(row) if at % 3 else habit(self, self.truth(row))
                    batches[REVIEWERS[at % 3]].append((row, label))
            yield batches


HABITS = {
    "flips": lambda trial, label: trial.source.levels[::-1][trial.source.levels.index(label)],
    "says the gravest": lambda trial, label: trial.source.levels[-1],
    "guesses": lambda trial, label: str(trial.random.choice(trial.source.levels)),
}
