"""The site-forecast kind's back-tests on public logs, and its time on a million site-weeks."""

import json
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import DATA, print_table
from pipelines.processes import SITERISK

SOURCES = {
    "Mines": [DATA / "mine_accident_log.csv"],
    "New York": [DATA / "nyc_accident_log.csv", "--weeks", DATA / "nyc_site_weeks.csv"],
}


def simulated(folder: Path) -> list:
    """5,000 sites over 200 weeks, with three attributes."""
    random, days = np.random.default_rng(0), pd.date_range("2020-01-06", periods=200, freq="7D")
    weeks = pd.MultiIndex.from_product([range(5_000), days], names=["site", "date"]).to_frame()
    weeks["size"] = np.repeat(random.lognormal(3, 1, 5_000).round(), len(days))
    weeks["hours"] = (weeks["size"] * random.uniform(30, 50, len(weeks))).round()
    weeks["phase"] = random.choice(["ground", "frame", "fit-out"], len(weeks))
    weeks.to_csv(folder / "weeks.csv", index=False)
    weeks[random.random(len(weeks)) < weeks.hours / 5e4].iloc[:, :2].to_csv(
        folder / "log.csv", index=False
    )
    return [folder / "log.csv", "--weeks", folder / "weeks.csv"]


def main() -> None:
    with TemporaryDirectory() as temporary:
        folder, rows = Path(temporary), []

        def run(*arguments) -> float:
            started = time.perf_counter()
            subprocess.run([*SITERISK, *map(str, arguments)], cwd=folder, check=True)
            return time.perf_counter() - started

        run("init", ".")
        for at, (title, files) in enumerate((SOURCES | {"Simulated": simulated(folder)}).items()):
            seconds = [
                run("add", f"m{at}", *files, "--kind", "site-forecast"),
                run("train", f"m{at}"),
            ]
            metrics = json.loads((folder / f"reports/m{at}/metrics.json").read_bytes())
            names = [
                "auc",
                "auc_lead_over_past_year",
                "share_in_top_tenth",
                "expected_over_observed",
            ]
            cells = [
                "{value:.3f} ({low:.3f} to {high:.3f})".format(**metrics[one]) for one in names
            ]
            rows.append([title, *cells, *(f"{one:.0f}" for one in seconds)])
            page = (folder / f"reports/m{at}/report.html").read_text()
            print(
                " ".join(
                    re.sub(
                        "<.*?>", " ", page.partition("Back-test")[2].partition("<img")[0]
                    ).split()
                )
            )
        print_table(["Log", *names, "`add`, s", "`train`, s"], rows)


if __name__ == "__main__":
    main()
