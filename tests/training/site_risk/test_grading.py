"""A grave hazard is never low, whatever else is noted or taught."""

import csv

import pandas as pd
import pytest

from siterisk import SiteriskError
from siterisk.kinds.site_risk.grader import checks
from siterisk.kinds.site_risk.grader.energies import ENERGIES
from siterisk.kinds.site_risk.notes import plain
from tests.support import write_rows
from tests.tiny_models import tiny_model
from tests.training.site_risk.sites import (
    GRAVE,
    PRAISE,
    TRIVIAL,
    as_labels,
    fit_sites,
    notes,
    score,
    week,
)
from training.kinds.site_risk.grader import base_grader
from training.kinds.site_risk.grader.simulated_notes import simulated_notes

pytestmark = pytest.mark.xdist_group("windows")
BY_ENERGY = {
    "height": "Steel fixer walking the 6th floor slab edge, no rails and not tied off",
    "suspended load": "Labourers standing under the rebar bundle as the crane slews it",
    "moving plant": "Dumper reversing through the gang with no banksman",
    "electricity": "Fitter working in the live 400 V board, not isolated",
    "excavation": "Two men down a 3 m trench with no box or batter",
    "bad air": "Went down the manhole with no gas test, felt dizzy",
}
CHECKS = list(csv.DictReader(checks.FILE.read_text("utf-8").splitlines()))


def simulated(grade, count):
    return [note.text for note in simulated_notes() if note.grade == grade][:count]


def test_the_shipped_notes_are_well_formed_and_hold_no_check():
    shipped = simulated_notes()
    assert len({note.text for note in shipped}) == len(shipped) > 10_000
    assert {note.energy for note in shipped} == {"", *ENERGIES}
    assert all(note.energy for note in shipped if note.grade == "red")
    assert not {note.text for note in shipped} & set(plain([row["text"] for row in CHECKS]))


@pytest.mark.parametrize(("energy", "text"), BY_ENERGY.items())
def test_a_grave_note_makes_its_week_high_and_names_its_energy_and_control(model, energy, text):
    found = week(model, [*TRIVIAL * 30, text, *PRAISE])
    assert (found["risk_level"], found["energies"], found["grave_count"]) == ("high", [energy], 1)
    assert found["action"].endswith(f"({energy}).")
    first = found["driving_notes"][0]
    assert (first["text"], first["energy"], first["control"]) == (text, energy, "missing")


def test_a_grave_sentence_counts_anywhere_in_a_long_note(model):
    filler = " ".join(f"{text}." for text in TRIVIAL * 2)
    for before, after in ((0, 1), (1, 0), (1, 1), (20, 20)):
        note = " ".join([*[filler] * before, f"{GRAVE}.", *[filler] * after])
        assert week(model, [note])["risk_level"] == "high"


@pytest.mark.parametrize("joint", ["\n", "; "])
def test_it_also_counts_in_a_list_without_full_stops(model, joint):
    assert week(model, [joint.join([*TRIVIAL, GRAVE, *TRIVIAL])])["risk_level"] == "high"


def test_a_level_means_the_same_for_ten_notes_and_two_hundred(model):
    def graded_as(grade):
        texts = simulated(grade, 400)
        answers = model.assess([{"text": text} for text in texts])
        sure = {"red": lambda one: one["probabilities"]["red"] > 0.6}.get(
            grade, lambda one: one["prediction"] == grade and not one["needs_review"]
        )
        return [text for text, one in zip(texts, answers, strict=True) if sure(one)]

    grave, lesser = graded_as("red"), graded_as("amber")
    for tenths, level in ((0, "low"), (1, "high"), (4, "extremely high")):
        for times in (1, 20):
            texts = grave[: tenths * times] + lesser[: (10 - tenths) * times]
            assert (len(texts), week(model, texts)["risk_level"]) == (10 * times, level)


def test_a_doubtful_note_flags_its_week_unless_that_is_high(model):
    texts = simulated("unsure", 60)
    answers = model.assess([{"text": text} for text in texts])
    doubtful = next(text for text, one in zip(texts, answers, strict=True) if one["needs_review"])
    found = week(model, [*TRIVIAL, doubtful])
    assert found["risk_level"] == "moderate" and "may be a grave hazard" in found["warnings"][0]
    assert not week(model, [doubtful, GRAVE])["needs_review"]


