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


def autokeras(train, test, target):
    """On torch, with five trials of its default hundred."""
    os.environ["KERAS_BACKEND"] = "torch"
    import autokeras
    import numpy as np

    truth, classes = pd.factorize(train[target])
    inputs, asked = (one.to_numpy(str) for one in (train.drop(columns=target), test))
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        model = autokeras.StructuredDataClassifier(max_trials=5, directory=folder, seed=0)
        model.fit(inputs, truth, verbose=0)
        seconds = time.perf_counter() - started
        # Its own `predict` gives only the class.
        encoded = model.tuner.get_best_pipeline().transform_x(asked)
        shares = model.export_model().predict(encoded, verbose=0)
    shares = np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares
    return seconds, pd.DataFrame(shares, columns=classes)


PEERS = {
    "autokeras": autokeras,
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
