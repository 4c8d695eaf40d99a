"""A scikit-learn pipeline served as BentoML's manual has it, with adaptive batching."""

import os

import bentoml
import joblib
import pandas as pd


@bentoml.service(logging={"access": {"enabled": False}})
class Stock:
    def __init__(self) -> None:
        self.pipeline = joblib.load(os.environ["STOCK_PIPELINE"])

    @bentoml.api(batchable=True)
    def predict(self, records: list[dict]) -> list[list[float]]:
        return self.pipeline.predict_proba(pd.DataFrame(records)).tolist()
