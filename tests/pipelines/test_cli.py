import json
import sys
import zipfile

import openpyxl

from siterisk.kinds import KINDS
from siterisk.tables.reading import CHUNK_ROWS
from tests.support import ROOT, Folder, accidents, read_rows, wait_for, write_rows


def test_help_loads_no_heavy_library(tmp_path):
    script = "import sys, pipelines.cli; print({'numpy', 'pydantic', 'dvc'} & set(sys.modules))"
    assert Folder(tmp_path).run(sys.executable, "-c", script).stdout == "set()\n"


def test_outside_a_workspace_it_says_so(tmp_path):
    assert "siterisk init" in Folder(tmp_path).siterisk("train", fails=True).stderr


def test_predict_keeps_rows_order_and_columns_over_many_chunks(workspace):
    rows = [row | {"prediction": "=mine"} for row in accidents(4 * CHUNK_ROWS + 5, seed=4)]
    file = write_rows(workspace / "new.csv", rows)
    workspace.siterisk("predict", "injury", file, "-o", "out.csv")
    found = read_rows((workspace / "out.csv").read_text())
    assert [row["case"] for row in found] == [row["case"] for row in rows]
    assert found[-1]["input_prediction"] == "'=mine"
    last = workspace.siterisk("predict", "injury", write_rows(workspace / "one.csv", rows[-1:]))
    assert read_rows(last.stdout) == found[-1:]
    refusal = workspace.siterisk("predict", "injury", file, "-o", file, fails=True)
    assert "would overwrite" in refusal.stderr
    assert (
        "Did you mean 'injury'" in workspace.siterisk("predict", "injry", file, fails=True).stderr
    )


def test_a_hazard_list_comes_back_as_a_ranked_register(workspace):
    words = ["rare", "possible", "almost certain"]
    hazards = [row | {"Chance": words[at % 3]} for at, row in enumerate(accidents(12, seed=4))]
    file = write_rows(workspace / "hazards.xlsx", hazards)
    workspace.siterisk("assess", "injury", file, "--likelihood", "chance", "-o", "register.xlsx")
    header, *rows = openpyxl.load_workbook(workspace / "register.xlsx").active.values
    register = [dict(zip(header, row, strict=True)) for row in rows]
    assert [row["rank"] for row in register] == list(range(1, 13))
    priorities = [row["priority"] for row in register]
    assert priorities == sorted(priorities) and len(set(priorities)) > 1
    assert {row["case"] for row in register} == {row["case"] for row in hazards}


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    Folder(ROOT).run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    folder, installed = Folder(tmp_path), {"PYTHONPATH": str(tmp_path / "installed")}
    script = "import training; print(training.__file__)"
    assert str(tmp_path) in folder.run(sys.executable, "-c", script, env=installed).stdout
    with folder.server("siterisk", "demo", "--no-browser", env=installed) as server:
        assert "app.js" in server.http.get("/ui/").text
        wait_for(lambda: len(server.http.get("/models").json()["models"]) == len(KINDS), 600)
        models = server.http.get("/models").json()["models"]
        assert sorted(model["kind"] for model in models) == sorted(KINDS)
        assert all(
            "simulated" in one["trained_on"]["file"] or not one["validated"] for one in models
        )
        expected = [_prediction(server, model) for model in models]

    # Every kind also loads with MLflow, and serves from a bento with no model hub.
    folder, home = Folder(tmp_path / "siterisk-demo"), {"BENTOML_HOME": str(tmp_path / "bentoml")}
    script = (
        "import json, sys, mlflow, pandas\n"
        "for one in json.loads(sys.argv[1]):\n"
        "    model = mlflow.pyfunc.load_model(f'models:/{one[0]}@champion')\n"
        "    print(model.predict(pandas.DataFrame([one[1]])).prediction[0])"
    )
    examples = json.dumps([[model["name"], model["example"]] for model in models])
    tracking = {"MLFLOW_TRACKING_URI": folder.siterisk("mlflow", "--uri").stdout.strip()}
    printed = folder.run(sys.executable, "-c", script, examples, env=tracking).stdout
    assert printed.splitlines() == list(map(str, expected))
    tag = folder.siterisk("build", env=home).stdout.strip()
    with Folder(tmp_path).server(
        "bentoml", "serve", tag, env=home | {"HF_HUB_OFFLINE": "1"}
    ) as server:
        assert [_prediction(server, model) for model in models] == expected


def _prediction(server, model):
    reply = server.post("/predict", model=model["name"], records=[model["example"]])
    return reply.raise_for_status().json()["predictions"][0]["prediction"]
