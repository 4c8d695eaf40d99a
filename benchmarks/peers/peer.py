"""What the race asks of an peer: `train`, `load`, `predict` and `explain`, on DataFrames."""

from pathlib import Path

import pandas as pd


class Peer:
    def __init__(self, home: Path, roles: dict[str, str]) -> None:
        self.home, self.roles = home, roles

    def read(self, file: Path) -> pd.DataFrame:
        return self.typed(pd.read_csv(file, dtype=str, keep_default_na=False))

    def typed(self, texts: pd.DataFrame) -> pd.DataFrame:
        return texts

    def scores(self, batch: pd.DataFrame) -> pd.DataFrame:
        """A column for each class, for judging quality."""
        return self.predict(batch)
