"""Trials and large files on the two-node cluster."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from siterisk.kinds import KINDS
from tests.cases import Case
from tests.support import Folder, accidents, wait_for, write_rows


def is_working(stack, node):
    try:
        family = stack.processes[node].children(recursive=True)
        return any("ray::_run" in "".join(one.cmdline()) for one in family)
    except psutil.NoSuchProcess:
        return False


def losing_a_node(stack, work):
    with ThreadPoolExecutor(1) as aside:
        done = aside.submit(work)
        wait_for(lambda: is_working(stack, "ray-node") or done.done())
        assert not done.done(), done.result()
        stack.stop("ray-node")
        try:
            return done.result()
        finally:
            stack.start("ray-node")


@pytest.fixture
def on_ray(company):
    return Folder(
        company.engineer.path, company.engineer.environment | company.stack.ray_environment
    )


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"site-forecast"}))  # which has no search
def test_each_kinds_trials_run_on_ray(company, kind, tmp_path, monkeypatch):
    for name, value in company.stack.ray_environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("training.search._do", lambda *_: pytest.fail("A trial ran here."))
    bundle = Case(kind, tmp_path).taught(tmp_path / "taught").predictor.bundle
    assert json.loads(bundle.folder.with_name("report").joinpath("training.json").read_text())[
        "trials"
    ]


def test_a_search_that_loses_a_node_loses_no_trial(company, on_ray):
    on_ray.siterisk(
        "add",
        "searched",
        on_ray / "data/injury/accidents.csv",
        "--kind",
        "severity",
        "--target",
        "severity",
        "--id",
        "case",
    )
    on_ray.set("train", "searched", trials=12, contenders=["logistic", "lightgbm"])
    losing_a_node(company.stack, lambda: on_ray.siterisk("train", "searched"))
    trials = json.loads((on_ray / "reports/searched/training.json").read_text())["trials"]
    assert [one["number"] for one in trials] == list(range(12))
    assert trials[0]["started"] == trials[1]["started"]  # side by side


def test_a_large_file_that_loses_a_node_gets_the_same_answers(company, on_ray, tmp_path):
    rows = accidents(1_000, seed=2) * 150
    file = write_rows(tmp_path / "large.csv", rows)
    done = losing_a_node(company.stack, lambda: on_ray.siterisk("predict", "injury", file))
    assert "Answering on Ray" in done.stderr
    is_same = done.stdout == company.engineer.siterisk("predict", "injury", file).stdout
    assert is_same
    write_rows(file, [*rows[:110_000], rows[0] | {"height_m": "tall"}])
    refused = on_ray.siterisk("predict", "injury", file, "-o", tmp_path / "out.csv", fails=True)
    assert "row 110002, column 'height_m'" in refused.stderr
