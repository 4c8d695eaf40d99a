"""Stock tools on tables, each explained by SHAP's kernel method."""

import os
import pickle

import numpy as np
import pandas as pd
from peer import Peer

BACKGROUND_ROWS = 48  # as many as siterisk takes
_NUMBERS = ("height_m", "experience_years")


class TablePeer(Peer):
    def typed(self, texts: pd.DataFrame) -> pd.DataFrame:
        return texts.astype({name: float for name in _NUMBERS if name in texts})

    def train(self, folder, seconds: float) -> None:
        table = self.read(folder / "train.csv")
        self.background = self.inputs(table).sample(frac=1, random_state=0)[:BACKGROUND_ROWS]
        self.fit(table)
        (self.home / "state.pickle").write_bytes(pickle.dumps(vars(self)))

    def load(self) -> None:
        vars(self).update(pickle.loads((self.home / "state.pickle").read_bytes()))

    def inputs(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.drop(columns=self.roles["target"], errors="ignore")

    def explain(self, table: pd.DataFrame) -> pd.DataFrame:
        """With as many calls of the model as siterisk makes."""
        import shap

        names, types = list(self.background), self.background.dtypes

        def last_score(rows: np.ndarray) -> np.ndarray:
            return self.predict(pd.DataFrame(rows, columns=names).astype(types)).to_numpy()[:, -1]

        explainer = shap.KernelExplainer(last_score, self.background.to_numpy(object))
        rows, samples = self.inputs(table).to_numpy(object), 2 * (len(names) + 1)
        return pd.DataFrame(
            explainer.shap_values(rows, nsamples=samples, l1_reg=0, silent=True), columns=names
        )


class AutoGluon(TablePeer):
    def fit(self, table: pd.DataFrame) -> None:
        from autogluon.tabular import TabularPredictor

        options = {"eval_metric": "log_loss", "path": str(self.home), "verbosity": 0}
        TabularPredictor(self.roles["target"], **options).fit(table, num_cpus=os.cpu_count())

    def load(self) -> None:
        from autogluon.tabular import TabularPredictor

        super().load()
        self.model = TabularPredictor.load(str(self.home), verbosity=0)
        self.model.persist()  # as its manual says for serving

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.model.predict_proba(table)


class Flaml(TablePeer):
    def fit(self, table: pd.DataFrame) -> None:
        from flaml import AutoML

        self.model = AutoML(task="classification", metric="log_loss", time_budget=60, verbose=0)
        self.model.fit(dataframe=table, label=self.roles["target"], seed=0)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(
            self.model.predict_proba(self.inputs(table)), columns=self.model.classes_
        )


class Ridge(TablePeer):
    """No library models fall risk, so this is what an engineer would try first."""

    def typed(self, texts: pd.DataFrame) -> pd.DataFrame:
        return texts.astype(float)

    def inputs(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[:, :20]

    def fit(self, table: pd.DataFrame) -> None:
        from sklearn.linear_model import RidgeCV

        self.model = RidgeCV().fit(self.inputs(table), table.iloc[:, 20:])

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"risk": self.model.predict(self.inputs(table)).prod(axis=1)})
