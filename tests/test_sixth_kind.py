"""A kind that the source has never heard of goes round the whole loop."""

import sys
from pathlib import Path

from tests.sixth_kind.lost_days import simulated_absences
from tests.support import Folder, read_rows, wait_for

DIVER = {"trade": "diver"}


def test_a_kind_written_against_the_contract_needs_nothing_else(tmp_path):
    Folder(tmp_path).siterisk("init", "ws")
    path = {"PYTHONPATH": str(Path(__file__).with_name("sixth_kind"))}
    folder = Folder(tmp_path / "ws", path | {"BENTOML_HOME": str(tmp_path / "bentoml")})
    file, _ = simulated_absences().write(tmp_path)
    folder.siterisk(
        "add", "injury", file, "--kind", "lost-days", "--target", "days", "--id", "case"
    )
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
        labels = [{"record": DIVER | {"case": f"new {at}"}, "label": 60} for at in range(20)]
        assert "as a number" in server.post("/feedback", labels=[labels[0] | {"label": "a"}]).text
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
