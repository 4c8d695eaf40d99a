"""What every kind must do."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import siterisk
from serving.feedback.checking import checked_labels
from serving.feedback.sheets import log_columns, sheet_labels
from serving.http.bodies import Label
from siterisk.kinds import KINDS
from siterisk.tables.frames import flat_columns
from siterisk.tables.identity import row_identities, side_keys
from siterisk.tables.reading import read_table
from siterisk.tables.writing import write_table
from tests.cases import Case
from tests.support import Folder

# The tests of one kind share its model, so they share a worker.
CASES = [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in KINDS]


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    return Case(request.param, tmp_path_factory.mktemp("contract"))


def test_bundle_holds_no_pickle(case):
    for path in (case.folder / "bundle").rglob("*.*"):
        assert path.suffix in {".json", ".onnx", ".safetensors", ".npy", ".faiss"}
        if path.suffix == ".npy":
            np.load(path, allow_pickle=False)


def test_moved_bundle_answers_in_a_fresh_process_without_training_libraries(case, tmp_path):
    shutil.copytree(case.folder / "bundle", tmp_path / "elsewhere")
    script = (
        "import json, sys, siterisk\n"
        "answers = siterisk.load('elsewhere').explain(json.loads(sys.argv[1]))\n"
        "assert not {'torch', 'sklearn', 'lightgbm', 'training', 'mlflow'} & set(sys.modules)\n"
        "print(json.dumps(answers))"
    )
    done = Folder(tmp_path).run(sys.executable, "-c", script, json.dumps(case.rows[:3]))
    assert json.loads(done.stdout) == case.model.explain(case.rows[:3])


def test_same_inputs_give_the_same_bundle(case, tmp_path):
    assert case.fit(tmp_path).predictor.bundle.digest == case.model.predictor.bundle.digest


def test_a_record_scores_the_same_alone_in_a_batch_and_in_a_frame(case):
    predictor = case.model.predictor
    if not (
        by_record := [
            one
            for one in ("predict", "match")
            if one in predictor.operations.keys() - predictor.grouped
        ]
    ):
        pytest.skip("it answers only for groups of records")
    (operation, *_) = by_record
    ask, rows = getattr(case.model, operation), case.rows[:150]
    alone = pd.DataFrame(flat_columns([ask(row) for row in rows]), index=range(7, 157))
    for found in (
        pd.DataFrame(flat_columns(ask(rows)), index=alone.index),
        ask(pd.DataFrame(rows, index=alone.index)),
    ):
        pd.testing.assert_frame_equal(found, alone, atol=2e-6)


def test_it_beats_the_trivial_answer_on_rows_that_it_never_saw_or_admits_that_none_show_it(case):
    metrics, predictor = (
        json.loads((case.folder / "report/metrics.json").read_text()),
        case.model.predictor,
    )
    assert predictor.misbehaviour() == []
    if case.file is None:
        assert metrics == {"holdout_rows": 0} and case.model.predict(case.rows[0])["unvalidated"]
        return
    score = metrics["log_loss"]
    assert score["low"] < score["value"] < score["high"]
    assert score["value"] < score["baseline"]
    if case.kind == "site-forecast":  # its holdout is the latest weeks, which its own tests check
        return
    table = predictor.table(case.rows)
    identities = row_identities(predictor.schema, table)
    held = (
        side_keys(predictor.schema, table, identities) / 2.0**64
        < predictor.bundle.settings.data.holdout
    )
    assert np.array_equal(np.isin(identities, predictor.bundle.trained_identities), ~held)


def test_labels_go_to_a_spreadsheet_and_come_back_the_same(case, tmp_path):
    predictor = case.model.predictor
    labels = checked_labels(
        predictor, [Label(record=row, label=case.label) for row in case.rows[:5]]
    )
    stored = {"id": 1, "at": "", "reviewer": "a", "version": 1, "retracted_by": None}
    stored |= {"standing": True, "aside": ""}
    write_table([log_columns([vars(label) | stored for label in labels])], tmp_path / "log.xlsx")
    assert sheet_labels(predictor, read_table(tmp_path / "log.xlsx"), [], "b") == (
        {"a": labels},
        {},
    )


def test_retraining_reuses_the_tuning_and_learns_from_labels(case, tmp_path):
    predictor, label = case.model.predictor, case.label
    losses = predictor.losses(predictor.table(case.rows), [label] * len(case.rows))
    taught = [case.rows[row] for row in np.argsort(losses, kind="stable")[len(losses) // 4 :][:30]]
    labels = [{"record": row, "label": label, "reviewer": "a"} for row in taught]
    child = case.fit(tmp_path, labels=labels, parent=predictor.bundle).predictor
    table = predictor.table(taught)
    assert child.losses(table, [label] * 30).mean() < predictor.losses(table, [label] * 30).mean()
    before, after = (
        json.loads((folder / "report/training.json").read_text())["trials"]
        for folder in (case.folder, tmp_path)
    )
    assert not before or all(one["params"] in [old["params"] for old in before] for one in after)


def test_a_damaged_bundle_is_refused(case, tmp_path):
    copy = shutil.copytree(case.folder / "bundle", tmp_path / "copy")
    largest = max(copy.rglob("*.*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-9])
    with pytest.raises(siterisk.SiteriskError, match="not a whole bundle"):
        siterisk.load(copy)


def test_a_bundle_that_answers_differently_is_refused(case, tmp_path):
    copy = shutil.copytree(case.folder / "bundle", tmp_path / "copy")
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["checks"][0]["answer"]["prediction"] = "something else"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(siterisk.SiteriskError, match="once answered"):
        siterisk.load(copy)


def test_no_records_get_no_answers(case):
    assert case.model.predict([]) == []
    assert case.model.predict(pd.DataFrame(case.rows)[:0]).empty


of_severity = pytest.mark.parametrize("case", CASES[:2], indirect=True)


@of_severity
def test_an_unseen_category_is_answered_and_flagged(case):
    for field in case.model.predictor.schema.fields:
        if field.type == "category":
            answer = case.model.predict(case.rows[0] | {field.name: "Never seen"})
            assert answer["needs_review"]
            assert answer["warnings"] == [f"{field.name}: 'never seen' was not seen in training"]
            assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=1e-5)


@of_severity
def test_contributions_add_up_to_the_answer(case):
    for answer in case.model.explain(case.rows[:3]):
        found = answer["explanation"]
        total = found["typical_probability"] + sum(one["contribution"] for one in found["factors"])
        assert total == pytest.approx(answer["probabilities"][answer["prediction"]], abs=1e-4)
