"""The fall-risk network. The ratings here are simulated, but for the published cases."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siterisk import SiteriskError
from siterisk.kinds.fall_risk.network import level_of
from tests.support import fit, real_file, write_rows
from training.kinds.fall_risk.trainer import FallRiskTrainer

FACTORS = pd.read_csv(FallRiskTrainer.shipped["factors"]).set_index("factor")
MIDDLING = dict.fromkeys(FACTORS.index, 0.5) | dict.fromkeys(FACTORS.index[5:8], 0)
OUTPUTS = ("likelihood", "severity", "risk")


def fit_falls(folder, file=None, **options):
    return fit(folder, file, "fall-risk", {"id": None}, {"trials": 3}, **options)


def taught(parent, folder, pairs, reviewers="a"):
    labels = [
        {
            "record": record,
            "label": dict(zip(OUTPUTS, label, strict=False)),
            "reviewer": reviewers[at % len(reviewers)],
        }
        for at, (record, label) in enumerate(pairs)
    ]
    return fit_falls(folder, labels=labels, parent=parent.predictor.bundle)


def scenarios(model, count, seed=0):
    return [one["record"] for one in model.suggest(count=count, seed=seed)]


def risks(model, records):
    return np.array([one["risk"] for one in model.predict(records)])


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    return fit_falls(tmp_path_factory.mktemp("blank"))


@pytest.fixture(scope="module")
def misled(blank, tmp_path_factory):
    """Taught that every barrier is harmful and every hazard harmless."""
    answers = blank.suggest(count=60)
    pairs = [(one["record"], (1 - one["likelihood"], 1 - one["severity"])) for one in answers]
    return taught(blank, tmp_path_factory.mktemp("misled"), pairs)


@given(
    st.lists(st.floats(0, 1), min_size=20, max_size=20),
    st.sampled_from(list(FACTORS.index)),
    st.floats(0, 1),
)
def test_no_feedback_breaks_a_direction_or_lets_a_barrier_into_the_initial_risk(
    blank, misled, values, name, other
):
    record = dict(zip(FACTORS.index, values, strict=True))
    safer, worse = sorted([record[name], other], reverse=FACTORS.safer[name] == "higher")
    for model in (blank, misled):
        better, poorer = model.predict([record | {name: safer}, record | {name: worse}])
        assert all(0 <= better[key] <= poorer[key] <= 1 for key in OUTPUTS)
        untouched = (
            "initial_risk" if FACTORS.role[name] == "barrier" else "mitigation_effectiveness"
        )
        assert better[untouched] == poorer[untouched]


def test_the_network_has_the_papers_shape(blank):
    shapes = [blank.predictor.weights[f"w{layer}"].shape for layer in "1234"]
    assert shapes == [(20, 16), (16, 8), (8, 2), (2, 2)]


def test_with_no_file_it_says_that_no_expert_has_calibrated_it(blank):
    answer = blank.predict(MIDDLING)
    assert answer["warnings"] == ["no expert has calibrated this model yet"]
    assert answer["unvalidated"] and answer["needs_review"]
    assert answer["risk"] == pytest.approx(answer["likelihood"] * answer["severity"], abs=2e-6)


def test_a_term_stands_for_the_middle_of_its_band(blank):
    terms = {
        "worker_training": " OUTSTANDING",
        "fall_from_roof": "low",
        "unprotected_edges": "High Risk",
    }
    numbers = {"worker_training": 0.875, "fall_from_roof": "0,125 ", "unprotected_edges": 0.125}
    assert blank.predict(MIDDLING | terms) == blank.predict(MIDDLING | numbers)
    for value in (1.2, -0.1, "Excellent"):
        with pytest.raises(SiteriskError, match="from 0 to 1, nor one of: Deficient, Fair"):
            blank.predict(MIDDLING | {"worker_training": value})


def test_the_bands_have_no_gaps():
    found = [level_of(risk) for risk in (0, 0.25, 0.255, 0.5, 0.505, 0.75, 0.751, 1)]
    assert found == ["low", "low", "medium", "medium", "high", "high", "critical", "critical"]


def test_explanations_add_up_and_their_changes_do_what_they_say(blank):
    record = MIDDLING | {"fall_from_roof": 0.9, "personal_fall_arrest": 0}
    answer = blank.explain(record)
    found = answer["explanation"]
    assert found["safest_risk"] + sum(
        one["contribution"] for one in found["factors"]
    ) == pytest.approx(answer["risk"], abs=1e-4)
    assert [one["field"] for one in found["improvements"][:2]] == [
        "fall_from_roof",
        "personal_fall_arrest",
    ]
    for change in found["improvements"]:
        record |= {change["field"]: change["to"]}
        assert blank.predict(record)["risk"] == change["risk"]


def test_one_careless_rating_moves_little(blank, tmp_path):
    others = scenarios(blank, 30)
    for at, value in enumerate((0, 0.7, 1)):
        child = taught(blank, tmp_path / str(at), [(MIDDLING, (value, value))])
        assert np.abs(risks(child, others) - risks(blank, others)).max() < 0.1


def test_experts_can_teach_one_hazard_and_the_band_narrows_where_they_rated(blank, tmp_path):
    draws = np.random.default_rng(0).uniform(0.3, 0.7, (40, 20)).round(2)
    records = [
        dict(zip(FACTORS.index, row, strict=True))
        | {name: 0 for name in FACTORS.index[4:8] if name != hazard}
        for row, hazard in zip(draws, ["fall_from_ladder", "fall_from_roof"] * 20, strict=True)
    ]
    pairs = [
        (record, [one[key] + 0.2 * bool(record["fall_from_ladder"]) for key in OUTPUTS[:2]])
        for record, one in zip(records, blank.predict(records), strict=True)
    ]
    child = taught(blank, tmp_path, pairs[:30])
    gains = risks(child, records[30:]) - risks(blank, records[30:])
    assert gains[::2].min() > 0.15 and np.abs(gains[1::2]).max() < 0.05
    near, far = child.predict(
        [
            MIDDLING,
            MIDDLING | dict.fromkeys(FACTORS.index[:8], 1) | dict.fromkeys(FACTORS.index[16:], 0),
        ]
    )
    assert near["risk_high"] - near["risk_low"] < (far["risk_high"] - far["risk_low"]) / 1.5
    assert (near["needs_review"], far["needs_review"]) == (False, True)
    assert all(one["needs_review"] for one in child.suggest(count=3))


def test_experts_are_settled_by_the_median_and_their_agreement_is_shown(blank, tmp_path):
    child = taught(blank, tmp_path, [(MIDDLING, (value, 0.5)) for value in (0.4, 0.5, 1)], "abc")
    summary = json.loads((tmp_path / "bundle/summary.json").read_text())
    assert summary["risks"]["expert"] == [0.25] and child.trained_on["ratings"] == 1
    assert summary["agreement"] == {
        "scenarios": 1,
        "pairs": 3,
        "risk_difference": 0.2,
        "same_level": 0.3333,
    }


def test_other_factors_need_no_code(tmp_path):
    rows = [
        {
            "Factor": "Voltage",
            "Group": "hazard",
            "Role": "Hazard",
            "Safer": "lower",
            "Terms": "low; high",
        },
        {
            "Factor": "Isolation",
            "Group": "controls",
            "Role": "barrier",
            "Safer": "higher",
            "Terms": "none; some; full",
        },
    ]
    model = fit_falls(tmp_path, attached={"factors": [write_rows(tmp_path / "shock.csv", rows)]})
    live, isolated = model.predict(
        [{"voltage": "high", "isolation": one} for one in ("none", "full")]
    )
    assert live["risk"] > 2 * isolated["risk"]
    faulty = write_rows(tmp_path / "faulty.csv", [rows[0] | {"Safer": "up"}, rows[1]])
    with pytest.raises(SiteriskError, match="row 2, column 'safer': must be higher or lower"):
        fit_falls(tmp_path, attached={"factors": [faulty]})


def test_the_published_cases_validate_it_out_of_fold(tmp_path):
    model = fit_falls(tmp_path, real_file("fall_expert_cases.csv"))
    score = json.loads((tmp_path / "report/metrics.json").read_text())["risk_difference"]
    assert score["value"] < 0.052 and score["high"] < score["baseline"]
    assert "unvalidated" not in model.predict(MIDDLING)
