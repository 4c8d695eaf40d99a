import numpy as np
import pandas as pd
import pytest

from siterisk import SiteriskError
from tests.support import QUICK, accidents, fit
from training.kinds.severity.sample import LEVELS

NEW = accidents(3_000, seed=1)
SHARED = {"shift": "day", "project_type": "commercial", "experience_years": 8}
GRAVE = SHARED | {"activity": "roofing", "protection": "none", "height_m": 9}
MILD = SHARED | {"activity": "housekeeping", "protection": "full", "height_m": 0.2}


def test_obvious_cases_and_their_reasons(model):
    assert model.predict(MILD)["prediction"] == "first aid"
    answer = model.explain(GRAVE, contenders=True)
    assert answer["prediction"] == "fatal"
    leading = {factor["field"] for factor in answer["explanation"]["factors"][:3]}
    assert leading == {"activity", "protection", "height_m"}
    assert len(answer["explanation"]["contenders"]) == 11


def test_probabilities_are_calibrated_and_unflagged_answers_keep_the_error_rate(model):
    answers = model.predict(NEW)
    wrong = np.array(
        [one["prediction"] != row["severity"] for one, row in zip(answers, NEW, strict=True)]
    )
    confidence = np.array([max(one["probabilities"].values()) for one in answers])
    assert confidence.mean() == pytest.approx(1 - wrong.mean(), abs=0.03)
    trusted = ~np.array([one["needs_review"] for one in answers])
    assert trusted.sum() > 100
    assert wrong[trusted].mean() < 0.11 < wrong.mean()


def test_coarser_scales_agree_with_the_fine_one(model):
    fine, three, two = (model.predict(NEW[:200], scale=size) for size in (4, 3, 2))
    for of_four, of_three, of_two in zip(fine, three, two, strict=True):
        level, shares = LEVELS.index(of_four["prediction"]), list(of_four["probabilities"].values())
        assert of_three["prediction"] == ["low", "low", "medium", "high"][level]
        assert of_two["prediction"] == ["low", "low", "high", "high"][level]
        assert of_two["probabilities"]["high"] == pytest.approx(sum(shares[2:]), abs=1e-5)
    with pytest.raises(SiteriskError, match="at most 4"):
        model.predict(MILD, scale=5)


def test_a_cost_on_misses_only_ever_answers_graver(tmp_path):
    plain = fit(tmp_path / "plain", accidents()).predict(NEW[:300])
    costly = fit(tmp_path / "costly", accidents(), train=QUICK | {"miss_cost": 5}).predict(
        NEW[:300]
    )
    rises = [
        LEVELS.index(after["prediction"]) - LEVELS.index(before["prediction"])
        for before, after in zip(plain, costly, strict=True)
    ]
    assert min(rises) == 0 < max(rises)


def test_a_company_s_shares_become_the_mean_answer_on_its_own_mix(tmp_path):
    kept = [row for at, row in enumerate(NEW) if row["severity"] == "first aid" or at % 8 == 0]
    shares = pd.DataFrame(kept).severity.value_counts(normalize=True).to_dict()
    model = fit(tmp_path, accidents(1_200), train=QUICK | {"class_shares": shares})
    mean = model.predict(pd.DataFrame(kept))["probability_first aid"].mean()
    assert mean == pytest.approx(shares["first aid"], abs=0.03)
    assert model.trained_on["class_shares"]["first aid"] < 0.5 < mean


def test_without_an_order_it_trains_and_says_how_to_give_one(tmp_path):
    names = dict(zip(LEVELS, "DBCA", strict=True))
    model = fit(tmp_path, [row | {"severity": names[row["severity"]]} for row in accidents()])
    assert model.predict(MILD)["prediction"] == "D"
    with pytest.raises(SiteriskError, match="--levels"):
        model.predict(MILD, scale=2)
    with pytest.raises(SiteriskError, match="--levels"):
        model.assess(MILD | {"likelihood": 1})


def test_a_level_of_one_row_is_never_dropped(tmp_path):
    rows = accidents(200)
    rows[0]["severity"] = "catastrophic"
    answer = fit(tmp_path, rows, train={"trials": 10}).predict(rows[0])
    assert 0 < answer["probabilities"]["catastrophic"] < 0.3


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"height_m": 900}, "far outside the training range"),
        ({"activity": None}, "is empty"),
        (dict.fromkeys(MILD), "every field is empty"),
    ],
)
def test_what_the_model_has_no_experience_of_needs_review(model, change, warning):
    assert not model.predict(MILD)["needs_review"]
    answer = model.predict(MILD | change)
    assert answer["needs_review"] and warning in answer["warnings"][0]


def test_hazards_are_fused_placed_and_ranked(model):
    hazards = [
        MILD | {"Likelihood": "rare", "Judgement": ""},
        GRAVE | {"Likelihood": "Almost certain", "Judgement": "low"},
        MILD | {"Likelihood": "3 of 5", "Judgement": "fatal"},
    ]
    calm, urgent, raised = model.assess(hazards)
    assert [one["rank"] for one in (urgent, raised, calm)] == [1, 2, 3]
    assert (calm["risk_score"], calm["priority"]) == (1, 3)
    assert (urgent["fused_severity"], urgent["likelihood_level"], urgent["priority"]) == (
        "medium",
        4,
        1,
    )
    assert model.assess(hazards, tolerance=0.6)[2]["priority"] > raised["priority"]
    assert model.assess(hazards, scale=2)[1]["matrix_size"] == 2
    with pytest.raises(SiteriskError, match="'5' is not a likelihood in a matrix of 4"):
        model.assess(MILD | {"likelihood": 5})
