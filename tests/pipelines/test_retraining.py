"""Feedback, the queue and the worker, under faults too."""

import json
import shutil
from pathlib import Path

import psutil

from tests.support import accidents, kill_family, read_rows, runs_stage, wait_for, write_rows
from training.kinds.severity.sample import LEVELS

NEW = accidents(400, seed=7)
TAUGHT = [row | {"activity": "tunnelling", "severity": "fatal"} for row in NEW[:21]]


def test_informative_labels_change_the_answer_and_a_rollback_holds(workspace):
    workspace.set("data", ignore=["activity"])  # half-edited, and never trained
    workspace.set("policy", tolerance=0.03)
    with workspace.serve() as server:
        mild = TAUGHT[20] | {"protection": "partial", "height_m": 2}
        assert server.predict(mild)["prediction"] != "fatal"
        assert server.label(TAUGHT[:20])["retraining"] == "injury-1"
        assert server.ended("injury-1")["outcome"] == "promoted"
        wait_for(lambda: server.predict(mild)["version"] == 2)
        assert server.predict(mild)["prediction"] == "fatal"
        status = workspace.status()
        version = status["versions"][1]
        assert (version["lineage"]["parent_version"], status["labels_waiting"]) == (1, 0)
        labels = Path(version["report"]).parent.parent / "lineage/labels.json"
        assert json.loads(labels.read_text()) == list(range(1, 21))
        assert "already seen every label" in workspace.siterisk("retrain").stderr

        workspace.siterisk("rollback", "injury")
        wait_for(lambda: server.predict(mild)["version"] == 1)
    workspace.set("data", ignore=[])
    assert "Version 1 is the champion" in workspace.siterisk("train").stderr
    assert workspace.status()["champion"] == 1


def test_rolled_back_labels_stay_out_until_they_are_released(workspace):
    workspace.siterisk("labels", "import", "injury", write_rows(workspace / "new.csv", NEW[:200]))
    assert "version 2 promoted" in workspace.siterisk("retrain").stderr
    assert (
        "not the champion"
        in workspace.siterisk("rollback", "injury", "--from", 1, fails=True).stderr
    )
    assert "set aside 200 labels" in workspace.siterisk("rollback", "injury", "--from", 2).stderr
    workspace.siterisk("labels", "import", "injury", write_rows(workspace / "new.csv", NEW[:201]))
    workspace.siterisk("train")
    assert "200 labels are set aside. Version 2 held them" in workspace.siterisk("status").stdout
    workspace.siterisk("labels", "release", "injury", "--version", 2)
    status = workspace.status()
    assert [one["lineage"]["label_count"] for one in status["versions"]] == [0, 200, 1]
    assert (status["labels_set_aside"], status["runs"][0]["state"]) == ([], "queued")


def test_a_careless_reviewer_is_set_aside_and_withdrawn_labels_leave_the_champion(workspace):
    flipped = [row | {"severity": LEVELS[3 - LEVELS.index(row["severity"])]} for row in NEW[:200]]
    with workspace.serve() as server:
        server.label(flipped, reviewer="careless")
        assert server.ended("injury-1")["outcome"] == "unchanged"
        server.label(NEW[100:], reviewer="careful")
        assert server.ended("injury-2")["outcome"] == "promoted"
        listed = server.http.get("/labels?model=injury&count=5").json()
    careful, careless = listed["reviewers"]
    assert (careful["labels"], careful["set_aside"], careless["set_aside"][0]["labels"]) == (
        300,
        [],
        200,
    )
    assert careful["with_others"] == careless["with_others"] == {"agreed": 0, "of": 100}
    assert careless["with_model"]["agreed"] < 40 and careful["with_model"]["agreed"] > 150
    assert (listed["disputed_cases"], len(listed["disagreements"]), len(listed["labels"])) == (
        100,
        5,
        5,
    )
    assert (
        "200: They call mild cases grave" in workspace.siterisk("labels", "list", "injury").stdout
    )

    with workspace.serve("--no-worker") as server:
        reply = server.post("/labels/retract", reviewer="careful").json()
        assert reply == {"labels": 300, "retraining": "injury-3"}
        assert server.post("/labels/retract", reviewer="careful").status_code == 409
        assert server.http.get("/status").json()["models"][0]["withdrawn_in_champion"] == 300
    assert "still holds 300 withdrawn" in workspace.siterisk("status").stdout
    assert "withdrawn labels" in workspace.siterisk("build", fails=True).stderr
    workspace.siterisk("retrain")
    status = workspace.status()
    assert status["champion"] != 2 and status["withdrawn_in_champion"] == 0
    refused = workspace.siterisk("promote", "injury", 2, "--force", fails=True)
    assert "holds 300 withdrawn labels" in refused.stderr
    log = read_rows(workspace.siterisk("labels", "export", "injury").stdout)
    assert [one["label_state"] for one in log] == ["set aside"] * 200 + ["retracted"] * 300


def test_kills_lose_no_label_and_the_run_finishes(workspace):
    with workspace.serve("--no-worker") as server:
        server.label(NEW[:20])
        server.process.kill()
    with workspace.serve() as server:
        wait_for(lambda: runs_stage(server.process, "prepare"))
        family = server.process.children(recursive=True)
        server.process.kill()
        wait_for(lambda: not any(one.is_running() and one.status() != "zombie" for one in family))
    with workspace.background("siterisk", "worker") as worker:
        wait_for(lambda: runs_stage(worker, "train"))
        kill_family(worker)
    with workspace.serve() as server:
        wait_for(lambda: runs_stage(server.process, "prepare"))
        server.process.children()[0].send_signal(psutil.signal.SIGKILL)  # the worker alone
        assert server.ended("injury-1")["state"] == "finished"
    status = workspace.status()
    assert [version["lineage"]["label_count"] for version in status["versions"]] == [0, 20]
    assert len(status["runs"]) == 1


def test_labels_that_arrive_mid_run_go_into_the_next_and_train_waits_its_turn(workspace):
    workspace.set("policy", tolerance=0.1, gravest_tolerance=1)
    with workspace.serve() as server:
        server.label(NEW[:20])
        wait_for(lambda: runs_stage(server.process, "prepare"))
        assert server.label(NEW[20:45]) == {"accepted": 25, "waiting": 25, "retraining": "injury-2"}
        assert "Waiting for another training" in workspace.siterisk("train").stderr
        assert server.ended("injury-2")["state"] == "finished"
        assert set(server.runs()) == {"injury-1", "injury-2"}
    status = workspace.status()
    counts = [version["lineage"]["label_count"] for version in status["versions"]]
    assert counts[:3] == [0, 20, 45] and status["labels_waiting"] == 0


def test_a_failed_run_shows_its_cause_and_keeps_its_labels(workspace, tmp_path):
    shutil.move(workspace / ".dvc/cache", tmp_path / "cache")
    with workspace.serve() as server:
        server.label(NEW[:20])
        run = server.ended("injury-1")
    assert run["state"] == "failed" and "is not in DVC's cache" in run["error"]
    assert workspace.status()["labels_waiting"] == 20
    shutil.rmtree(workspace / ".dvc/cache", ignore_errors=True)
    shutil.move(tmp_path / "cache", workspace / ".dvc/cache")
    assert "Run injury-2 (requested): finished, version 2" in workspace.siterisk("retrain").stderr
