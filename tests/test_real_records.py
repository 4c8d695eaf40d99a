"""The loop and the leak checks on public accident records."""

import json
import threading

import httpx
import pytest

from siterisk.kinds import model_settings
from tests.support import Folder, fit, read_rows, real_file, wait_for, write_rows
from training.data.preparation import prepare

TARGET = "Degree of Injury"


def test_add_train_predict_serve_label_and_retrain(tmp_path):
    file = real_file("investigation_factors.csv")
    rows = read_rows(file.read_text())
    Folder(tmp_path).siterisk("init", "ws")
    folder = Folder(tmp_path / "ws")
    folder.siterisk(
        "add", "injury", file, "--kind", "severity", "--target", TARGET, "--ignore", "fold"
    )
    assert "version 1 is the champion" in folder.siterisk("train").stderr
    score = json.loads((folder / "reports/injury/metrics.json").read_text())["log_loss"]
    assert score["high"] < score["baseline"]
    done = folder.siterisk("predict", "injury", write_rows(tmp_path / "new.csv", rows[:5]))
    assert "61% Fatal" in done.stderr
    added = ["prediction", "probability_Nonfatal", "probability_Fatal", "needs_review", "warnings"]
    assert list(read_rows(done.stdout)[0]) == [*rows[0], *added]

    # A kind of event that the records lack, and that the labels say is survived.
    distinct = {(row["Environmental Factor"], row["Human Factor"]): row for row in rows}
    taught = [row | {"Event type": "Drone strike"} for row in distinct.values()][:21]
    labels = [{"record": row, "label": "nonfatal"} for row in taught[:20]]
    with folder.serve() as server:
        before, statuses, ending = server.predict(taught[20]), [], threading.Event()

        def keep_asking():
            with httpx.Client(base_url=server.url, timeout=60) as http:
                while not ending.wait(0.02):
                    statuses.append(None)
                    question = {"model": "injury", "records": rows[:1]}
                    statuses[-1] = http.post("/predict", json=question).status_code

        asking = threading.Thread(target=keep_asking)
        asking.start()
        try:
            assert server.post("/feedback", labels=labels[:19]).json()["retraining"] is None
            reply = server.post("/feedback", labels=labels[19:]).json()
            assert reply == {"accepted": 1, "waiting": 20, "retraining": "injury-1"}
            assert server.ended("injury-1")["outcome"] == "promoted"
            wait_for(lambda: server.predict(rows[0])["version"] == 2)
        finally:
            ending.set()
            asking.join()
        assert set(statuses) == {200}
        after = server.predict(taught[20])
        assert before["warnings"] and not after["warnings"]
        assert after["probabilities"]["Fatal"] < before["probabilities"]["Fatal"] - 0.1

        flip = {"Fatal": "Nonfatal", "Nonfatal": "Fatal"}
        flood = [{"record": row, "label": flip[row[TARGET]]} for row in rows[:1_500]]
        run = server.ended(server.post("/feedback", labels=flood).json()["retraining"])
        assert (run["outcome"], run["version"]) == ("unchanged", 2)
        assert server.predict(rows[0])["version"] == 2


def test_published_investigations_lose_their_leaks():
    settings = model_settings({"kind": "severity", "data": {"target": TARGET}}, "settings")
    data = prepare(real_file("osha_investigations_as_published.csv"), settings, []).data
    columns = {column.name: column for column in data.columns}
    for name in ("Event Date", "summary_nr", "Abstract Text", "Nature of Injury", "Part of Body"):
        assert columns[name].role == "left out" and columns[name].note, name
    assert "after the accident" in columns["fat_cause"].note
    for name in ("Event type", "Human Factor", "Environmental Factor", "Project Type"):
        assert (columns[name].role, columns[name].note) == ("input", "")


def test_mine_levels_are_ordered_and_the_rarest_is_kept(tmp_path):
    file = real_file("mine_injuries.csv")
    model = fit(tmp_path, file, data={"target": "severity", "ignore": ["fold"]})
    levels = ["medical treatment", "restricted work", "days away", "permanent or fatal"]
    probabilities = model.predict(read_rows(file.read_text())[0])["probabilities"]
    assert list(probabilities) == levels
    assert min(probabilities.values()) > 0
    assert sum(probabilities.values()) == pytest.approx(1, abs=1e-5)
