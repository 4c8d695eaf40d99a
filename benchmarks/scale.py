"""A million simulated accidents through the command line: time and peak memory."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import print_table, run
from siterisk.tables.writing import write_table
from training.kinds.severity.sample import simulated_accidents

ROWS = 1_000_000
OPTIONS = {"severity": [], "severity-graph": ["--link", "project_type"]}


def write_accidents(file: Path) -> None:
    columns, random = simulated_accidents(ROWS).columns, np.random.default_rng(1)
    for size in (5, 12, 30, 60, 200):
        columns[f"code_{size}"] = [f"type {code}" for code in random.zipf(1.3, ROWS) % size]
    columns["day"] = (np.datetime64("2015-01-01") + random.integers(3_000, size=ROWS)).tolist()
    write_table([columns], file)


def main(kinds: list[str]) -> None:
    rows = []
    with TemporaryDirectory() as temporary:
        file = Path(temporary, "accidents.csv")
        write_accidents(file)
        for kind in kinds:
            folder = Path(temporary, kind)
            run("siterisk", "init", folder)
            roles = ["--kind", kind, "--target", "severity", "--id", "case", *OPTIONS[kind]]
            for step in (["add", "big", file, *roles], ["train"], ["predict", "big", file]):
                seconds, memory = run("siterisk", *step, cwd=folder)
                rows.append([kind, step[0], f"{seconds:.1f}", f"{memory:.2f}"])
            training = json.loads((folder / "reports/big/training.json").read_text())
            rows.append([kind, "the fit within train", f"{training['fit_seconds']:.1f}", ""])
            print(kind, *training["notes"], file=sys.stderr)
    print_table(["Kind", "Step", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or list(OPTIONS))
