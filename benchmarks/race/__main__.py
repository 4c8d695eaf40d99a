"""Prints a table for each kind: siterisk, its peers, and the best peer's figure over ours."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import print_table
from benchmarks.race.timing import Figures, time_ours, time_peer, write_files
from benchmarks.race.together import all_kinds_at_once
from benchmarks.race.workloads import WORKLOADS

STEPS = ["Train", "Train, GB", "Feedback to live", "Cold start, Python", "Cold start, HTTP"]
STEPS += [
    f"{step}, {way}"
    for step in ("One record", "Batch", "Explain")
    for way in ("CLI", "Python", "HTTP")
]
STEPS += ["Serve, GB"]


def _shown(step: str, value: float) -> str:
    if step.endswith("GB"):
        return f"{value:.2f}"
    return (
        f"{value * 1e3:.3g} ms"
        if value < 0.9995
        else f"{value:.3g} s"
        if value < 999
        else f"{value:,.0f} s"
    )


def _cells(step: str, figures: dict[str, Figures]) -> list[str]:
    ours, *peers = (one[step] for one in figures.values())
    ratio = min(peers) / ours
    marked = (
        f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}" if ratio >= 1.95 else f"**{ratio:.1f}**"
    )
    return [*(_shown(step, one) for one in (ours, *peers)), marked]


def race(kind: str, sizes: list[str], folder: Path) -> Path:
    """Gives the workspace of its first size."""
    header, columns, titles = [f"`{kind}`"], [], []
    for size in sizes:
        workload = WORKLOADS[kind](size)
        (own := folder / f"{kind}-{size}").mkdir()
        write_files(workload, own)
        figures = {"siterisk": (ours := time_ours(workload, own))}
        for peer in workload.peers:
            figures[peer] = time_peer(peer, own, ours["Train"] * (0.3 if size == "quick" else 2))
        print(kind, size, figures, file=sys.stderr, flush=True)
        header += [*figures, "Ratio"]
        (quality,) = (step for step in ours if step.startswith("Quality"))
        scores = [f"{one[quality]:.3f}" for one in figures.values()]
        columns.append([[*scores, ""], *(_cells(step, figures) for step in STEPS)])
        titles.append(
            f"{workload.title}: {len(workload.train):,} rows, a batch of {len(workload.test):,}, "
            f"{workload.explained} explained. Up to date in {ours['Train, up to date']:.1f} s."
        )
    print(*titles, "", sep="\n")
    steps = [quality.removeprefix("Quality: "), *STEPS]
    print_table(
        header,
        [[step, *(cell for one in columns for cell in one[at])] for at, step in enumerate(steps)],
    )
    return folder / f"{kind}-{sizes[0]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(WORKLOADS))
    parser.add_argument(
        "--sizes", nargs="+", default=["usual", "large"], choices=["quick", "usual", "large"]
    )
    parser.add_argument("--keep", type=Path, help="Work in this new folder, and leave it.")
    given = parser.parse_args()
    with TemporaryDirectory() as temporary:
        (folder := (given.keep or Path(temporary)).resolve()).mkdir(exist_ok=True)
        raced = {kind: race(kind, given.sizes, folder) for kind in given.kinds}
        if raced.keys() == WORKLOADS.keys():
            all_kinds_at_once(raced, folder)


if __name__ == "__main__":
    main()
