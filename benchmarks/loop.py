"""The loop on real records, as a user runs it: help, train, predict, and labels to live."""

import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.common import (
    ENVIRONMENT,
    FACTORS,
    TARGETS,
    new_workspace,
    print_table,
    read_rows,
    server,
    severity_options,
)


def timed(folder: Path, *arguments: str, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        command = ["siterisk", *arguments]
        subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def labels_to_live(folder: Path) -> float:
    """With a request every 50 ms meanwhile, none of which may fail."""
    rows = read_rows(FACTORS)
    labels = [{"record": row, "label": row[TARGETS[FACTORS]]} for row in rows[:20]]
    with server("siterisk", "serve", cwd=folder) as url, httpx.Client(base_url=url) as http:
        http.post("/feedback", json={"model": "injury", "labels": labels}).raise_for_status()
        started, question = time.perf_counter(), {"model": "injury", "records": rows[:1]}
        while http.post("/predict", json=question).raise_for_status().json()["version"] == 1:
            if time.perf_counter() - started > 300:
                raise SystemExit(http.get("/retraining").text)
            time.sleep(0.05)
        return time.perf_counter() - started


def main() -> None:
    with TemporaryDirectory() as temporary:
        folder = new_workspace(Path(temporary), FACTORS, *severity_options(FACTORS))
        (folder / "one.csv").write_text("".join(FACTORS.read_text().splitlines(True)[:2]))
        seconds = {
            "`siterisk --help`": timed(folder, "--help", repeats=9),
            "`siterisk train`": timed(folder, "train"),
            "`siterisk train`, up to date": timed(folder, "train", repeats=3),
            "`siterisk predict`, one row": timed(folder, "predict", "injury", "one.csv", repeats=5),
            "Last label to new champion live": labels_to_live(folder),
        }
    print_table(["Step", "Seconds"], [[step, f"{time:.2f}"] for step, time in seconds.items()])


if __name__ == "__main__":
    main()
