"""Fit plain logistic regression, or the AutoML paper's grid, as `fit_peer.py` fits its peers.

The grid is that of "Customized AutoML: An Automated Machine Learning System for Predicting
Severity of Construction Accidents": dummy columns, a 70/30 split, and the most accurate wins.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

TREES = [20, 50, 100, 150, 200, 300, 400, 500]
GRID = [
    (KNeighborsClassifier(), {"n_neighbors": range(1, 26)}),
    (OneVsRestClassifier(LogisticRegression(solver="liblinear")), {"estimator__l1_ratio": [0, 1]}),
    (GaussianNB(), {}),
    (SVC(), {"C": [1, 5, 10, 15], "gamma": [0.0001, 0.0005, 0.001, 0.005]}),
    (DecisionTreeClassifier(random_state=0), {"max_depth": [*range(1, 21), None]}),
    (ensemble.RandomForestClassifier(random_state=0), {"n_estimators": TREES}),
    (ensemble.ExtraTreesClassifier(random_state=0), {"n_estimators": range(500, 1001, 100)}),
    (
        ensemble.GradientBoostingClassifier(random_state=0),
        {
            "n_estimators": TREES,
            "learning_rate": [0.1, 0.01, 0.001],
            "subsample": [1.0, 0.5],
            "max_features": [2, 3, 4],
        },
    ),
    (
        ensemble.AdaBoostClassifier(random_state=0),
        {"n_estimators": [100, 150, 200], "learning_rate": [0.01, 0.001]},
    ),
]


def dummy_columns():
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include=np.number)),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def paper_grid(inputs, truth):
    grids = [
        {"model": [model]} | {f"model__{key}": list(values) for key, values in grid.items()}
        for model, grid in GRID
    ]
    split = StratifiedShuffleSplit(1, test_size=0.3, random_state=0)
    search = GridSearchCV(Pipeline([("model", GaussianNB())]), grids, cv=split, n_jobs=-1)
    best = search.fit(inputs, truth).best_estimator_
    if hasattr(best, "predict_proba"):
        return best
    return CalibratedClassifierCV(best, ensemble=False).fit(inputs, truth)


def logistic(inputs, truth):
    return LogisticRegression(max_iter=1_000).fit(inputs, truth)


if __name__ == "__main__":
    name, train_file, test_file, target, output = sys.argv[1:]
    missing = [" ", "?", "NO VALUE FOUND"]
    train, test = (pd.read_csv(file, na_values=missing) for file in (train_file, test_file))
    started, columns = time.perf_counter(), dummy_columns()
    fit = {"paper-grid": paper_grid, "logistic": logistic}[name]
    model = fit(columns.fit_transform(train.drop(columns=target)), train[target])
    seconds = time.perf_counter() - started
    probabilities = model.predict_proba(columns.transform(test.drop(columns=target)))
    by_level = dict(zip(model.classes_, probabilities.T.tolist(), strict=True))
    Path(output).write_text(json.dumps({"seconds": seconds, "probabilities": by_level}))
