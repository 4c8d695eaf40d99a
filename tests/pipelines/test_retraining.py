"""Feedback, the queue and the worker, under faults too."""

import json
import shutil
from pathlib import Path

import psutil

from tests.support import accidents, kill_family, read_rows, runs_stage, wait_for, write_rows
from training.severity.sample import LEVELS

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
    assert "version 2, which is not the champion" in workspace.siterisk("train").stderr
    assert workspace.status()["champion"] == 1


def test_a_new_search_cannot_bring_back_what_was_rolled_back(workspace):
    workspace.set("train", trials=10)
    workspace.set("policy", tolerance=0.5, gravest_tolerance=0.5)
    workspace.siterisk("train")
    workspace.siterisk("labels", "import", "injury", write_rows(workspace / "new.csv", NEW))
    assert "version 3 promoted" in workspace.siterisk("retrain").stderr
    workspace.siterisk("rollback", "injury")
    assert "rolled back version 3, which had the same data" in workspace.siterisk("train").stderr
    status = workspace.status()
    assert (status["champion"], status["versions"][3]["lineage"]["label_count"]) == (2, 400)


def test_a_flood_of_flipped_labels_is_rejected_and_can_be_retracted(workspace):
    flipped = [row | {"severity": LEVELS[3 - LEVELS.index(row["severity"])]} for row in NEW]
    with workspace.serve() as server:
        server.label(flipped, reviewer="careless")
        run = server.ended("injury-1")
        assert run["outcome"] == "rejected" and "Worse than the champion" in " ".join(
            run["reasons"]
        )
        assert server.predict(NEW[0])["version"] == 1
        done = workspace.siterisk("labels", "retract", "injury", "--reviewer", "careless")
        assert "Withdrew 400 labels" in done.stderr
        assert server.ended("injury-2")["outcome"] == "unchanged"
    listed = read_rows(workspace.siterisk("labels", "export", "injury").stdout)
    assert len(listed) == 400 and all(label["retracted_by"] for label in listed)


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
