from getpass import getuser

from pipelines.release.promotion import Promotions
from siterisk.registry import open_registry
from siterisk.store.decisions import Action
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace


def champion(folder):
    return open_registry(Workspace(folder.path)).champion("injury").number


def test_approval_promotion_and_a_rollback_that_lasts(workspace):
    assert "no earlier champion" in workspace.siterisk("rollback", "injury", fails=True).stderr
    workspace.set("policy", approval=True, tolerance=0.1, gravest_tolerance=1)
    workspace.set("train", seed=1)
    assert "version 2 awaits" in workspace.siterisk("train").stderr
    assert champion(workspace) == 1
    workspace.siterisk("promote", "injury")
    assert champion(workspace) == 2
    workspace.siterisk("rollback", "injury", "--reason", "Odd answers on site")
    workspace.set("policy", approval=False)
    assert "not the champion" in workspace.siterisk("train").stderr
    status = workspace.status()
    assert [version["state"] for version in status["versions"]] == ["champion", "rolled back"]
    assert [(one["action"], one["version"], one["who"]) for one in status["decisions"]] == [
        ("promoted", 1, "gate"),
        ("awaiting approval", 2, "gate"),
        ("promoted", 2, getuser()),
        ("rolled back", 1, getuser()),
    ]
    assert "Odd answers on site" in workspace.siterisk("status").stdout

    stores = Stores(Workspace(workspace.path))
    stores.decisions.add("injury", 2, Action.PROMOTED, "killed before the alias moved", [], {})
    with Promotions(stores, "injury").locked():
        assert champion(workspace) == 2


def test_only_force_overrules_the_gate(workspace):
    workspace.siterisk("add", "injury", "--ignore", "activity")
    assert "version 2 was rejected" in workspace.siterisk("train").stderr
    assert "--force" in workspace.siterisk("promote", "injury", "2", fails=True).stderr
    assert "no version 9" in workspace.siterisk("promote", "injury", "9", fails=True).stderr
    assert champion(workspace) == 1
    workspace.siterisk("promote", "injury", "2", "--force")
    rivals = Promotions(Stores(Workspace(workspace.path)), "injury").rivals()
    assert [rival.number for rival in rivals] == [2]
