"""The fall-risk kind: leave-one-out on the published cases."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import siterisk
from benchmarks.common import DATA, print_table
from siterisk.kinds import model_settings
from training.bundling import train_bundle
from training.data.preparation import prepare

CASES = DATA / "fall_expert_cases.csv"


def left_out_risk(cases: pd.DataFrame, row: int, seed: int) -> float:
    """Pretraining, the search and calibration all run again without that case."""
    settings = model_settings({"kind": "fall-risk", "train": {"seed": seed}}, "settings")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        cases.drop(index=row).to_csv(folder / "cases.csv", index=False)
        prepared = prepare(folder / "cases.csv", settings, [])
        setup = prepared.setup(folder / "bundle", folder / "study")
        train_bundle("fall", settings, prepared, setup, folder / "report")
        return siterisk.load(setup.bundle).predict(cases.iloc[row].to_dict())["risk"]


def main() -> None:
    cases = pd.read_csv(CASES)
    rated = cases.expert_risk.to_numpy()
    risks = {
        f"siterisk, seed {seed}": [left_out_risk(cases, row, seed) for row in cases.index]
        for seed in range(3)
    }
    risks["The paper, after retraining"] = cases.published_risk_after
    risks["The mean of the other cases"] = (rated.sum() - rated) / (len(rated) - 1)
    differences = {name: np.abs(np.asarray(one) - rated) for name, one in risks.items()}
    rows = [
        [name, f"{one.mean():.4f} ± {one.std(ddof=1) / 20**0.5:.4f}"]
        for name, one in differences.items()
    ]
    print_table(["Leave-one-out", "Mean risk difference"], rows)


if __name__ == "__main__":
    main()
