import json

import numpy as np
import pytest

from siterisk import SiteriskError
from siterisk.kinds import model_settings
from tests.support import Folder, accidents, fit, read_rows, real_file, wait_for, write_rows
from training.data.preparation import prepare
from training.kinds.graph import fitting, tuning

BUDGET = {"trials": 2, "folds": 2}
ROLES = {"target": "severity", "id": "case", "link": ["site", "shift"]}


def sites(count=150, each=8):
    """Severity follows how much of a site's work is at height, which no one record shows."""
    random, rows = np.random.default_rng(0), []
    for site in range(count):
        is_tall = random.random() < 0.5
        for _ in range(each):
            work = "height" if random.random() < (0.75 if is_tall else 0.25) else "ground"
            severity = "high" if random.random() < (0.95 if is_tall else 0.05) else "low"
            shift = random.choice(["day", "night", ""])
            rows.append(
                {
                    "case": len(rows),
                    "site": site,
                    "work": work,
                    "shift": shift,
                    "severity": severity,
                }
            )
    return rows


ROWS = sites(400, 5)


def prepared(folder, rows, **roles):
    settings = model_settings({"kind": "severity-graph", "data": ROLES | roles}, "settings")
    return prepare(write_rows(folder / "a.csv", rows), settings, [])


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    return folder, fit(folder, ROWS, "severity-graph", ROLES, BUDGET)


def test_where_neighbours_tell_more_the_report_says_that_the_graph_helped(linked):
    folder, _ = linked
    page = (folder / "report/report.html").read_text()
    assert "<b>The graph helped.</b>" in page and "400 groups" in page
    assert (folder / "report/figures/groups-2.svg").is_file()
    splits = json.loads((folder / "report/metrics.json").read_text())["ten_splits"]
    graph, plain = splits["graph"]["log_loss"], splits["feed_forward"]["log_loss"]
    assert graph["value"] < plain["value"] < plain["baseline"]
    first = json.loads((folder / "report/training.json").read_text())["trials"][0]["params"]
    assert (first["hidden"], first["dropout"], first["learning_rate"]) == (32, 0.5, 0.01)


def test_an_explanation_tells_the_record_from_its_neighbourhood(linked):
    weights = {}
    for answer in linked[1].explain(ROWS[-200::10]):
        for factor in answer["explanation"]["factors"]:
            key = (factor["source"], factor["field"])
            weights[key] = weights.get(key, 0) + abs(factor["contribution"])
    assert len(weights) == 5 and max(weights, key=weights.get) == ("neighbourhood", "site")


def test_a_request_s_records_never_hear_each_other(linked):
    new = ROWS[0] | {"site": "new site", "work": "ground"}
    alone = linked[1].predict(new)
    crowded = linked[1].predict([new] + [new | {"work": "height"}] * 50)[0]
    assert crowded["probabilities"] == pytest.approx(alone["probabilities"], abs=2e-6)
    assert alone["needs_review"] and "site: 'new site' was not seen" in alone["warnings"][0]


def test_no_holdout_row_reaches_training(tmp_path):
    rows = sites(20)
    holdout = prepared(tmp_path, rows).holdout
    change = {"work": "height", "site": 0, "severity": "low"}
    altered = [row | change if held else row for row, held in zip(rows, holdout, strict=True)]
    first, second = (
        fit(
            tmp_path / name,
            table,
            "severity-graph",
            ROLES | {"keep": ["site"]},
            {"trials": 1, "folds": 2},
        )
        for name, table in (("first", rows), ("second", altered))
    )
    assert first.predictor.bundle.manifest.files == second.predictor.bundle.manifest.files


def test_a_table_too_large_for_one_step_is_sampled(tmp_path, monkeypatch):
    for module in (fitting, tuning):
        monkeypatch.setattr(module, "MOST_NODES", 700)
    monkeypatch.setattr(tuning, "_COMPARED_ROWS", 100)
    fit(tmp_path, ROWS, "severity-graph", ROLES, BUDGET)
    assert "each step of training took 700" in (tmp_path / "report/report.html").read_text()
    score = json.loads((tmp_path / "report/metrics.json").read_text())["log_loss"]
    assert score["high"] < score["baseline"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"link": ["stie"]}, "Did you mean 'site'"),
        ({"link": ["severity"]}, "Give it no other role"),
        ({"link": ["case"], "id": None}, "should not link accidents: an identifier"),
        ({"link": []}, "at least 1"),
    ],
)
def test_a_link_that_cannot_be_one(tmp_path, roles, message):
    with pytest.raises(SiteriskError, match=message):
        prepared(tmp_path, ROWS, **roles)


def test_real_mine_injuries_beat_the_trivial_answer(tmp_path):
    roles = {"target": "severity", "ignore": ["fold"], "link": ["SUBUNIT"]}
    fit(tmp_path, real_file("mine_injuries.csv"), "severity-graph", roles, BUDGET)
    score = json.loads((tmp_path / "report/metrics.json").read_text())["log_loss"]
    assert score["value"] < score["baseline"]


def test_feedback_retrains_it_like_any_kind(tmp_path):
    Folder(tmp_path).siterisk("init", "ws")
    folder, file = Folder(tmp_path / "ws"), write_rows(tmp_path / "a.csv", accidents(400))
    roles = ("--kind", "severity-graph", "--target", "severity", "--link", "project_type")
    folder.siterisk("add", "injury", file, *roles)
    folder.set("train", **BUDGET)
    folder.set("policy", tolerance=0.2)
    assert "The graph did not clearly help" in folder.siterisk("train").stderr
    assert len(read_rows(folder.siterisk("predict", "injury", file).stdout)) == 400
    new = [row | {"project_type": "tunnel"} for row in accidents(20, seed=1)]
    with folder.serve() as server:
        assert server.predict(new[0])["warnings"]
        assert server.ended(server.label(new)["retraining"])["outcome"] == "promoted"
        wait_for(lambda: server.predict(new[0])["version"] == 2)
        assert not server.predict(new[0])["warnings"]
        assert not any("libtorch" in one.path for one in server.process.memory_maps())
