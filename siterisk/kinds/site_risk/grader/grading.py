"""Judges a note's danger: is there high energy, and is its direct control missing?"""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from siterisk.kinds.site_risk.grader.energies import ENERGIES
from siterisk.kinds.site_risk.grader.graded import DOUBTFUL, Graded
from siterisk.kinds.site_risk.grader.languages import NETWORKS, Languages
from siterisk.runtime.arrays import Floats, Indices, Mask, sigmoid
from siterisk.text.network import TextNetwork
from siterisk.text.vocabulary import Vocabulary
from siterisk.text.words import passages, sentences, terms

BASE, BASE_WEIGHTS, OWN_WEIGHTS = "base_grader", "weights.safetensors", "own_grades.safetensors"
# It has a logit for each question. `controlled` asks for a high energy with its control in place.
QUESTIONS = ["grave", "hazard", "controlled", *ENERGIES]
MOST_LOWERED = math.log(3)  # by a firm's own grades, so that they cannot teach a danger away
_PASSAGE_WORDS = 60
_FEWEST_FOR_LANGUAGE = 4  # words
_SEMICOLON = re.compile("[;\uff1b]")
_OUT_OF_CONTEXT = 1.25  # off a lone sentence's logit, since the next may name the control
_WORDING_WIDTH = 512


@dataclass(frozen=True)
class Reading:
    """The base grader's logits for notes, and the inputs that a firm's own grades build on."""

    logits: Floats
    vectors: Floats  # the networks' side by side, with zeros for the one that did not read it
    terms: list[tuple[Indices, Floats]]
    is_unread: Mask
    is_empty: Mask


class BaseGrader:
    """A fine-tuned network and a linear model of the words, whose logits are added."""

    def __init__(self, folder: Path) -> None:
        self._arrays = arrays = load_file(folder / BASE_WEIGHTS)
        self.vocabulary = Vocabulary(arrays["hashes"], arrays["idf"])
        self._languages = Languages(*(set(arrays[f"{name}_words"].tolist()) for name in NETWORKS))
        # Most firms never need the multilingual one, which is slow to open.
        self._network = cache(lambda name: TextNetwork(folder, name))

    def read(self, texts: Sequence[str]) -> Reading:
        """A long note is as grave as its gravest passage, or nearly as its gravest sentence."""
        by_note = [(passages(text, _PASSAGE_WORDS), _lone_sentences(text)) for text in texts]
        parts = [part for whole, lone in by_note for part in whole + lone]
        starts = np.cumsum([0, *(len(whole + lone) for whole, lone in by_note)])
        places = list(map(self._languages.place, parts))
        # The networks compute without Python's lock, so the words are counted meanwhile.
        with ThreadPoolExecutor(1) as aside:
            running = aside.submit(self._by_networks, parts, [name for name, _ in places])
            counted = list(map(self.vocabulary.vector, parts))
            by_words = sparse_product(counted, self._arrays["sparse"])
            vectors, logits = running.result()
        logits += by_words
        is_unread = np.array([unread for _, unread in places], bool)
        chosen = starts[:-1].copy()
        for row in np.flatnonzero(np.diff(starts) > 1):
            own, count = logits[starts[row] : starts[row + 1]], len(by_note[row][0])
            own[count:, 0] -= _OUT_OF_CONTEXT
            merged = own[own[:, 0].argmax()].copy()
            merged[1:3] = own[:count, 1:3].max(axis=0)
            chosen[row] += own[:count, 0].argmax()
            logits[chosen[row]] = merged
            is_unread[chosen[row]] = is_unread[starts[row] :][:count].any()
        return Reading(
            logits[chosen],
            vectors[chosen],
            [counted[row] for row in chosen],
            is_unread[chosen] | np.array(list(map(self._has_unread_sentence, texts)), bool),
            np.array([not terms(text) for text in texts], bool),
        )

    def _has_unread_sentence(self, text: str) -> bool:
        found = sentences(text)
        own = (one for one in found if len(found) > 1 and len(terms(one)) >= _FEWEST_FOR_LANGUAGE)
        return any(self._languages.place(one)[1] for one in own)

    def _by_networks(self, texts: list[str], names: list[str]) -> tuple[Floats, Floats]:
        logits, vectors = np.zeros((len(texts), len(QUESTIONS))), []
        for name in NETWORKS:
            weights = self._arrays[f"{name}_dense"]
            vectors.append(np.zeros((len(texts), len(weights)), np.float32))
            if rows := [row for row, own in enumerate(names) if own == name]:
                outputs, starts = self._network(name).run([texts[row] for row in rows])
                windows = np.diff(starts, append=len(outputs))[:, None]
                vectors[-1][rows] = np.add.reduceat(outputs, starts) / windows
                logits[rows] = dense_product(vectors[-1][rows], weights)
                logits[rows] += self._arrays[f"{name}_bias"]
        return np.hstack(vectors), logits


