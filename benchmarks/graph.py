"""The graph network beside PyG on explicit edges, and its log loss beside logistic regression's."""

import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.automl import PEERS, compare
from benchmarks.common import FACTORS, MINES, print_table
from benchmarks.folds import ours
from benchmarks.peers.explicit_edges import ExplicitEdges
from siterisk.kinds import model_settings
from siterisk.tables.writing import write_table
from training.contract import trainer_for
from training.data.preparation import prepare
from training.kinds.graph.fitting import Graph, fit_network, new_network, new_optimiser, step
from training.kinds.graph.tuning import PAPER

# Table 1 of the paper: its groups, and how many values each other column has.
GROUP_SIZES = [1709, 1265, 756, 620, 284, 220, 197, 163, 10]
VALUES = [4, 2, 5, 8, 8, 9, 8, 10, 21]
LINKS = {FACTORS: "Project Type", MINES: "SUBUNIT"}


def simulated_graph() -> Graph:
    random, rows = np.random.default_rng(0), sum(GROUP_SIZES)
    codes = {f"factor {at}": random.integers(count, size=rows) for at, count in enumerate(VALUES)}
    codes["project"] = random.permutation(np.repeat(np.arange(len(GROUP_SIZES)), GROUP_SIZES))
    harm = sum(random.normal(0, 0.5, 21)[column] for column in codes.values())
    harm += random.logistic(size=rows)
    columns = {name: [f"value {code}" for code in column] for name, column in codes.items()}
    columns["severity"] = np.where(harm > np.quantile(harm, 360 / rows), "high", "low").tolist()
    entry = {"kind": "severity-graph", "data": {"target": "severity", "link": ["project"]}}
    settings = model_settings(entry, "settings")
    with TemporaryDirectory() as folder:
        write_table([columns], Path(folder, "simulated.csv"))
        prepared = prepare(Path(folder, "simulated.csv"), settings, [])
    return Graph(trainer_for(settings).accidents(prepared.rows, prepared.data), np.arange(rows))


def epoch_seconds(graph: Graph, batch, repeats: int) -> float:
    network = new_network(graph, PAPER, seed=0)
    optimiser, times = new_optimiser(network, PAPER, len(graph.rows)), []
    for _ in range(repeats):
        started = time.perf_counter()
        step(network, optimiser, batch)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def speed() -> None:
    graph = simulated_graph()
    nodes = np.arange(len(graph.rows))
    batch = graph.batch(nodes, nodes >= 0, mean=False)
    edges = ExplicitEdges(torch.from_numpy(graph.groups[:, 0]), len(GROUP_SIZES), "sum")
    print(f"{edges.edge_index.shape[1] // 2:,} edges\n")
    rows = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        by_sums = epoch_seconds(graph, batch, 50)
        by_edges = epoch_seconds(graph, replace(batch, relations=[edges]), 5)
        fits = []
        for seed in range(3):
            started = time.perf_counter()
            epochs = fit_network(graph, nodes % 8 == seed, PAPER, seed).epochs
            fits.append(f"{time.perf_counter() - started:.1f} s ({epochs} epochs)")
        epoch_times = [f"{by_sums * 1e3:.1f}", f"{by_edges * 1e3:,.0f}"]
        rows.append([threads, *epoch_times, f"{by_edges / by_sums:.0f}", ", ".join(fits)])
    print_table(["Threads", "Group sums, ms", "Explicit edges, ms", "Ratio", "Three fits"], rows)


def quality() -> None:
    for file, link in LINKS.items():
        graph = ours("severity-graph", {"link": [link]})
        compare(file, {"severity-graph": graph, "logistic": PEERS["logistic"]})


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "quality"]:
        {"speed": speed, "quality": quality}[part]()
