"""Times a week's work beside 100,000 stored notes: real texts, on simulated sites and days."""

import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import print_table
from benchmarks.sites import fit, read_notes
from siterisk.notes.adding import add_notes
from siterisk.notes.ranking import ranking
from siterisk.notes.weeks import StoredWeeks
from siterisk.store.stores import Stores
from siterisk.tables.table import Table
from siterisk.workspace import Workspace


def main() -> None:
    notes, random, today = read_notes(), np.random.default_rng(0), date.today()

    def drawn(count: int, days_ago: range) -> Table:
        columns = {
            "site": [f"Site {one}" for one in random.integers(200, size=count)],
            "date": [str(today - timedelta(int(one))) for one in random.choice(days_ago, count)],
            "text": list(random.choice(notes.text, count)),
        }
        return Table(columns, count)

    with TemporaryDirectory() as folder:
        model = fit(Path(folder, "model"), notes[:50].drop(columns="topic"), trials=0)
        stores, new = Stores(Workspace(Path(folder))), drawn(1_000, range(7))
        weeks = StoredWeeks(stores, model)
        steps = {
            "Adding 100,000 notes, with grading": lambda: add_notes(
                stores, model, drawn(100_000, range(7, 730)), "a"
            ),
            "Grading a week's 1,000 notes, alone": lambda: weeks.predictor.reader.read(
                new.column("text")
            ),
            "Adding them, with grading": lambda: add_notes(stores, model, new, "a"),
            "Adding them again": lambda: add_notes(stores, model, new, "a"),
            "The ranking, with 12 weeks of each site": lambda: ranking(weeks, []),
            "The same with 52 weeks, as the heat map has": lambda: ranking(weeks, [], shown=52),
            "One week of one site, with its accidents": lambda: weeks.week(
                "Site 1", today - timedelta(7), today
            ),
        }
        rows = []
        for name, step in steps.items():
            started = time.perf_counter()
            step()
            rows.append([name, f"{time.perf_counter() - started:.2f}"])
        print_table(["Step", "Seconds"], rows)


if __name__ == "__main__":
    main()
