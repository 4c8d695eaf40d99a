import csv

import numpy as np
import pytest

from siterisk.tables.cells import category_key
from siterisk.tables.drift import Column
from tests.support import real_file


def compared(type, trained, served):
    column = Column.of(type, trained).trained(trained)
    return column.compare(column.count(served), len(served))


@pytest.mark.parametrize("rows", [100, 500, 20_000])
def test_chance_is_no_drift_and_a_shift_is(rows):
    random = np.random.default_rng(rows)
    draws = {
        "number": lambda count, shift=0: random.normal(shift, 1, count).tolist(),
        "category": lambda count, shift=0: [
            str(one) for one in random.poisson(4 + 2 * shift, count)
        ],
    }
    for type, draw in draws.items():
        for trained in (100, 3_000):
            assert not any(compared(type, draw(trained), draw(rows))["drifted"] for _ in range(20))
        assert compared(type, draw(3_000), draw(rows, 1))["drifted"]


def test_empty_and_foreign_values_are_drift():
    assert compared("number", [1.0] * 200, [None] * 100)["distance"] > 0.95
    assert (
        compared("text", ["fell from a ladder"] * 200, ["사다리에서 추락"] * 100)["distance"] > 0.95
    )
    assert not compared("number", [None] * 200, [None] * 100)["drifted"]


def test_other_industries_narratives_are_drift_and_unseen_construction_ones_are_not():
    def narratives(name):
        with real_file(name).open(encoding="utf-8", newline="") as file:
            return [category_key(row["narrative"]) for row in csv.DictReader(file)]

    random = np.random.default_rng(0)
    own = random.permutation(narratives("severe_injuries.csv")).tolist()
    others = narratives("severe_injuries_other_industries.csv")
    for rows in (100, 500):
        for source, drifts in ((own[2_000:], False), (others, True)):
            served = random.choice(source, rows, replace=False).tolist()
            assert compared("text", own[:2_000], served)["drifted"] is drifts
