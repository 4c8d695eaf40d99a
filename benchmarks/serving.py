"""/predict beside stock BentoML and `mlflow models serve`, on one 300-tree forest. Needs wrk."""

import json
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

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
    output_of,
    print_table,
    run,
    server,
    severity_options,
)
from benchmarks.load import load

ROUNDS, SECONDS = (1, 3) if "--quick" in sys.argv else (3, 8)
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
        key = output_of(
            "siterisk", "keys", "create", "load", "--role=client", "--rate=100000", cwd=workspace
        )
        headers = {"authorization": f"Bearer {key.strip()}"}  # the peers ignore it
        bento = ["bentoml", "serve", "stock_service:Stock", "--host", "127.0.0.1"]
        flow = ["mlflow", "models", "serve", "-m", "mlflow", "--env-manager", "local"]
        targets = {
            "siterisk serve": (
                stack.enter_context(server("siterisk", "serve", cwd=workspace))[0] + "/predict",
                {"model": "injury", "records": records},
            ),
            "Stock BentoML, adaptive batching": (
                stack.enter_context(server(*bento, cwd=ROOT / "benchmarks/peers"))[0] + "/predict",
                {"records": records},
            ),
            "mlflow models serve": (
                stack.enter_context(server(*flow, cwd=folder, ready="/ping"))[0] + "/invocations",
                {"dataframe_records": records},
            ),
        }
        for connections in (32, 1):
            rounds = [
                [load(url, body, connections, SECONDS, headers) for url, body in targets.values()]
                for _ in range(ROUNDS)
            ]
            medians = [
                [statistics.median(figure) for figure in zip(*own, strict=True)]
                for own in zip(*rounds, strict=True)
            ]
            rows = [
                [name, f"{rate:,.0f}", f"{slowest:,.1f}", f"{medians[0][0] / rate:.1f}"]
                for name, (rate, _, slowest) in zip(targets, medians, strict=True)
            ]
            print_table([f"{connections} at once", "Requests/s", "p99 ms", "Ours over it"], rows)


if __name__ == "__main__":
    main()