@pytest.mark.parametrize(
    "text",
    [
        "Pracownik na dachu bez szelek, brak barierek",
        "Arbeiter im ungesicherten Graben ohne Verbau",
        "Çalışan iskelede emniyet kemeri takmıyor",  # noqa: RUF001
        "Site tidy and welfare clean, all men wearing PPE. Wykop głęboki bez szalunku.",
        "Рабочий под грузом крана",
        "足場の手すりがありません",
    ],
)
def test_a_language_that_it_did_not_learn_is_flagged_and_never_low(model, text):
    found = week(model, [*TRIVIAL, text])
    assert found["risk_level"] != "low" and "not in a language" in found["warnings"][0]


def test_a_site_shows_the_share_of_high_energy_notes_with_a_control(model):
    controlled = ["Good edge protection in place on the roof", "Trench box correctly installed"]
    first, second = model.predict(
        notes([*controlled, *TRIVIAL, GRAVE], "2024-03-05") + notes([GRAVE], "2024-03-12")
    )
    assert (first["controlled_count"], first["control_share"]) == (2, 0.6667)
    assert (second["control_share"], second["site_control_share"]) == (0, 0.5)
    assert week(model, TRIVIAL)["site_control_share"] is None


def test_notes_without_a_site_or_date_are_graded_and_ranked(model):
    frame = pd.DataFrame({"Text": [PRAISE[0], GRAVE, "", TRIVIAL[0]]}, index=list("abcd"))
    found = model.predict(frame)
    assert list(found.index) == list("abcd") and list(found["rank"][["b", "d"]]) == [1, 2]
    assert list(found.prediction[["a", "b", "d"]]) == ["green", "red", "amber"]
    assert list(found.needs_review) == [False, False, True, False]
    assert model.predict({"site": "A", "text": GRAVE})["risk_score"] == score(model, [GRAVE])
    with pytest.raises(SiteriskError, match="Rename 'dates'"):
        model.predict({"site": "A", "dates": "2024-03-06", "text": GRAVE})


def test_grades_that_call_every_danger_trivial_cannot_teach_it_away(encoder, tmp_path):
    grave = simulated("red", 300)
    past = [row | {"grade": "amber"} for row in notes(grave + TRIVIAL)]
    taught = fit_sites(
        tmp_path,
        encoder,
        attached={"notes": [write_rows(tmp_path / "past.csv", past)]},
        labels=as_labels(
            [(f"{text} again", {"grade": "green"}) for text in grave]
            + [(f"{GRAVE}, bay {bay}", {"level": "low"}) for bay in range(60)]
        ),
    )
    assert {week(taught, [text])["risk_level"] for text in BY_ENERGY.values()} == {"high"}


def test_three_levels_hardly_move_the_cuts(model, encoder, tmp_path):
    labels = as_labels((text, {"level": "extremely high"}) for text in TRIVIAL)
    taught = fit_sites(tmp_path, encoder, labels=labels, parent=model.predictor.bundle)
    before, after = (one.predictor.calibration.cuts for one in (model, taught))
    assert after == pytest.approx(before, rel=0.03)


def test_the_gates_check_stops_a_model_that_is_deaf_to_danger(model, monkeypatch):
    reader = model.predictor.reader
    assert model.predictor.misbehaviour() == []
    lax = reader.calibration.model_copy(update={"cuts": [0.5, 0.95, 1.3]})
    monkeypatch.setattr(reader, "calibration", lax)
    assert "plainly grave notes do not make their week high" in model.predictor.misbehaviour()[0]


def test_the_base_grader_is_trained_once_for_each_encoder(tmp_path, monkeypatch):
    few, trained = simulated_notes()[:300], []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(base_grader, "simulated_notes", lambda: trained.append(1) or few)
    tiny = tiny_model(tmp_path / "tiny", "bert", [GRAVE])
    settings = {"grader": tiny, "multilingual_grader": tiny}
    for name in "ab":
        fit_sites(tmp_path / name, tiny, settings)
    assert len(trained) == 1
    tiny_model(tmp_path / "tiny", "bert", TRIVIAL)
    fit_sites(tmp_path / "c", tiny, settings)
    assert len(trained) == 2
    with pytest.raises(SiteriskError, match=r"train\.grader"):
        fit_sites(tmp_path / "d", tiny, settings | {"grader": str(tmp_path / "cache")})
