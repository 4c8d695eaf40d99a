"""Teaches the champion's own members the labels that it has not seen."""

import numpy as np

from siterisk.kinds.accident_type.members import Recipe
from siterisk.kinds.accident_type.settings import NarrativeTraining
from siterisk.runtime.arrays import Indices
from training.contract import TrainingSetup
from training.kinds.accident_type.contenders import new_learner
from training.kinds.accident_type.corpus import Corpus
from training.kinds.accident_type.learner import Watch


def teach(
    recipe: Recipe, corpus: Corpus, new: Indices, settings: NarrativeTraining, setup: TrainingSetup
) -> None:
    """Exports the members."""
    assert setup.parent
    known, watch = np.setdiff1d(corpus.everyone, new), Watch(settings.seconds / len(recipe.members))
    for member in recipe.members:
        learner = new_learner(member.contender, corpus, settings, member.base, member.revision)
        learner.restore(member.params, setup.parent.folder)
        learner.absorb(corpus.readable(new), known, watch)
        learner.export(setup.bundle)
