"""The severity kind beside AutoGluon, FLAML and the paper's grid, on the same folds and cores."""

import argparse
import sys
from itertools import islice

import numpy as np

from benchmarks.common import ROOT, TARGETS, print_table
from benchmarks.folds import fold_files, measure, ours

_PEER = [str(ROOT / ".venv-peers/bin/python"), "benchmarks/peers/fit_peer.py"]
PEERS = {
    "siterisk": ours("severity"),
    "autogluon-default": [*_PEER, "autogluon-default"],
    "siterisk-larger": ours("severity", {"holdout": 0.05}, {"trials": 50, "folds": 6}),
    "flaml": [*_PEER, "flaml"],
    "autogluon-best": [*_PEER, "autogluon-best"],
    "autokeras": [*_PEER, "autokeras"],
    "paper-grid": [sys.executable, "benchmarks/peers/fit_classic.py", "paper-grid"],
    "logistic": [sys.executable, "benchmarks/peers/fit_classic.py", "logistic"],
}


def compare(file, systems: dict[str, list[str]], folds: int = 5) -> None:
    """Each system's means, and its log loss less the first's with that difference's error."""
    results: dict[str, list[dict[str, float]]] = {name: [] for name in systems}
    for train, test in islice(fold_files(file), folds):
        for name, command in systems.items():
            results[name].append(measure(command, file, train, test))
            print(file.name, name, results[name][-1], file=sys.stderr, flush=True)
    rows, first = [], None
    for name, own in results.items():
        losses, accuracy, seconds = (np.array([fold[key] for fold in own]) for key in own[0])
        first = losses if first is None else first
        error = (losses - first).std(ddof=1) / folds**0.5 if folds > 1 else 0
        gap = f"{(losses - first).mean():+.4f} ± {error:.4f}" if error else ""
        rows.append(
            [name, f"{losses.mean():.4f}", gap, f"{accuracy.mean():.3f}", f"{seconds.mean():.1f}"]
        )
    print_table([file.name, "Log loss", "Less the first", "Accuracy", "Fit seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", default=list(PEERS))
    parser.add_argument("--folds", type=int, default=5)
    given = parser.parse_args()
    for file in TARGETS:
        compare(file, {name: PEERS[name] for name in given.systems}, given.folds)
