import shutil

from siterisk.registry import open_registry
from siterisk.workspace import Workspace
from tests.support import Folder, accidents, write_rows


def test_a_restored_clone_has_everything_and_goes_on(workspace, tmp_path):
    workspace.set("policy", tolerance=1, gravest_tolerance=1)
    for seed in (1, 2):
        workspace.set("train", seed=seed)
        workspace.siterisk("train")
    with open_registry(Workspace(workspace.path)).calling() as client:
        client.delete_model_version("injury", "2")
    workspace.siterisk(
        "labels", "import", "injury", write_rows(tmp_path / "a.csv", accidents(9, 7))
    )
    workspace.siterisk("labels", "retract", "injury", 1)  # leaves a run in the queue
    workspace.siterisk("keys", "create", "a", "--role", "admin")
    assert "9 labels and 2 versions" in workspace.siterisk("backup", tmp_path / "a.zip").stderr
    assert "exists" in workspace.siterisk("backup", tmp_path / "a.zip", fails=True).stderr
    assert "already hold" in workspace.siterisk("restore", tmp_path / "a.zip", fails=True).stderr

    ignored = shutil.ignore_patterns(".siterisk")
    clone = Folder(shutil.copytree(workspace.path, tmp_path / "clone", ignore=ignored))
    whole = (tmp_path / "a.zip").read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"?" * 999 + whole[middle + 999 :]):
        (tmp_path / "b.zip").write_bytes(damaged)
        assert (
            "not a whole file" in clone.siterisk("restore", tmp_path / "b.zip", fails=True).stderr
        )
    clone.siterisk("restore", tmp_path / "a.zip")
    file = "data/injury/accidents.csv"
    for command in (("labels", "export", "injury"), ("keys", "list"), ("predict", "injury", file)):
        assert clone.siterisk(*command).stdout == workspace.siterisk(*command).stdout
    before, after = workspace.status(), clone.status()
    assert [one["version"] for one in after["versions"]] == [1, 3]
    assert all(before[part] == after[part] for part in ("champion", "decisions", "policy"))
    assert [run["state"] for run in after["runs"]] == ["queued"]
    assert "version 4 promoted" in clone.siterisk("retrain").stderr
