"""The contenders on TF-IDF: a linear SVM, and logistic regression by SGD."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC

from siterisk.kinds.accident_type.members import linear_scorer, score_records
from siterisk.runtime.arrays import Floats, Indices
from siterisk.text.vocabulary import Vocabulary
from training.kinds.accident_type.learner import Learner, Watch
from training.search.spaces import Range, Space
from training.text.tfidf import fit_vocabulary


class LinearLearner(Learner):
    def space(self) -> Space:
        strength = Range(0.25, 0.03, 2.0) if self.name == "svm" else Range(10.0, 1.0, 100.0)
        return {"c": strength, "balance": Range(0.5, 0.1, 1.0)}

    @cached_property
    def _vectors(self) -> tuple[Vocabulary, Any]:
        return fit_vocabulary([" ".join(passages) for passages in self.corpus.records])

    def fit(self, params: dict[str, Any], rows: Indices, watch: Watch) -> bool:
        corpus, (vocabulary, vectors) = self.corpus, self._vectors
        weights = corpus.balanced(params["balance"])[rows] * np.where(rows < corpus.own, 1, 0.5)
        # A type with no row here gets an all but weightless one, so that it keeps its column.
        absent = np.setdiff1d(np.arange(corpus.classes), corpus.truth[rows])
        inputs = sparse.vstack([vectors[rows], sparse.csr_matrix((len(absent), vectors.shape[1]))])
        if self.name == "svm":
            model = LinearSVC(C=params["c"], tol=1e-2, random_state=self.seed)
        else:
            alpha = 1 / (params["c"] * len(rows))
            model = SGDClassifier("log_loss", alpha=alpha, max_iter=20, random_state=self.seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            truth = np.append(corpus.truth[rows], absent)
            model.fit(inputs, truth, sample_weight=np.append(weights, np.full(len(absent), 0.01)))
        slopes, bias = model.coef_, model.intercept_
        if corpus.classes == 2:
            slopes, bias = np.vstack([-slopes, slopes]), np.append(-bias, bias)
        self._params = params
        self._arrays = vars(vocabulary) | {
            "weights": slopes.T.astype(np.float32, "C"),
            "bias": bias,
        }
        return True

    def absorb(self, new: Indices, known: Indices, watch: Watch) -> None:
        self.fit(self._params, np.union1d(new, known), watch)

    def scores(self, rows: Indices) -> Floats:
        return score_records(
            linear_scorer(self._arrays), [self.corpus.records[row] for row in rows]
        )

    def keep(self, folder: Path) -> None:
        """Nothing: it absorbs rows by fitting all of them again."""

    def restore(self, params: dict[str, Any], folder: Path) -> None:
        self._params = params

    def export(self, folder: Path) -> None:
        (folder / f"{self.name}.safetensors").write_bytes(save(self._arrays))
