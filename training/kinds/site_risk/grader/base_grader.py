"""Trains the base grader on the simulated notes, once on a machine."""

import shutil
from hashlib import sha256
from logging import getLogger
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors.numpy import save

from siterisk.kinds.site_risk.grader.grading import BASE, BASE_WEIGHTS
from siterisk.kinds.site_risk.grader.languages import ENGLISH, MULTILINGUAL
from siterisk.kinds.site_risk.settings import SiteTraining
from siterisk.runtime.arrays import Floats
from siterisk.text.vocabulary import word_hashes
from siterisk.text.words import terms
from training.contract import TrainingSetup
from training.kinds.site_risk.grader.regression import ridge_logistic
from training.kinds.site_risk.grader.simulated_notes import (
    FILES,
    SimulatedNote,
    joined,
    simulated_notes,
)
from training.text.tfidf import fit_vocabulary

log = getLogger(__name__)
_RECIPE = 1  # raise it with any change in how the base grader is trained
_SETTINGS = {ENGLISH: "grader", MULTILINGUAL: "multilingual_grader"}
_TERM_SPREAD = 2.0
_ENGLISH_FOR_MULTILINGUAL = 3_000
# Far fewer real notes are grave than simulated ones. With this added to the first logit, its
# chances hold on the tuning notes of benchmarks/grave_notes.py.
_GRAVE_SHIFT = -1.75


def write_base_grader(setup: TrainingSetup, settings: SiteTraining) -> None:
    """A retraining run takes its parent's, so that a worker needs no cache of its own."""
    if setup.parent and (setup.parent.folder / BASE).exists():
        source = setup.parent.folder / BASE
    else:
        source = cached_base_grader(settings)
    shutil.copytree(source, setup.bundle / BASE)


def cached_base_grader(settings: SiteTraining) -> Path:
    bases = {stem: getattr(settings, setting) for stem, setting in _SETTINGS.items()}
    folder = user_cache_path("siterisk", ensure_exists=True) / f"grader-{_key(bases)}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            log.info("Training the base grader, which takes minutes. %s keeps it.", folder)
            unfinished = folder.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            _train(bases, unfinished)
            unfinished.rename(folder)
    return folder


def _key(bases: dict[str, str]) -> str:
    """A folder counts by its content, and a Hugging Face model by its name."""
    key = sha256(str(_RECIPE).encode())
    for path in FILES:
        key.update(path.read_bytes())
    for base in bases.values():
        files = [path for path in sorted(Path(base).glob("*")) if path.is_file()]
        for content in map(Path.read_bytes, files) if files else [base.encode()]:
            key.update(sha256(content).digest())
    return key.hexdigest()[:16]


def _train(bases: dict[str, str], folder: Path) -> None:
    from training.kinds.site_risk.grader.fine_tuning import fine_tune

    notes = simulated_notes()
    english = [note for note in notes if note.is_english]
    others = [note for note in notes if not note.is_english]
    vocabulary, sparse, bias = _word_model(notes)
    # Each is halved, so that their sum is the mean of the network and the word model.
    arrays = vocabulary | {"sparse": (sparse / 2).astype(np.float32)}
    for stem, own, also in (
        (ENGLISH, english, joined(english)),
        (MULTILINGUAL, others, joined(others) + english[:_ENGLISH_FOR_MULTILINGUAL]),
    ):
        dense, own_bias = fine_tune(bases[stem], _SETTINGS[stem], *_parts(own + also), folder, stem)
        arrays[f"{stem}_dense"] = np.ascontiguousarray(dense / 2)
        arrays[f"{stem}_bias"] = (own_bias + bias) / 2
        arrays[f"{stem}_bias"][0] += _GRAVE_SHIFT
        words = {word for note in own for word in terms(note.text)}
        arrays[f"{stem}_words"] = np.unique(word_hashes(list(words)))
    (folder / BASE_WEIGHTS).write_bytes(save(arrays))


def _parts(notes: list[SimulatedNote]) -> tuple[list[str], Floats]:
    return [note.text for note in notes], np.array([note.targets for note in notes], float)


def _word_model(notes: list[SimulatedNote]) -> tuple[dict[str, Any], Floats, Floats]:
    texts, targets = _parts(notes)
    vocabulary, counted = fit_vocabulary(texts)
    columns = []
    for truth in targets.T:
        known = ~np.isnan(truth)
        nothing, ones = np.zeros(known.sum()), np.ones(known.sum())
        columns.append(ridge_logistic(counted[known], _TERM_SPREAD, nothing, truth[known], ones))
    fitted = np.stack(columns, axis=1)
    return vars(vocabulary), fitted[:-1], fitted[-1]


if __name__ == "__main__":
    print(cached_base_grader(SiteTraining()))
