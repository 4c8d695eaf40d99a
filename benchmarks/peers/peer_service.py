"""A peer of the race behind stock BentoML. Without batching, which only delays a lone caller."""

import os
from pathlib import Path

import bentoml
import pandas as pd
from stock import peer


@bentoml.service(logging={"access": {"enabled": False}}, traffic={"timeout": 900})
class Served:
    def __init__(self) -> None:
        self.model = peer(os.environ["PEER"], Path(os.environ["PEER_FOLDER"]))
        self.model.load()

    @bentoml.api
    def predict(self, records: list[dict]) -> list[dict]:
        return self.model.predict(self.model.typed(pd.DataFrame(records))).to_dict("records")

    @bentoml.api
    def explain(self, records: list[dict]) -> list[dict]:
        return self.model.explain(self.model.typed(pd.DataFrame(records))).to_dict("records")
