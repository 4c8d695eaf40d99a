"""Fits and scores on the data's five given folds, each fit in a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import ROOT, TARGETS


def fold_files(file: Path) -> Iterator[tuple[Path, Path]]:
    table = pd.read_csv(file, dtype=str, keep_default_na=False)
    for fold in sorted(set(table.fold)):
        with TemporaryDirectory() as folder:
            train, test = Path(folder, "train.csv"), Path(folder, "test.csv")
            table[table.fold != fold].drop(columns="fold").to_csv(train, index=False)
            table[table.fold == fold].drop(columns="fold").to_csv(test, index=False)
            yield train, test


def measure(command: list[str], file: Path, train: Path, test: Path) -> dict[str, float]:
    """The command gets the two files, the target and a path for its time and probabilities."""
    output, target = test.with_name("result.json"), TARGETS[file]
    done = subprocess.run([*command, train, test, target, output], cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    result, truth = json.loads(output.read_text()), pd.read_csv(test)[target]
    probabilities = pd.DataFrame(result["probabilities"])
    of_truth = probabilities.to_numpy()[
        np.arange(len(truth)), probabilities.columns.get_indexer(truth)
    ]
    return {
        "log_loss": float(-np.log(of_truth.clip(1e-15)).mean()),
        "accuracy": float((probabilities.idxmax(axis=1) == truth).mean()),
        "seconds": result["seconds"],
    }


def ours(kind: str, data: dict | None = None, train: dict | None = None) -> list[str]:
    entry = {"kind": kind, "data": data or {}, "train": train or {}}
    return [sys.executable, "-m", "benchmarks.folds", json.dumps(entry)]


def _fit_ours(entry: str, train: str, test: str, target: str, output: str) -> None:
    """Times what DVC's two stages do, from the file to a bundle with its scores and report."""
    import siterisk
    from siterisk.kinds import model_settings
    from training.bundling import train_bundle
    from training.data.preparation import prepare

    resolve_name("sklearn.ensemble")  # the peers' clocks also start with it loaded
    given = json.loads(entry)
    given["data"]["target"] = target
    settings, folder = model_settings(given, "settings"), Path(train).parent
    started = time.perf_counter()
    prepared = prepare(Path(train), settings, [])
    setup = prepared.setup(folder / "bundle", folder / "study")
    train_bundle("injury", settings, prepared, setup, folder / "report")
    seconds = time.perf_counter() - started
    answers = siterisk.load(setup.bundle).predict(
        pd.read_csv(test, dtype=str, keep_default_na=False)
    )
    probabilities = answers.filter(like="probability_")
    probabilities.columns = probabilities.columns.str.removeprefix("probability_")
    result = {"seconds": seconds, "probabilities": probabilities.to_dict("list")}
    Path(output).write_text(json.dumps(result))


if __name__ == "__main__":
    _fit_ours(*sys.argv[1:])