class Grader:
    """The base grader, adjusted by the firm's own grades."""

    def __init__(self, folder: Path) -> None:
        self._base, self._own = BaseGrader(folder / BASE), load_file(folder / OWN_WEIGHTS)

    def grade(self, texts: Sequence[str]) -> Graded:
        reading, own = self._base.read(texts), self._own
        shifts = dense_product(reading.vectors, own["dense"]) + own["bias"]
        return graded_from(reading, shifts + sparse_product(reading.terms, own["sparse"]))


def _lone_sentences(text: str) -> list[str]:
    """Among several others, a grave sentence fades."""
    found = [part for one in sentences(text) for part in _SEMICOLON.split(one) if part.strip()]
    return [one.strip() for one in found] if len(found) > 2 else []


def dense_product(vectors: Floats, weights: Floats) -> Floats:
    """Unlike `@`, it sums a row in the same order alone and in a batch."""
    return np.einsum("nd,dk->nk", vectors, weights)


def sparse_product(rows: list[tuple[Indices, Floats]], weights: Any) -> Floats:
    found = [values @ weights[columns] for columns, values in rows]
    return np.array(found).reshape(len(rows), weights.shape[1])


def grade_chances(logits: Floats, shifts: Floats) -> Floats:
    """Calling a note praise takes nothing from its chance of being grave."""
    grave = sigmoid(np.clip(logits[:, 0] + np.maximum(shifts[:, 0], -MOST_LOWERED), -12, 12))
    hazard = sigmoid(logits[:, 1] + shifts[:, 1])
    return np.stack([(1 - grave) * (1 - hazard), (1 - grave) * hazard, grave], axis=1)


def graded_from(reading: Reading, shifts: Floats) -> Graded:
    chances = grade_chances(reading.logits, shifts)
    chances[reading.is_empty] = [0.5, 0.5 - 1e-6, 1e-6]
    green, _, grave = chances.T
    may_be_grave = grave >= DOUBTFUL
    weights = np.where((green < 0.5) | may_be_grave, grave, 0)
    weights[reading.is_unread] = np.maximum(grave[reading.is_unread], DOUBTFUL)
    has_control = (reading.logits[:, 2] > 0) & ~(may_be_grave | reading.is_unread)
    has_control &= ~reading.is_empty
    energies = np.where(may_be_grave | has_control, reading.logits[:, 3:].argmax(axis=1), -1)
    energies[reading.is_unread] = -1
    wording = np.array(list(map(_sketch, reading.terms))).reshape(-1, _WORDING_WIDTH)
    return Graded(chances, weights, energies, has_control, reading.is_unread, wording)


def _sketch(counted: tuple[Indices, Floats]) -> Floats:
    """A short vector whose products are about those of the TF-IDF vectors."""
    columns, values = counted
    signs = columns // _WORDING_WIDTH % 2 * 2 - 1
    vector = np.bincount(columns % _WORDING_WIDTH, signs * values, _WORDING_WIDTH)
    return (vector / ((vector @ vector) ** 0.5 + 1e-9)).astype(np.float32)
