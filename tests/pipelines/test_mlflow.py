"""What MLflow's users find there, and what they may do to it."""

import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from siterisk.registry import open_registry
from siterisk.workspace import Workspace
from tests.support import GIT_IDENTITY, Folder, accidents, read_rows, wait_for, write_rows

FILE = "data/injury/accidents.csv"


def runs_of(folder, parent=None):
    """Newest first."""
    registry = open_registry(Workspace(folder.path))
    experiment = registry.experiment_of("injury")
    with registry.calling(only_runs=True) as client:
        found = client.search_runs([experiment])
    return [one for one in found if one.data.tags.get("mlflow.parentRunId") == parent]


def by_hand(folder, statement):
    uri = {"MLFLOW_TRACKING_URI": folder.siterisk("mlflow", "--uri").stdout.strip()}
    script = f"import mlflow; client = mlflow.MlflowClient(); {statement}"
    return folder.run(sys.executable, "-c", script, env=uri).stdout


def test_mlflow_has_the_run_its_trials_and_its_lineage(workspace):
    registry = open_registry(Workspace(workspace.path))
    version = registry.champion("injury")
    (run,) = runs_of(workspace)
    assert (run.info.run_id, run.info.run_name) == (version.run_id, "injury: version 1")
    assert run.data.params["train.trials"] == "2" and run.data.params["data.target"] == "severity"
    assert run.data.metrics["log_loss"] < run.data.metrics["log_loss.baseline"]
    assert run.data.tags["data_hash"] in (workspace / "data/injury.dvc").read_text()
    assert run.data.tags["commit"] == workspace.run("git", "rev-parse", "HEAD~1").stdout.strip()
    trials = runs_of(workspace, parent=version.run_id)
    assert {trial.data.params["contender"] for trial in trials} == {"logistic", "lightgbm"}
    assert version.bundle.is_relative_to(workspace.path)
    for name in ("report/report.html", "report/figures/search.svg", "lineage/dvc.lock"):
        assert (version.part("model").parent / name).is_file()
    assert not list(workspace.path.glob("ml*"))

    with workspace.server("siterisk", "mlflow", ready="/health") as server:
        query = {"name": "injury", "alias": "champion"}
        found = server.http.get("/api/2.0/mlflow/registered-models/alias", params=query)
        assert found.json()["model_version"]["version"] == "1"
        report = {"run_id": version.run_id, "path": "report/report.html"}
        assert "Leaderboard" in server.http.get("/get-artifact", params=report).text


def test_trials_appear_as_they_end_and_a_kill_leaves_a_failed_run(workspace):
    workspace.set("train", trials=500)
    with workspace.background("siterisk", "train") as process:
        wait_for(
            lambda: (
                "best_validation_loss" in runs_of(workspace)[0].data.metrics
                and (runs_of(workspace)[0].info.status == "RUNNING")
            )
        )
        live = runs_of(workspace)[0]
        assert live.info.run_name == "injury: training" and runs_of(workspace, live.info.run_id)
        process.kill()
        wait_for(lambda: runs_of(workspace)[0].info.status == "FAILED")
    assert "killed" in runs_of(workspace)[0].data.tags["cause"]


def test_a_failed_training_leaves_a_failed_run_with_its_cause(workspace):
    workspace.set("train", start_from={"logistic": {"depth": 3}})
    workspace.siterisk("train", fails=True)
    failed = runs_of(workspace)[0]
    assert failed.info.status == "FAILED" and "no key 'depth'" in failed.data.tags["cause"]


@pytest.mark.parametrize("options", [(), ("--temp",)])
def test_an_experiment_has_a_run_and_is_not_registered(workspace, options):
    setting = ("-S", "models.injury.train.seed=7", "--name", "seven")
    workspace.run("dvc", "exp", "run", *options, *setting, env=GIT_IDENTITY)
    run = runs_of(workspace)[0]
    assert (run.info.run_name, run.info.status) == ("injury: experiment seven", "FINISHED")
    assert run.data.params["train.seed"] == "7" and "log_loss" in run.data.metrics
    assert [version["state"] for version in workspace.status()["versions"]] == ["champion"]
    if not options:
        assert "Searching" not in workspace.siterisk("train").stderr
        assert len(workspace.status()["versions"]) == 2


def test_changes_by_hand_are_followed_and_the_default_experiment_may_go(workspace, tmp_path):
    by_hand(workspace, "client.delete_registered_model_alias('injury', 'champion')")
    assert "has a champion" in workspace.siterisk("predict", "injury", FILE, fails=True).stderr
    by_hand(workspace, "client.set_registered_model_alias('injury', 'champion', '1')")
    with closing(sqlite3.connect(workspace / ".siterisk/mlflow.db")) as database, database:
        database.execute("DELETE FROM experiments WHERE experiment_id = 0")  # as `mlflow gc` does
    moved = Folder(shutil.move(workspace.path, tmp_path / "moved"))
    assert read_rows(moved.siterisk("predict", "injury", FILE).stdout)


def test_a_path_may_hold_what_an_address_would_escape(trained, tmp_path):
    folder = Folder(shutil.copytree(trained.path, tmp_path / "why? 100%20 #1" / "ws"))
    folder.set("policy", tolerance=1, gravest_tolerance=1)
    folder.siterisk(
        "labels", "import", "injury", write_rows(folder / "a.csv", accidents(9, seed=4))
    )
    assert "version 2 promoted" in folder.siterisk("retrain").stderr
    assert runs_of(folder)[0].info.run_name == "injury: version 2, retrained from version 1"
    assert read_rows(folder.siterisk("predict", "injury", FILE).stdout)
    assert [path.name for path in tmp_path.iterdir()] == ["why? 100%20 #1"]


def test_a_store_from_an_earlier_mlflow_is_migrated(workspace, monkeypatch):
    from alembic import command
    from mlflow.store.db import utils

    command.downgrade(
        utils._get_alembic_config(f"sqlite:///{workspace / '.siterisk/mlflow.db'}"), "-1"
    )
    # MLflow mends a store by itself only where a whole table is missing, as in its latest step.
    monkeypatch.setattr(utils, "_all_tables_exist", lambda _: True)
    assert open_registry(Workspace(workspace.path)).champion("injury").number == 1
    assert (workspace / ".siterisk/mlflow.before-upgrade.db").exists()


def test_answering_does_not_load_mlflow(workspace):
    script = "import siterisk, sys; siterisk.load('injury'); assert 'mlflow' not in sys.modules"
    workspace.run(sys.executable, "-c", script)
