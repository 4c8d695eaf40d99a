import random
from datetime import date, timedelta
from itertools import pairwise

import pytest

from siterisk import SiteriskError
from siterisk.kinds.severity.settings import AccidentData
from siterisk.tables.cells import read_date
from siterisk.tables.table import Table
from tests.support import accidents
from training.kinds.severity.accidents import parse_accidents
from training.kinds.severity.levels import build_scales, natural_order
from training.kinds.severity.sample import LEVELS

ROWS = accidents(800)


def role_of(make_cell, name="extra", **settings):
    chance = random.Random(0)
    rows = [row | {name: make_cell(LEVELS.index(row["severity"]), chance)} for row in ROWS]
    roles = AccidentData(target="severity", **settings)
    columns = parse_accidents(Table.from_records(rows, ()), roles)[0].columns
    assert [one.name for one in columns[:-1] if one.role == "left out"] == ["case"]
    return columns[-1]


@pytest.mark.parametrize(
    ("make_cell", "reason"),
    [
        (lambda level, chance: level if chance.random() < 0.97 else 0, "a copy of the target"),
        (lambda level, chance: 10 * level + chance.random(), "a copy of the target"),
        (lambda level, chance: "" if level == 3 else chance.choice("ab"), "when it is blank"),
        (lambda level, chance: "x" if level == 3 else chance.choice("ab"), "most rows of 'fatal'"),
        (lambda level, chance: f"R-{chance.getrandbits(40)}", "an identifier"),
        (lambda level, chance: f"he fell from rung {chance.random()}", "free text"),
        (lambda level, chance: "same", "the same in every row"),
        (
            lambda level, chance: (
                date(2020, 1, 1) + timedelta(chance.randrange(300) + 300 * (level > 1))
            ),
            "a date cannot cause severity",
        ),
    ],
)
def test_a_leak_is_left_out_with_its_reason_and_can_be_put_back(make_cell, reason):
    found = role_of(make_cell)
    assert found.role == "left out" and reason in found.note
    assert role_of(make_cell, keep=["EXTRA"]).role == "input"


def test_a_column_known_afterwards_is_pointed_out():
    found = role_of(lambda level, chance: chance.choice(["arm", "leg"]), "Body part")
    assert found.role == "input" and "after the accident" in found.note


@pytest.mark.parametrize(
    ("make_cell", "expected"),
    [
        (
            lambda level, chance: chance.choice([f"{chance.random():.2f}", "n/a", "unknown"]),
            "number",
        ),
        (lambda level, chance: f"{chance.randrange(1, 29)}/03/2021", "date"),
        (lambda level, chance: f"0{chance.randrange(20)}", "category"),
        (lambda level, chance: chance.choice(["1", "2", "3", "4+"]), "category"),
        (lambda level, chance: f"firm {chance.randrange(300)}", "category"),
    ],
)
def test_types(make_cell, expected):
    found = role_of(make_cell)
    assert (found.role, found.type) == ("input", expected)


@pytest.mark.parametrize(
    "levels",
    [
        ["Nonfatal", "Fatal"],
        [
            "Near miss",
            "Material damage",
            "First aid",
            "Medical intervention",
            "Workday loss",
            "Fatality",
        ],
        ["Minor", "Moderate", "Major", "Catastrophic"],
        ["Level 2", "Level 9", "Level 10"],
    ],
)
def test_ordinary_names_give_the_order(levels):
    assert natural_order(sorted(levels)) == natural_order(levels[::-1]) == levels


@pytest.mark.parametrize("levels", [["A", "B", "C"], ["minor", "other"], ["serious", "major"]])
def test_the_alphabet_gives_none(levels):
    assert natural_order(levels) is None


def test_each_scale_only_splits_the_coarser_one_and_follows_the_setting():
    levels = list("abcdef")
    scales = build_scales(levels, True, [[["a", "b"], ["c", "d", "e", "f"]]])
    assert scales[2].group_of_level == [0, 0, 1, 1, 1, 1]
    for coarse, fine in pairwise(scales[size].group_of_level for size in range(2, 7)):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine)) == len(set(coarse)) + 1
    with pytest.raises(SiteriskError, match="contradict"):
        build_scales(list("abcd"), True, [[["a"], ["b", "c", "d"]], [["a", "b"], ["c"], ["d"]]])


def test_excel_s_day_numbers_are_dates_only_under_such_a_name():
    def serial(level, chance):
        return 45_000 + chance.randrange(300)

    assert role_of(serial, "EventDate").type == "date"
    assert role_of(serial, "Updated cost").type == "number"
    assert read_date("45363") == date(2024, 3, 12)
