"""Fits a TF-IDF vocabulary."""

from typing import Any

import numpy as np
from scipy import sparse

from siterisk.text.vocabulary import Vocabulary, hashed_terms

_MOST_TERMS = 200_000


def fit_vocabulary(texts: list[str]) -> tuple[Vocabulary, Any]:
    """Of the terms that two texts or more hold, and the texts' vectors as a sparse matrix."""
    found = np.concatenate([hashed_terms(text)[0] for text in texts])
    hashes, counts = np.unique(np.append(found, 0), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")
    kept = np.sort(commonest[: np.clip((counts > 1).sum(), 1, _MOST_TERMS)])
    vocabulary = Vocabulary(hashes[kept], 1 + np.log((len(texts) + 1) / counts[kept]))
    columns, values = zip(*map(vocabulary.vector, texts), strict=True)
    parts = (np.concatenate(values), np.concatenate(columns), np.cumsum([0, *map(len, columns)]))
    return vocabulary, sparse.csr_matrix(parts, shape=(len(texts), len(kept)))
