"""A site's windows, by a model that was given accidents and nothing else."""

import json
import random
from datetime import date, timedelta

import pandas as pd
import pytest

from siterisk import SiteriskError
from siterisk.kinds.site_risk.labels import read_label
from siterisk.kinds.site_risk.predictor import SiteRiskPredictor
from tests.training.site_risk.sites import (
    GRAVE,
    NOTES,
    PRAISE,
    SAMPLE,
    TRIVIAL,
    as_labels,
    fit_sites,
    notes,
    score,
)

pytestmark = pytest.mark.xdist_group("windows")


def test_with_no_labels_it_says_so_and_scores_nothing(model):
    assert model.predict(notes([GRAVE]))[0]["unvalidated"]
    metrics = json.loads((model.predictor.bundle.folder.parent / "report/metrics.json").read_text())
    assert metrics == {"holdout_rows": 0, "index_recall": 1}
    assert model.predictor.misbehaviour() == []


def test_praise_never_raises_a_score(model):
    assert score(model, PRAISE) == 0
    assert score(model, TRIVIAL + PRAISE * 20) == score(model, TRIVIAL)


def test_one_grave_hazard_outweighs_many_trivial_ones(model):
    assert score(model, [GRAVE]) > 0.6 > score(model, TRIVIAL * 10)
    busy = TRIVIAL * 200
    assert score(model, [*busy, *PRAISE, GRAVE]) == score(model, [GRAVE])
    assert model.predict(notes([*busy, GRAVE]))[0]["driving_notes"][0]["text"] == GRAVE


def test_a_window_depends_on_no_other_site_no_later_note_and_no_order(model):
    everything = {(one["site"], one["window_start"]): one for one in model.predict(NOTES)}
    early = [row for row in NOTES if row["site"] == "North bridge" and row["date"] < "2024-03-04"]
    found = model.predict(random.Random(0).sample(early, len(early)), until="2024-03-03")
    assert len(found) > 5
    assert all(one == everything[one["site"], one["window_start"]] for one in found)


def test_windows_start_on_mondays_and_show_gaps_and_an_unfinished_week(model):
    found = model.predict(notes([GRAVE], "2024-03-10") + notes(TRIVIAL, "2024-03-19", site=" a "))
    assert [one["window_start"] for one in found] == ["2024-03-04", "2024-03-11", "2024-03-18"]
    assert [one["partial"] for one in found] == [False, False, True]
    assert (found[1]["risk_score"], found[1]["risk_level"]) == (None, "uninspected")


def test_a_recurring_hazard_is_pointed_out(model):
    first, second = model.predict(
        notes([GRAVE], "2024-03-05") + notes([GRAVE, PRAISE[0]], "2024-03-12")
    )
    assert first["recurring"] == []
    assert second["recurring"] == [{"text": GRAVE, "days": 2, "since": "2024-03-05"}]


def test_a_window_without_hazards_has_no_close_accident(model):
    (window,) = model.predict(notes(PRAISE))
    assert (window["close_accident"], window["reference_accident"]) == (False, None)


def test_a_single_note_is_matched_with_real_rows(model):
    report = SAMPLE.columns["narrative"][5]
    answer = model.match({"text": report.upper()})
    assert len(answer["matches"]) == 10 and answer["close_accident"]
    assert (answer["matches"][0]["text"], answer["matches"][0]["similarity"]) == (report, 1)
    close = [one for one in answer["matches"] if one["close"]]
    reference = next(one for one in close if one["id"] == answer["reference_accident"])
    assert reference["risk"] == "high" or all(one["risk"] != "high" for one in close)


def test_a_frame_of_notes_gives_a_frame_of_windows(model):
    frame = model.predict(pd.DataFrame(NOTES))
    assert list(frame.risk_level) == [one["risk_level"] for one in model.predict(NOTES)]
    assert frame.note_count.sum() == len(NOTES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"date": ""}, "needs one"),
        ({"site": ""}, "needs a site"),
        ({"date": "03/04/2024"}, "day-first"),
        ({"date": "1924-03-06"}, "stray date"),
    ],
)
def test_a_faulty_note_is_named(model, change, message):
    with pytest.raises(SiteriskError, match=rf"records\[1\].*{message}"):
        model.predict([*notes([GRAVE]), notes([GRAVE])[0] | change])


def test_the_papers_method_and_other_windows_are_settings(encoder, tmp_path):
    paper = fit_sites(tmp_path, encoder, {"method": "paper", "window_days": 14})
    (window,) = paper.predict(notes(TRIVIAL))
    nearest = max(one["similarity"] for one in window["matches"])
    assert window["risk_score"] == pytest.approx(0.7 * nearest + 0.3 * 3 / 56, abs=1e-4)
    start = date.fromisoformat(window["window_start"])
    assert start.weekday() == 0 and window["window_end"] == (start + timedelta(13)).isoformat()


def test_each_of_the_three_verdicts_teaches(model, encoder, tmp_path):
    odd = [f"Pigeons nesting near the hoist, bay {bay}" for bay in range(12)]
    weeks = [f"{GRAVE}\nMen under a crane load, bay {bay}" for bay in range(12)]
    accidents = [one["id"] for one in model.match({"text": odd[0]})["matches"]]
    taught = [
        *((text, {"grade": "red"}) for text in odd),
        *((text, {"level": "extremely high"}) for text in weeks),
        *((odd[0], {"accident": name, "relevant": False}) for name in accidents),
    ]
    labels = as_labels(taught)
    for at, one in enumerate(labels[12:24]):  # on one site they would be one week, so one label
        one["record"]["site"] = f"Site {at}"
    child = fit_sites(
        tmp_path, encoder, {"trials": 1}, labels=labels, parent=model.predictor.bundle
    )
    table, verdicts = (
        model.predictor.table([one["record"] for one in labels]),
        [one for _, one in taught],
    )
    gains = model.predictor.losses(table, verdicts) - child.predictor.losses(table, verdicts)
    assert min(gains[:12].mean(), gains[24:].mean()) > 0.1 and gains[12:24].mean() > 0.01
    # The grade and the ten verdicts on one note all stand.
    assert len(json.loads((tmp_path / "report/training.json").read_text())["expert_losses"]) == 34


def test_labels_are_checked(model):
    assert isinstance(model.predictor, SiteRiskPredictor)
    assert (
        read_label(" Major Hazard", {})
        == read_label({"grade": "C"}, {"c": "red"})
        == {"grade": "red"}
    )
    for label in (
        "purple",
        {"level": "red"},
        {"accident": "none such", "relevant": True},
        {"accident": 1},
        [],
    ):
        with pytest.raises(SiteriskError):
            model.predictor.check_label(label)
