import shutil

from serving.http.origins import refusal
from siterisk.registry import open_registry
from siterisk.workspace import Workspace
from tests.support import Folder, accidents, wait_for

ROW = accidents(1, seed=3)[0]


def test_a_champion_that_fails_to_load_leaves_the_old_one_serving(workspace):
    workspace.set("train", seed=1)
    workspace.set("policy", approval=True)
    workspace.siterisk("train")
    registry = open_registry(Workspace(workspace.path))
    (registry.version("injury", 2).bundle / "blend.json").write_text("{}")
    with workspace.serve("--no-worker") as server:
        registry.set_champion("injury", 2)
        (failure,) = wait_for(lambda: server.http.get("/models").json()["failed_to_load"])
        assert failure["version"] == 2 and "blend.json has changed" in failure["error"]
        assert server.predict(ROW)["version"] == 1


def test_a_bento_serves_with_no_workspace(workspace, tmp_path):
    expected = workspace.siterisk("predict", "injury", "data/injury/accidents.csv").stdout
    builder, host = ({"BENTOML_HOME": str(tmp_path / name)} for name in ("builder", "host"))
    tag = workspace.siterisk("build", "injury:1", "-o", tmp_path / "a.bento", env=builder).stdout
    shutil.rmtree(workspace.path)
    elsewhere = Folder(tmp_path)
    elsewhere.run("bentoml", "import", tmp_path / "a.bento", env=host)
    (source,) = tmp_path.glob("host/bentos/siterisk/*/src")
    assert {path.name for path in source.glob("*/")} >= {"siterisk", "serving", "bundles"}
    with elsewhere.server("bentoml", "serve", tag.strip(), env=host) as server:
        answer = server.predict(accidents(1_200)[0])
        assert f",{answer['probabilities']['first aid']}," in expected.splitlines()[1]
        listening = [one for one in server.process.net_connections() if one.status == "LISTEN"]
        assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
        refused = server.post("/feedback", labels=[{"record": ROW, "label": "fatal"}])
        assert refused.status_code == 409 and "nothing was stored" in refused.text
        assert server.http.get("/models", headers={"host": "other.example"}).status_code == 403


def test_a_caller_on_another_machine_is_refused():
    headers = {b"host": b"localhost:3000"}
    assert refusal({"client": ("::1", 1)}, headers, needs_keys=False) is None
    assert "own machine" in refusal({"client": ("192.0.2.1", 1)}, headers, needs_keys=False)
