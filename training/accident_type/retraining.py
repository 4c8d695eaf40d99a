"""Teaches the champion's own members the labels that it has not seen."""

import numpy as np

from siterisk.accident_type.members import Recipe
from siterisk.accident_type.settings import NarrativeTraining
from siterisk.arrays import Indices
from training.accident_type.corpus import Corpus
from training.accident_type.learner import Watch, new_learner
from training.contract import Job


def teach(
    recipe: Recipe, corpus: Corpus, new: Indices, settings: NarrativeTraining, job: Job
) -> None:
    """Exports the members."""
    assert job.parent
    known, watch = np.setdiff1d(corpus.everyone, new), Watch(settings.seconds / len(recipe.members))
    for member in recipe.members:
        learner = new_learner(member.contender, corpus, settings, member.base, member.revision)
        learner.restore(member.params, job.parent.folder)
        learner.absorb(corpus.readable(new), known, watch)
        learner.export(job.bundle)
