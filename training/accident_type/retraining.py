"""Teaches the champion's own members the labels that it has not seen."""

import numpy as np

from siterisk.accident_type.members import Recipe
from siterisk.accident_type.settings import NarrativeTraining
from siterisk.arrays import Floats, Indices, softmax
from training.accident_type.corpus import Corpus
from training.accident_type.learner import Watch, new_learner
from training.contract import Job


def teach(
    recipe: Recipe, corpus: Corpus, new: Indices, settings: NarrativeTraining, job: Job
) -> Floats:
    """Exports the members. Gives each new row's probabilities from before it was learned."""
    assert job.parent
    known = np.setdiff1d(corpus.everyone, new)
    logits = np.zeros((len(new), corpus.classes)) + recipe.bias
    halves = [half for half in (np.arange(len(new)) % 2 == side for side in (0, 1)) if half.any()]
    watch = Watch(settings.seconds / len(recipe.members) / 3)
    for member in recipe.members:
        learner = new_learner(member.contender, corpus, settings, member.base, member.revision)
        for half in halves:
            learner.restore(member.params, job.parent.folder)
            learner.absorb(corpus.readable(new[~half]), known, watch)
            logits[half] += member.weight * learner.scores(new[half])
        learner.restore(member.params, job.parent.folder)
        learner.absorb(corpus.readable(new), known, watch)
        learner.export(job.bundle)
    return softmax(logits)
