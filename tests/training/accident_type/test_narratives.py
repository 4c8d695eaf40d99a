"""What is read, and what is answered, whichever contender serves."""

import json
import random

import pytest

from siterisk import SiteriskError
from siterisk.kinds import model_settings
from siterisk.kinds.accident_type.precursors import OutcomeCutter, shipped_cues
from siterisk.kinds.accident_type.settings import NarrativeTraining
from tests.support import Folder, fit, read_rows, rows_of, write_rows
from tests.training.accident_type.conftest import LINEAR, ROWS, SAMPLE, fit_types
from training.data.preparation import prepare
from training.kinds.accident_type.bases import MULTILINGUAL_ENCODER, contenders_and_bases
from training.kinds.accident_type.sample import simulated_narratives

FOREIGN = {
    "korean": {
        "fall": "사다리에서 추락함",
        "cut": "톱날에 손이 베임",
        "trip": "케이블에 걸려 넘어짐",
    },
    "chinese": {"fall": "从梯子上坠落", "cut": "手指被锯片割伤", "trip": "被电缆绊倒"},
}
OPENINGS = {"korean": "작업자가 {}층에서 자재 운반 중 ", "chinese": "工人在{}层搬运材料时"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit_types(tmp_path_factory.mktemp("types"))


def prepared(folder, rows=ROWS, labels=(), attached=None, **data):
    settings = model_settings({"kind": "accident-type", "data": SAMPLE.data | data}, "settings")
    return prepare(write_rows(folder / "a.csv", rows), settings, list(labels), attached)


@pytest.mark.parametrize(
    "text", ["", "  ", "N/A", "?!", "fell", "Quarterly revenue beat every forecast"]
)
def test_empty_or_off_topic_text_needs_review(model, text):
    answer = model.predict({"narrative": text})
    assert answer["needs_review"] and answer["warnings"]


def test_familiar_words_that_tell_no_accident_need_review(model):
    answer = model.predict({"narrative": "A roofer was climbing a ladder near the gate."})
    assert answer["warnings"] == ["narrative: does not say what went wrong"]


def test_an_ordinary_narrative_is_answered_alike_in_capitals(model):
    text = "A roofer was climbing a ladder on the slab and fell to the ground below."
    answer = model.predict({"narrative": text})
    assert answer["prediction"] == "fall" and not answer["needs_review"]
    assert model.predict({"narrative": text.upper()}) == answer


def test_a_cause_in_the_last_sentence_of_700_words_counts(model):
    quiet = "A carpenter was in the yard near the gate. " * 78
    for cause, name in [("The blade cut his hand.", "cut"), ("He tripped over a cable.", "trip")]:
        assert model.predict({"narrative": quiet + cause})["prediction"] == name


def test_too_long_a_text_is_not_explained(model):
    with pytest.raises(SiteriskError, match="over 2,000 words"):
        model.explain({"narrative": "word " * 2_001})


@pytest.mark.parametrize("language", FOREIGN)
def test_korean_and_chinese_train_and_are_explained(language, tmp_path):
    draw, events = random.Random(0), FOREIGN[language]
    rows = [
        {
            "case": str(at),
            "narrative": OPENINGS[language].format(at) + events[name],
            "accident_type": name,
        }
        for at, name in enumerate(draw.choices(list(events), k=120))
    ]
    text = OPENINGS[language].format(7) + events["fall"]
    answer = fit_types(tmp_path, rows).explain({"narrative": text})
    strongest = max(answer["explanation"]["words"], key=lambda one: one["importance"])
    assert answer["prediction"] == "fall" and not answer["warnings"]
    assert text[strongest["start"] : strongest["end"]] in events["fall"]
    assert (
        contenders_and_bases(NarrativeTraining(), [text], {}, [])["encoder"][0]
        == MULTILINGUAL_ENCODER
    )
    assert OutcomeCutter(shipped_cues()).cut(text) == OPENINGS[language].format(7).strip()


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("He was on a ladder when he fell. He broke a leg.", "He was on a ladder"),
        ("A fitter was hurt while lifting a pump.", "while lifting a pump."),
        ("A roofer was injured. He was fixing tiles and slipped.", "He was fixing tiles"),
        ("Fit fall protection, then cut rebar and remove trip hazards.", None),
    ],
)
def test_the_cut_removes_outcomes_and_leaves_a_plan_whole(text, kept):
    assert OutcomeCutter(shipped_cues()).cut(text) == (kept or text)


