"""Whether the loop learns: labels in rounds, beside the same rows given through `add`.

Each seed shuffles a file into the rows to start from, those sent as labels, and test rows that no
model meets. `python -m benchmarks.learning --help` lists the parts.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import siterisk
from benchmarks.common import (
    new_workspace,
    print_table,
    run,
    server,
    wait_for,
)
from benchmarks.learning_tables import bad_rows, gate_rows, queue_rows, service_rows, true_rows
from benchmarks.loop import NAME
from benchmarks.rounds import HABITS, SOURCES, Source, Trial
from serving.models import ServedModels
from serving.monitoring.answer_log import AnswerLog
from siterisk.model import Model
from siterisk.store.decisions import Action
from siterisk.store.labels.rulings import Cause, Ruling
from training.reporting.scores import calibration_bins

FEWER_CONTENDERS = {
    "severity": {"contenders": ["logistic", "lightgbm", "naive-bayes"], "trials": 9},
    "accident-type": {"contenders": ["svm"]},
}


def true_labels(trial: Trial) -> dict:
    loop = trial.added("start", trial.start)
    start = trial.scores(loop.model())
    found = trial.follow(loop, trial.by_three(lambda _, label: label, comes_first=False))
    added = trial.added("add", trial.start + trial.labelled)
    return found | {"start": start, "add": trial.scores(added.model())}


def bad_labels(trial: Trial) -> dict:
    first = trial.added("start", trial.start)
    found = {"start": trial.scores(first.model())}
    found["alone"] = trial.follow(first.fork(trial.folder / "alone"), trial.by_three(None, False))
    for name, habit in HABITS.items():
        for comes_first in (False, True):
            title = name + ", first" * comes_first
            loop = first.fork(trial.folder / title)
            found[title] = trial.follow(loop, trial.by_three(habit, comes_first))
    return found


def past_screening(trial: Trial) -> dict:
    """The gate alone: each habit's labels are released, so that they reach training."""
    first, found = trial.added("start", trial.start), []
    start = trial.scores(first.model())["loss"]
    for name, habit in HABITS.items():
        for count in (50, 200):
            loop, rows = first.fork(trial.folder / f"{name} {count}"), trial.labelled[:count]
            loop.label(rows, [habit(trial, trial.truth(row)) for row in rows])
            ids = loop.stores.labels.ids(NAME, reviewer="a")
            loop.stores.rulings.set_aside(Ruling(NAME, "set-aside", ""), ids, Cause.PERSON)
            loop.stores.rulings.release(Ruling(NAME, "release", ""), ids)
            is_stopped = loop.run().action is Action.REJECTED
            found.append([trial.scores(loop.model(2))["loss"] / start - 1, is_stopped])
    return {"versions": found}


def by_the_queue(trial: Trial) -> dict:
    """The pool is asked about once. Each round labels what the queue then puts first."""
    first = trial.added("start", trial.start)
    trial.test = trial.test[-1_000:]
    loops = {name: first.fork(trial.folder / name) for name in ("random", "queue")}
    loop, models = loops["queue"], ServedModels()
    models.registry_is_up = True
    answer_log, model = AnswerLog(loop.stores, models, trial.seed), loop.model()
    table = model.predictor.table(trial.pool)
    answers = [
        {"id": str(at)} | one for at, one in enumerate(model.predictor.answer("predict", table))
    ]
    answer_log.note(model, table, answers)
    answer_log.flush()

    def from_queue() -> Iterator[dict[str, list]]:
        for _ in range(trial.source.rounds):
            answer_log.answer_again(loop.model())
            items = loop.stores.served.waiting(NAME, trial.source.each)
            ids = [one["answer"]["id"] for one in items]
            labels = [trial.truth(trial.pool[int(at)]) for at in ids]
            loop.label([one["record"] for one in items], labels, prediction_id=ids)
            yield {}

    at_random = ({"a": [(row, trial.truth(row)) for row in rows]} for rows in trial.rounds())
    found = {
        "random": trial.follow(loops["random"], at_random),
        "queue": trial.follow(loop, from_queue()),
    }
    if trial.source.kind == "severity":
        for name, own in loops.items():
            found[name]["calibration"] = calibration_error(trial, own.model())
    return found


