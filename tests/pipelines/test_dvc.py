"""The workspace as a DVC and MLflow project."""

import json
import shutil
import sys

import pytest

import siterisk
from pipelines.workspace.init import TEMPLATES
from tests.support import (
    QUICK,
    ROOT,
    Folder,
    accidents,
    read_rows,
    wait_for,
    write_rows,
)

ROLES = ("--kind", "severity", "--target", "severity")


def test_the_checkout_is_a_workspace_like_any_other():
    assert (ROOT / "dvc.yaml").read_text() == (TEMPLATES / "dvc.yaml").read_text()
    assert (ROOT / ".dvc/config").read_text() == (TEMPLATES / "dvc-config").read_text()


def test_only_what_changed_is_trained(workspace, tmp_path):
    workspace.siterisk("add", "second", write_rows(tmp_path / "b.csv", accidents(400, 5)), *ROLES)
    workspace.set("train", "second", **QUICK)
    workspace.set("policy", retrain_after=5)
    messages = workspace.siterisk("train").stderr
    assert "train@second" in messages and "@injury" not in messages
    assert "injury: up to date" in messages and "second: version 1 is the champion" in messages
    assert "Running stage" not in workspace.siterisk("train").stderr
    assert workspace.run("dvc", "status", "--json").stdout.strip() == "{}"
    assert '"prepare@second" -> "train@second"' in workspace.run("dvc", "dag", "--dot").stdout


def test_newer_data_is_a_new_version_and_an_old_commit_gives_back_its_model(workspace, tmp_path):
    manifest = workspace / "models/injury/manifest.json"
    first = manifest.read_bytes()
    workspace.siterisk(
        "add", "injury", write_rows(tmp_path / "newer.csv", accidents(1_200) + accidents(1_500, 3))
    )
    workspace.siterisk("train")
    workspace.commit()
    old, new = (version["lineage"] for version in workspace.status()["versions"])
    assert old["data_hash"] != new["data_hash"] and old["settings_hash"] == new["settings_hash"]
    difference = json.loads(workspace.run("dvc", "metrics", "diff", "HEAD~1", "--json").stdout)
    assert difference["reports/injury/metrics.json"]["holdout_rows"]["diff"] > 100
    workspace.run("dvc", "plots", "diff", "HEAD~1")
    assert "calibration.csv" in (workspace / "dvc_plots/index.html").read_text()

    workspace.run("git", "checkout", "HEAD~1")
    workspace.run("dvc", "checkout")
    assert manifest.read_bytes() == first
    workspace.run("dvc", "repro", "--force")
    assert manifest.read_bytes() == first


def test_a_killed_search_resumes(workspace):
    workspace.set("train", trials=25)
    with workspace.background("siterisk", "train") as process:
        wait_for(lambda: len(list(workspace.path.glob(".siterisk/studies/*/*/*/*.npy"))) > 1)
        children = process.children(recursive=True)
        process.kill()
        wait_for(lambda: not any(one.is_running() and one.status() != "zombie" for one in children))
    assert "Resuming" in workspace.siterisk("train").stderr
    trials = json.loads((workspace / "reports/injury/training.json").read_text())["trials"]
    assert [trial["number"] for trial in trials] == list(range(25))


def test_a_moved_workspace_answers_alike_by_cli_python_and_pyfunc(workspace, tmp_path):
    rows = accidents(5, seed=9)
    rows[0]["height_m"] = ""
    expected = siterisk.load("injury", workspace.path).predict(rows)
    moved = Folder(shutil.move(workspace.path, tmp_path / "moved"))
    file = write_rows(tmp_path / "new.csv", rows)
    script = (
        "import mlflow, pandas, sys\n"
        "model = mlflow.pyfunc.load_model('models:/injury@champion')\n"
        "assert 'height_m' in model.metadata.signature.inputs.input_names()\n"
        "print(model.predict(pandas.read_csv(sys.argv[1])).to_csv())"
    )
    by_cli = moved.siterisk("predict", "injury", file)
    uri = moved.siterisk("mlflow", "--uri").stdout.strip()
    strict = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"}
    by_pyfunc = moved.run(sys.executable, "-c", script, file, env=strict)
    for done in (by_cli, by_pyfunc):
        found = [float(row["probability_fatal"]) for row in read_rows(done.stdout)]
        assert found == [answer["probabilities"]["fatal"] for answer in expected]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("injury", "new.csv", "--target", "severty"), "Did you mean 'severity'"),
        (("injury", "absent.csv"), "There is no file"),
        (("other", "new.csv"), "needs `--kind`"),
        (("other", "new.csv", "--kind", "severity"), "--target: Field required"),
        (("other", "new.csv", *ROLES, "--levels", "first aid,fatal"), "is not among the levels"),
        (("../up", "new.csv", *ROLES), "cannot name a model"),
    ],
)
def test_a_failed_add_leaves_the_workspace_as_it_was(workspace, arguments, message):
    write_rows(workspace / "new.csv", accidents(100))
    assert message in workspace.siterisk("add", *arguments, fails=True).stderr
    assert workspace.run("git", "status", "--porcelain").stdout == "?? new.csv\n"
    assert [path.name for path in workspace.path.glob("data/*/*")] == ["accidents.csv"]
