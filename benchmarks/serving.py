"""/predict beside stock BentoML and `mlflow models serve`, on one 300-tree forest. Needs wrk."""

import json
import re
import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import joblib
import mlflow.sklearn
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.common import (
    ENVIRONMENT,
    FACTORS,
    ROOT,
    TARGETS,
    new_workspace,
    print_table,
    run,
    server,
    severity_options,
)

ROUNDS, SECONDS = 3, 8
FOREST = {"trees": 300, "leaf_rows": 4, "feature_share": 0.15}


def our_forest(folder: Path) -> Path:
    new_workspace(folder, FACTORS, *severity_options(FACTORS))
    params = (folder / "params.yaml").read_text().replace("trials: 30", "trials: 1")
    params = params.replace("contenders: []", "contenders: [random-forest]")
    params = params.replace(
        "start_from: {}", f"start_from: {json.dumps({'random-forest': FOREST})}"
    )
    (folder / "params.yaml").write_text(params)
    run("siterisk", "train", cwd=folder)
    return folder


def stock_forest(inputs: pd.DataFrame, truth: pd.Series, rows: np.ndarray) -> Pipeline:
    """The same settings on the same rows, behind scikit-learn's own encoder."""
    forest = RandomForestClassifier(
        FOREST["trees"],
        min_samples_leaf=FOREST["leaf_rows"],
        max_features=FOREST["feature_share"],
        random_state=0,
    )
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(encoder, forest).fit(inputs[rows], truth[rows])


def load(url: str, body: dict, connections: int, script: Path) -> tuple[float, float]:
    """Successful requests a second, and the 99th percentile in milliseconds."""
    httpx.post(url, json=body, timeout=60).raise_for_status()  # also drains the last round's queue
    script.write_text(
        f"wrk.method = 'POST'; wrk.body = [==[{json.dumps(body)}]==]\n"
        "wrk.headers['Content-Type'] = 'application/json'\n"
        "done = function(all, latency) print('RESULT', all.requests - all.errors.status,"
        " all.duration, latency:percentile(99)) end"
    )
    command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}", "--timeout=30", "-s", script, url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    good, microseconds, slowest = map(float, re.search(r"RESULT(.*)", output)[1].split())
    httpx.post(url, json=body, timeout=60)
    return good / microseconds * 1e6, slowest / 1e3


def main() -> None:
    table = pd.read_csv(FACTORS, dtype=str, keep_default_na=False)
    inputs, truth = table.drop(columns=[TARGETS[FACTORS], "fold"]), table[TARGETS[FACTORS]]
    records = inputs[2:3].to_dict("records")
    with TemporaryDirectory() as temporary, ExitStack() as stack:
        folder = Path(temporary)
        workspace = our_forest(folder / "workspace")
        holdout = pd.read_parquet(workspace / "prepared/injury/split.parquet").holdout.to_numpy()
        pipeline = stock_forest(inputs, truth, ~holdout)
        ENVIRONMENT["STOCK_PIPELINE"] = joblib.dump(pipeline, folder / "forest.joblib")[0]
        ENVIRONMENT["BENTOML_HOME"] = str(folder / "bentoml")
        mlflow.sklearn.save_model(
            pipeline,
            folder / "mlflow",
            pip_requirements=[],
            pyfunc_predict_fn="predict_proba",
            serialization_format="cloudpickle",
        )
        bento = ["bentoml", "serve", "stock_service:Stock", "--host", "127.0.0.1"]
        flow = ["mlflow", "models", "serve", "-m", "mlflow", "--env-manager", "local"]
        targets = {
            "siterisk serve": (
                stack.enter_context(server("siterisk", "serve", cwd=workspace)) + "/predict",
                {"model": "injury", "records": records},
            ),
            "Stock BentoML, adaptive batching": (
                stack.enter_context(server(*bento, cwd=ROOT / "benchmarks/peers")) + "/predict",
                {"records": records},
            ),
            "mlflow models serve": (
                stack.enter_context(server(*flow, cwd=folder, ready="/ping")) + "/invocations",
                {"dataframe_records": records},
            ),
        }
        for connections in (32, 1):
            rounds = [
                [
                    load(url, body, connections, folder / "post.lua")
                    for url, body in targets.values()
                ]
                for _ in range(ROUNDS)
            ]
            medians = [
                [statistics.median(figure) for figure in zip(*own, strict=True)]
                for own in zip(*rounds, strict=True)
            ]
            rows = [
                [name, f"{rate:,.0f}", f"{slowest:,.1f}", f"{medians[0][0] / rate:.1f}"]
                for name, (rate, slowest) in zip(targets, medians, strict=True)
            ]
            print_table([f"{connections} at once", "Requests/s", "p99 ms", "Ours over it"], rows)


if __name__ == "__main__":
    main()
