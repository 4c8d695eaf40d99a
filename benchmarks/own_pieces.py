"""What each piece that we wrote ourselves wins over scikit-learn's."""

import subprocess
import sys
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_union

from benchmarks.common import DATA, print_table
from training.kinds.site_risk.weeks import auc, with_interval
from training.reporting.scores import class_scores, confusion_matrix
from training.search.validation import assign_folds
from training.text.tfidf import fit_vocabulary


def main() -> None:
    random = np.random.default_rng(0)
    groups, truth = random.integers(2**62, size=30_000), random.integers(4, size=30_000)
    answers, scores = random.integers(4, size=450), random.random(450)
    texts = list(pd.read_csv(DATA / "severe_injuries.csv").narrative)
    theirs = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True),
    ).fit(texts)
    vocabulary, few = fit_vocabulary(texts)[0], truth[:450]

    def bootstrapped() -> None:
        for weights in random.exponential(size=(1_000, 450)):
            precision_recall_fscore_support(few, answers, sample_weight=weights)

    def importing(module: str):
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    pieces = {
        "Stratified folds of 30,000 rows, with copies kept together": (
            lambda: assign_folds(groups, truth, 4, 0),
            lambda: list(StratifiedGroupKFold(4, shuffle=True).split(truth, truth, groups)),
        ),
        "Each class's scores, with 1,000 resamples": (
            lambda: class_scores(confusion_matrix(few, answers, 4), 0),
            bootstrapped,
        ),
        "An AUC, with 200 resamples": (
            lambda: with_interval(lambda at: auc(scores[at], few[at] > 2), 450),
            lambda: with_interval(lambda at: roc_auc_score(few[at] > 2, scores[at]), 450),
        ),
        "Fitting TF-IDF on 2,985 narratives": (
            lambda: fit_vocabulary(texts),
            lambda: theirs.fit_transform(texts),
        ),
        "TF-IDF of one narrative": (
            lambda: vocabulary.vector(texts[0]),
            lambda: theirs.transform(texts[:1]),
        ),
        "Starting a process that can do that": (
            importing("siterisk.text.vocabulary"),
            importing("sklearn.feature_extraction.text"),
        ),
    }
    rows = []
    for name, calls in pieces.items():
        ours, stock = (min(repeat(call, number=1, repeat=3)) * 1e3 for call in calls)
        rows.append([name, f"{ours:,.2f}", f"{stock:,.2f}", f"{stock / ours:,.1f}"])
    print_table(["Piece", "Ours, ms", "scikit-learn, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
