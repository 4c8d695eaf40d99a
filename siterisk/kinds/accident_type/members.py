"""Runs the trained contenders that a bundle blends."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import load_file

from siterisk.kinds.accident_type.reading import Passages, Reading
from siterisk.runtime.arrays import Floats
from siterisk.text.network import TextNetwork
from siterisk.text.vocabulary import Vocabulary

RECIPE = "recipe.json"
LINEAR = ("svm", "sgd")
Scorer = Callable[[Sequence[str]], Floats]


class Member(BaseModel):
    contender: str
    params: dict[str, Any]
    base: str | None = None  # the pretrained model
    revision: str | None = None
    weight: float


class Recipe(BaseModel):
    reading: Reading
    members: list[Member]
    bias: list[float]
    lead_over_baseline: float = 0  # on validation; a retraining run has none of its own


def _centred(scores: Floats) -> Floats:
    return scores - scores.mean(axis=1, keepdims=True)


def score_records(scorer: Scorer, records: Sequence[Passages]) -> Floats:
    """Each type takes its best passage, so no amount of other text dilutes a cause."""
    flat = list(chain.from_iterable(records))
    row_of = {passage: row for row, passage in enumerate(dict.fromkeys(flat))}
    scores = scorer(list(row_of))[[row_of[passage] for passage in flat]]
    return np.maximum.reduceat(scores, [0, *accumulate(map(len, records[:-1]))])


def linear_scorer(arrays: dict[str, Any]) -> Scorer:
    vocabulary = Vocabulary(arrays["hashes"], arrays["idf"])

    def score(texts: Sequence[str]) -> Floats:
        vectors = map(vocabulary.vector, texts)
        scores = np.array([values @ arrays["weights"][at] for at, values in vectors])
        return _centred(scores + arrays["bias"])

    return score


def open_scorer(folder: Path, contender: str) -> Scorer:
    if contender in LINEAR:
        return linear_scorer(load_file(folder / f"{contender}.safetensors"))
    network = TextNetwork(folder, contender)

    def score(texts: Sequence[str]) -> Floats:
        by_window, starts = network.run(texts)
        return np.maximum.reduceat(_centred(by_window.astype(float)), starts)

    return score
