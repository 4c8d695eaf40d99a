"""A kind that the source has never heard of goes round the whole loop."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import Folder, launch_browser, read_rows, wait_for

DIVER = {"trade": "diver"}
pytestmark = pytest.mark.xdist_group("sixth kind")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment in which the package is installed."""
    base = tmp_path_factory.mktemp("installed")
    source = shutil.copytree(Path(__file__).with_name("sixth_kind"), base / "source")
    options = ("--no-index", "--no-build-isolation", "--target", base / "packages")
    Folder(base).run(sys.executable, "-m", "pip", "install", *options, source)
    return {"PYTHONPATH": str(base / "packages")}


def test_a_contender_from_another_package_is_tuned_and_serves_without_it(workspace, installed):
    workspace.set("train", contenders=["discriminant"])
    workspace.set("policy", tolerance=1, gravest_tolerance=1)
    assert "no contender is 'discriminant'" in workspace.siterisk("train", fails=True).stderr
    assert "version 2 is the champion" in workspace.siterisk("train", env=installed).stderr
    assert "discriminant" in (workspace / "reports/injury/training.json").read_text()
    assert read_rows(workspace.siterisk("predict", "injury", "data/injury/accidents.csv").stdout)


def review_in_the_browser(server):
    with sync_playwright() as tool, launch_browser(tool) as browser:
        (page := browser.new_page()).goto(f"{server.url}/ui/#review")
        page.get_by_label("Your answer").fill("60")
        page.get_by_role("button", name="Save my values").click()
        expect(page.locator(".saved")).to_be_visible()


def test_a_kind_written_against_the_contract_needs_nothing_else(tmp_path, installed):
    Folder(tmp_path).siterisk("init", "ws")
    folder = Folder(tmp_path / "ws", installed | {"BENTOML_HOME": str(tmp_path / "bentoml")})
    sample = "from lost_days.training import simulated_absences as s; s().write(Path('..'))"
    folder.run(sys.executable, "-c", f"from pathlib import Path; {sample}")
    file = tmp_path / "simulated-absences.csv"
    assert "[lost-days] Longer" in " ".join(folder.siterisk("add", "--help").stdout.split())
    roles = ("--target", "days", "--id", "case", "--longest", 90)
    folder.siterisk("add", "injury", file, "--kind", "lost-days", *roles)
    assert "longest: 90" in (folder / "params.yaml").read_text()
    folder.set("policy", tolerance=0.1)
    assert "version 1 is the champion" in folder.siterisk("train").stderr
    rows = read_rows(folder.siterisk("predict", "injury", file).stdout)
    assert max(abs(float(row["prediction"]) - float(row["days"])) for row in rows) < 5
    assert "trade: roofer" in folder.siterisk("explain", "injury", file).stdout

    with folder.serve() as server:
        server.post("/predict", records=[DIVER] * 150)
        assert server.http.get("/review?model=injury").json()["waiting"] == 1
        drift = wait_for(lambda: folder.status()["drift"])
        assert [one["drifted"] for one in drift["columns"]] == [True, True]
        labels = [{"record": DIVER | {"case": f"new {at}"}, "label": 60} for at in range(19)]
        assert "as a number" in server.post("/feedback", labels=[labels[0] | {"label": "a"}]).text
        review_in_the_browser(server)
        server.post("/feedback", labels=labels)
        assert server.ended("injury-1")["outcome"] == "promoted"
        wait_for(lambda: server.predict(DIVER)["prediction"] == 60)
        folder.siterisk("rollback", "injury")
        wait_for(lambda: server.predict(DIVER)["needs_review"])

    assert len(read_rows(folder.siterisk("labels", "export", "injury").stdout)) == 20
    tracking = {"MLFLOW_TRACKING_URI": folder.siterisk("mlflow", "--uri").stdout.strip()}
    script = (
        "import mlflow, pandas\n"
        "model = mlflow.pyfunc.load_model('models:/injury/2')\n"
        "print(model.predict(pandas.DataFrame({'trade': ['diver']})).prediction[0])"
    )
    assert folder.run(sys.executable, "-c", script, env=tracking).stdout == "60.0\n"
    tag = folder.siterisk("build", "injury:2").stdout.strip()
    with folder.server("bentoml", "serve", tag) as bento:
        assert bento.predict(DIVER)["prediction"] == 60
