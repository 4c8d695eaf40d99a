"""What every kind must do."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

import siterisk
from siterisk.identity import row_identities, side_keys
from siterisk.kinds import KINDS
from siterisk.model import Model
from tests.support import Folder, fit, rows_of

BUDGET = {"trials": 2, "folds": 2}


@dataclass
class Case:
    kind: str
    folder: Path
    rows: list
    data: dict
    train: dict
    model: Model

    def fit_again(self, folder, **options):
        return fit(folder, self.rows, self.kind, self.data, self.train, **options)


@pytest.fixture(scope="module", params=KINDS)
def case(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("contract")
    sample = resolve_name(KINDS[kind].sample)(500)
    rows = rows_of(sample.columns)
    settings = (sample.data, sample.train | BUDGET)
    return Case(kind, folder, rows, *settings, fit(folder, rows, kind, *settings))


def test_bundle_holds_no_pickle(case):
    for path in (case.folder / "bundle").iterdir():
        assert path.suffix in {".json", ".onnx", ".safetensors", ".npy"}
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
    assert case.fit_again(tmp_path).predictor.bundle.digest == case.model.predictor.bundle.digest


def test_a_record_scores_the_same_alone_in_a_batch_and_in_a_frame(case):
    alone = [case.model.predict(row) for row in case.rows[:150]]
    for one, other in zip(alone, case.model.predict(case.rows[:150]), strict=True):
        assert one == other | {"probabilities": pytest.approx(other["probabilities"], abs=2e-6)}
    frame = case.model.predict(pd.DataFrame(case.rows[:150], index=range(7, 157)))
    assert list(frame.index) == list(range(7, 157))
    assert list(frame.prediction) == [answer["prediction"] for answer in alone]
    for label in alone[0]["probabilities"]:
        expected = [one["probabilities"][label] for one in alone]
        assert list(frame[f"probability_{label}"]) == pytest.approx(expected, abs=2e-6)


def test_it_beats_the_trivial_answer_on_rows_that_it_never_saw(case):
    score = json.loads((case.folder / "report/metrics.json").read_text())["log_loss"]
    assert score["low"] < score["value"] < score["high"]
    assert score["value"] < score["baseline"]
    predictor = case.model.predictor
    identities = row_identities(predictor.schema, predictor.table(case.rows))
    sides = side_keys(predictor.schema, predictor.table(case.rows), identities)
    seen = np.isin(identities, predictor.bundle.trained_identities())
    assert np.array_equal(seen, sides / 2.0**64 >= predictor.bundle.settings.data.holdout)


def test_an_unseen_category_is_answered_and_flagged(case):
    for field in case.model.predictor.schema.fields:
        if field.type == "category":
            answer = case.model.predict(case.rows[0] | {field.name: "Never seen"})
            assert answer["needs_review"]
            assert answer["warnings"] == [f"{field.name}: 'never seen' was not seen in training"]
            assert sum(answer["probabilities"].values()) == pytest.approx(1, abs=1e-5)


def test_contributions_add_up_to_the_answer(case):
    for answer in case.model.explain(case.rows[:3]):
        found = answer["explanation"]
        if "factors" not in found:
            pytest.skip("This kind explains by words.")
        total = found["typical_probability"] + sum(one["contribution"] for one in found["factors"])
        assert total == pytest.approx(answer["probabilities"][answer["prediction"]], abs=1e-4)


def test_retraining_reuses_the_tuning_and_learns_from_labels(case, tmp_path):
    predictor, target = case.model.predictor, case.data["target"]
    label = predictor.label_schema()["enum"][-1]
    taught = [row for row in case.rows if row[target] != label][:30]
    labels = [{"record": row, "label": label, "reviewer": "a"} for row in taught]
    child = case.fit_again(tmp_path, labels=labels, parent=predictor.bundle).predictor
    table = predictor.table(taught)
    assert child.losses(table, [label] * 30).mean() < predictor.losses(table, [label] * 30).mean()
    before, after = (
        json.loads((folder / "report/training.json").read_text())["trials"]
        for folder in (case.folder, tmp_path)
    )
    assert all(trial["params"] in [one["params"] for one in before] for trial in after)


def test_a_damaged_bundle_is_refused(case, tmp_path):
    copy = shutil.copytree(case.folder / "bundle", tmp_path / "copy")
    largest = max(copy.iterdir(), key=lambda path: path.stat().st_size)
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