def test_a_precursor_model_never_reads_the_outcome(tmp_path):
    model = fit_types(tmp_path, data={"precursors": True})
    plan = "A roofer was climbing a ladder by the stair core"
    answer = model.predict({"narrative": f"{plan} and the blade cut his hand."})
    assert answer == model.predict({"narrative": plan})
    assert (answer["prediction"], answer["text_used"]) == ("fall", plan)
    metrics = json.loads((tmp_path / "report/metrics.json").read_text())
    assert (
        metrics["with_outcome_words"]["after_it"]
        < metrics["with_outcome_words"]["before_the_cut"] / 10
    )


def test_structured_columns_are_scored_with_and_without(tmp_path):
    rows = [
        row
        | {
            "narrative": f"A fitter was at work on job {at}.",
            "trade": f"trade{row['accident_type']}",
        }
        for at, row in enumerate(ROWS)
    ]
    fit_types(tmp_path, rows, {"context": ["trade"]})
    metrics = json.loads((tmp_path / "report/metrics.json").read_text())
    assert metrics["accuracy"]["value"] > metrics["text_alone"]["accuracy"]["value"] + 0.3


def test_no_holdout_text_reaches_training_by_a_copy_a_label_or_an_extra_file(tmp_path):
    rows = ROWS + [row | {"case": f"copy {row['case']}"} for row in ROWS]
    labels = [
        {"record": {"narrative": row["narrative"]}, "label": "cut", "reviewer": "a"} for row in ROWS
    ]
    others = rows_of(simulated_narratives(100, seed=1).columns)
    extra = write_rows(
        tmp_path / "extra.csv",
        others + [row | {"narrative": row["narrative"].upper()} for row in ROWS],
    )
    found = prepared(tmp_path, rows, labels, {"extra": [extra]})
    trained = found.training_side.table.column("narrative") + found.aside["extra"].column(
        "narrative"
    )
    assert not set(map(str.lower, found.filed_holdout.table.column("narrative"))) & set(
        map(str.lower, trained)
    )
    assert 50 < len(found.aside["extra"]) <= 100


def test_an_extra_file_with_another_type_names_the_row(tmp_path):
    extra = write_rows(tmp_path / "extra.csv", [ROWS[0] | {"accident_type": "falls"}])
    with pytest.raises(SiteriskError, match=r"row 2.*Did you mean 'fall'"):
        prepared(tmp_path, attached={"extra": [extra]})


def test_two_columns_of_sentences_need_a_choice(tmp_path):
    assert prepared(tmp_path, text=None).data.record_schema.text == "narrative"
    with pytest.raises(SiteriskError, match=r"`--text`.*'narrative' or 'summary'"):
        prepared(tmp_path, [row | {"summary": row["narrative"]} for row in ROWS], text=None)


def test_prompts_and_completions_need_no_roles_and_two_types_will_do(tmp_path):
    lines = [
        json.dumps(
            {
                "prompt": f"{row['narrative']}\n\n###\n\n",
                "completion": f" {row['accident_type']} END",
            }
        )
        for row in ROWS
        if row["accident_type"] in ("fall", "cut")
    ]
    (tmp_path / "pairs.jsonl").write_text("\n".join(lines))
    model = fit(tmp_path, tmp_path / "pairs.jsonl", "accident-type", {"target": None}, LINEAR)
    answer = model.predict({"prompt": "A fitter was using a grinder and the blade cut his hand."})
    assert list(answer["probabilities"]) == ["cut", "fall"] and answer["prediction"] == "cut"


def test_the_command_line_takes_extra_files_and_shows_the_words(tmp_path):
    Folder(tmp_path).siterisk("init", "ws")
    folder, extra = Folder(tmp_path / "ws"), rows_of(simulated_narratives(100, seed=1).columns)
    roles = ["--kind", "accident-type", "--target", "accident_type"]
    folder.siterisk("add", "types", write_rows(tmp_path / "a.csv", ROWS), *roles)
    folder.siterisk("add", "types", "--extra", write_rows(tmp_path / "more.csv", extra))
    folder.set("train", "types", **LINEAR)
    folder.siterisk("train")
    new = write_rows(
        tmp_path / "new.csv", [{"Narrative": "<b>A roofer</b> fell through an opening."}]
    )
    assert read_rows(folder.siterisk("predict", "types", new).stdout)[0]["prediction"] == "fall"
    assert "Strongest: " in folder.siterisk("explain", "types", new).stdout
    folder.siterisk("explain", "types", new, "-o", "words.html")
    page = (folder / "words.html").read_text()
    assert "fell</mark>" in page and "<b>" not in page
    assert (
        json.loads((folder / "models/types/manifest.json").read_text())["trained_on"]["extra_rows"]
        > 50
    )