def calibration_error(trial: Trial, model: Model) -> float:
    """The mean gap between predicted and observed, over ten equal groups of probabilities."""
    predictor = model.predictor
    truth = predictor.truth([trial.truth(row) for row in trial.test])
    bins = calibration_bins(predictor.probabilities(predictor.table(trial.test)), truth)
    return float(np.mean([abs(one["predicted"] - one["observed"]) for one in bins]))


def through_the_service(trial: Trial) -> dict:
    """With the installed command, DVC, MLflow and the worker."""
    source, seconds, outcomes = trial.source, [], []
    options = ("--kind", source.kind, "--target", source.target)
    homes = {}
    for name, rows in {"start": trial.start, "add": trial.start + trial.labelled}.items():
        homes[name] = new_workspace(trial.folder / name, trial.write(f"{name}.csv", rows), *options)
        run("siterisk", "train", cwd=homes[name])
    found = {name: trial.scores(siterisk.load(NAME, home)) for name, home in homes.items()}
    with (
        server("siterisk", "serve", cwd=homes["start"]) as (url, _),
        siterisk.Client(url) as client,
    ):
        for rows in trial.rounds():
            started = time.perf_counter()
            run_id = client.feedback(NAME, rows, list(map(trial.truth, rows)))["retraining"]

            def outcome(run_id=run_id) -> str | None:
                time.sleep(0.2)  # asking more often takes the run's core
                own = next(one for one in client.retraining() if one["id"] == run_id)
                is_live = (
                    own["outcome"] != "promoted" or client.models()[0]["version"] == own["version"]
                )
                return is_live and (own["outcome"] or own["error"])

            outcomes.append(wait_for(outcome))
            seconds.append(round(time.perf_counter() - started, 1))
    served = trial.scores(siterisk.load(NAME, homes["start"]))
    return found | {"served": served, "outcomes": outcomes, "seconds": seconds}


# Each part's measure, its usual sources, its table's rows, and their header.
PARTS = {
    "true": (
        true_labels,
        ["factors", "mines", "narratives", "notes", "falls"],
        true_rows,
        [
            "Loss at the start",
            "After the labels",
            "Through add",
            "Share of the gain",
            "Runs rejected",
            "Set aside",
        ],
    ),
    "bad": (
        bad_labels,
        ["factors", "mines", "narratives"],
        bad_rows,
        [
            "One reviewer in three",
            "Share of the gain",
            "Worst round",
            "Theirs set aside",
            "The others'",
        ],
    ),
    "gate": (
        past_screening,
        ["factors"],
        gate_rows,
        ["Stopped, of those under 1% worse", "1% to 5%", "5% to 10%", "Over 10%"],
    ),
    "queue": (
        by_the_queue,
        ["narratives", "factors"],
        queue_rows,
        ["Chosen by", "Accuracy after each round", "Last loss", "Calibration error"],
    ),
    "service": (
        through_the_service,
        ["factors"],
        service_rows,
        ["Loss at the start", "After the labels", "Through add", "Outcomes", "Seconds to live"],
    ),
}


def measured(part: str, source: Source, seed: int) -> dict:
    with TemporaryDirectory() as folder:
        found = PARTS[part][0](Trial(source, seed, Path(folder)))
    print(json.dumps([part, source.file, seed, found]), file=sys.stderr)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--sources", nargs="+", choices=list(SOURCES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    given = parser.parse_args()
    for part in given.parts:
        _, sources, rows_of, header = PARTS[part]
        rows = []
        for name in given.sources or sources:
            count = 1 if part == "service" or name == "networks" else given.seeds
            seeds = range(given.first_seed, given.first_seed + count)
            source = SOURCES[name]
            if part in ("bad", "gate", "queue"):  # they take many runs for each seed
                source = replace(source, train=FEWER_CONTENDERS.get(source.kind, source.train))
            with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as processes:
                tasks = [processes.submit(measured, part, source, seed) for seed in seeds]
                rows += rows_of(name, [task.result() for task in tasks])
        print_table(["Source", *header], rows)


if __name__ == "__main__":
    main()
