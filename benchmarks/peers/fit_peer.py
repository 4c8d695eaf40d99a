"""Fit one AutoML peer on a training file and write its test probabilities and fit time.

Runs in the peers' environment, so it imports nothing from siterisk.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd


def autogluon(train, test, target, **budget):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        model = TabularPredictor(target, eval_metric="log_loss", path=folder, verbosity=0)
        model.fit(train, num_cpus=os.cpu_count(), **budget)
        return time.perf_counter() - started, model.predict_proba(test)


def flaml(train, test, target):
    from flaml import AutoML

    started = time.perf_counter()
    model = AutoML()
    model.fit(
        dataframe=train,
        label=target,
        task="classification",
        metric="log_loss",
        time_budget=60,
        seed=0,
        verbose=0,
    )
    seconds = time.perf_counter() - started
    return seconds, pd.DataFrame(model.predict_proba(test), columns=model.classes_)


PEERS = {
    "autogluon-default": autogluon,
    "autogluon-best": lambda *data: autogluon(*data, presets="best", time_limit=180),
    "flaml": flaml,
}

if __name__ == "__main__":
    peer, train_file, test_file, target, output = sys.argv[1:]
    missing = [" ", "?", "NO VALUE FOUND"]
    train, test = (pd.read_csv(file, na_values=missing) for file in (train_file, test_file))
    seconds, probabilities = PEERS[peer](train, test.drop(columns=target), target)
    result = {"seconds": seconds, "probabilities": probabilities.to_dict("list")}
    Path(output).write_text(json.dumps(result))
