"""A simulated log of accidents for the demo and the tests. No score from it means anything."""

import random
from datetime import date, timedelta

from training.contract import Sample
from training.kinds.site_risk.sample import SITES

_LAST_DAY, _DAYS = date(2024, 5, 17), 3 * 365


def simulated_log(rows: int = 900, seed: int = 0) -> Sample:
    draw = random.Random(seed)
    sites = [*SITES, *(f"Depot {number}" for number in range(1, 28))]
    odds = [draw.lognormvariate(0, 1) for _ in sites]
    days = sorted(str(_LAST_DAY - timedelta(draw.randrange(_DAYS))) for _ in range(rows))
    return Sample(
        "simulated-forecast", {"site": draw.choices(sites, odds, k=rows), "date": days}, {}
    )
