"""The site-forecast kind never looks ahead, and says when it cannot tell."""

import json
import random
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from siterisk import SiteriskError
from siterisk.kinds import model_settings
from siterisk.kinds.site_forecast.history import HISTORY, SiteWeeks, histories
from tests.support import Folder, fit, real_file, rows_of, write_rows
from training.data.preparation import prepare
from training.kinds.site_forecast.evaluation import _BackTest
from training.kinds.site_forecast.sample import simulated_log

pytestmark = pytest.mark.xdist_group("forecast")
LOG = rows_of(simulated_log().columns)


def fit_log(folder, log, **attached):
    folder.mkdir(exist_ok=True)
    files = {
        name: [write_rows(folder / f"{name}.csv", own) if isinstance(own, list) else own]
        for name, own in attached.items()
    }
    model = fit(folder, log, "site-forecast", {}, {}, attached=files)
    return model, json.loads((folder / "report/metrics.json").read_text())


@pytest.fixture(scope="module")
def company():
    """Accidents follow last week's hours, and the notes are noise."""
    draw, log, weeks, risk = random.Random(0), [], [], []
    for site in range(40):
        for week in range(100):
            day, hours = date(2022, 1, 3) + timedelta(7 * week), draw.choice([100, 3_000])
            own = {"site": f"S{site}", "date": str(day)}
            weeks.append(own | {"hours": hours, "phase": draw.choice("ab")})
            scores = {
                "risk_score": draw.random(),
                "hazard_count": 3,
                "grave_count": draw.randrange(3),
            }
            risk.append({"site": own["site"], "window_end": str(day + timedelta(6))} | scores)
            if draw.random() < hours / 10_000:
                log.append(own | {"date": str(day + timedelta(9))})
    return log, weeks, risk


def test_a_history_holds_only_earlier_weeks():
    draw = np.random.default_rng(0)
    log, asked = (
        SiteWeeks(draw.integers(5, size=n), draw.integers(100, 220, n)) for n in (300, 40)
    )
    found = histories(log, 100, asked)
    for row, (site, week) in enumerate(zip(asked.sites, asked.weeks, strict=True)):
        assert np.array_equal(found[row], histories(log[log.weeks < week], 100, asked[[row]])[0])
        year = ((log.sites == site) & (log.weeks < week) & (log.weeks >= week - 52)).sum()
        assert found[row, HISTORY.index("past_year")] == year


def test_no_later_row_changes_an_earlier_answer(company, tmp_path):
    log, weeks, risk = company
    model, _ = fit_log(tmp_path, log, weeks=weeks, risk=risk)
    for until in ("2022-06-05", "2023-03-15"):
        cut = [
            [row for row in own if row.get("date", row.get("window_end")) <= until]
            for own in company
        ]
        later = [{"site": "A new site", "date": "2023-11-01"}]
        whole = model.explain(log + later, until=until, weeks=weeks + later, risk=risk)
        assert whole == model.explain(cut[0], until=until, weeks=cut[1], risk=cut[2])
        assert len(whole) == 40 and whole[0]["week_start"] > until


def test_the_back_test_s_weeks_teach_it_nothing(tmp_path):
    model, metrics = fit_log(tmp_path / "a", LOG)
    settings = model_settings({"kind": "site-forecast"}, "")
    held = prepare(tmp_path / "a/rows.csv", settings, []).filed_holdout
    start = min(held.table.column("date"))
    assert len(held) == metrics["holdout_rows"] and start > "2023-09"
    changed = [row | {"site": "Depot 1"} if row["date"] >= start else row for row in LOG]
    assert fit_log(tmp_path / "b", changed)[0].predictor.formula == model.predictor.formula


def test_the_report_says_which_further_table_added_anything(company, tmp_path):
    log, weeks, risk = company
    model, metrics = fit_log(tmp_path, log, weeks=weeks, risk=risk)
    report = " ".join((tmp_path / "report/report.html").read_text().split())
    assert "The attributes added to the forecast" in report and "The notes added nothing" in report
    assert metrics["auc_lead_over_past_year"]["low"] > 0.1
    first = model.predict(log, weeks=pd.DataFrame(weeks), risk=risk, until=weeks[-1]["date"])[0]
    assert first["reasons"][0].startswith("hours (3000)") and not first["warnings"]
    assert "no recent row in `weeks`" in model.predict(log, risk=risk)[0]["warnings"][0]
    with pytest.raises(SiteriskError, match="no column 'hours'"):
        model.predict(log, weeks=log)


def test_a_date_in_the_future_is_named(tmp_path):
    with pytest.raises(SiteriskError, match=r"row 902.*in the future"):
        fit_log(tmp_path, [*LOG, {"site": "Depot 1", "date": str(date.today() + timedelta(900))}])


def test_with_too_few_accidents_it_says_so(tmp_path):
    model, metrics = fit_log(tmp_path, LOG[::30])
    assert metrics == {"holdout_rows": 0} and model.predict(LOG[::30])[0]["unvalidated"]
    assert "too few accidents to tell" in (tmp_path / "report/report.html").read_text()
    assert model.predict(LOG[-5:])[0]["needs_review"]


def test_the_auc_is_scikit_learn_s_and_its_interval_covers_though_sites_differ():
    draw, sites, found = np.random.default_rng(0), np.repeat(np.arange(60), 30), []
    for _ in range(300):
        risk = draw.normal(size=60)
        truth = draw.random(len(sites)) < 1 / (1 + np.exp(2 - risk[sites]))
        scores = (risk + draw.normal(size=60)).round(1)[sites]
        test = _BackTest(truth, sites, sites * 0)
        found.append(test.interval(test.auc(scores), 0.5))
    assert found[-1]["value"] == pytest.approx(roc_auc_score(truth, scores), abs=1e-4)
    centre = np.mean([one["value"] for one in found])
    assert 0.9 < np.mean([one["low"] <= centre <= one["high"] for one in found]) < 0.99


def test_on_public_logs_it_beats_counting_and_the_city_s_score(tmp_path):
    _, mines = fit_log(tmp_path / "mines", real_file("mine_accident_log.csv"))
    assert mines["auc_lead_over_past_year"]["value"] >= 0.01
    assert 0.9 < mines["expected_over_observed"]["value"] < 1.1
    _, city = fit_log(
        tmp_path / "city", real_file("nyc_accident_log.csv"), weeks=real_file("nyc_site_weeks.csv")
    )
    assert city["auc"]["value"] > 0.63


def test_a_longer_log_is_gated_on_later_weeks_and_served(tmp_path):
    Folder(tmp_path).siterisk("init", "ws")
    folder = Folder(tmp_path / "ws")
    for rows in (LOG[:800], LOG):
        folder.siterisk(
            "add", "injury", write_rows(tmp_path / "log.csv", rows), "--kind", "site-forecast"
        )
        said = folder.siterisk("train").stderr
    assert "version 2 is the champion" in said and "than the champion (version 1)" in said
    assert "past accidents" in folder.siterisk("explain", "injury", tmp_path / "log.csv").stdout
    with folder.serve("--no-worker") as server:
        first = server.post("/predict", records=LOG).json()["predictions"][0]
        assert (first["rank"], first["week_start"]) == (1, "2024-05-20")
        label = {"record": LOG[400], "label": "No"}
        assert server.post("/feedback", labels=[label]).json()["accepted"] == 1
    assert "failed" not in folder.siterisk("retrain").stderr
