"""Makes the learner of each contender. Only the networks load torch."""

from siterisk.kinds.accident_type.members import LINEAR
from siterisk.kinds.accident_type.settings import NarrativeTraining
from training.kinds.accident_type.corpus import Corpus
from training.kinds.accident_type.learner import Learner


def new_learner(
    name: str, corpus: Corpus, settings: NarrativeTraining, base: str | None, revision: str | None
) -> Learner:
    if name in LINEAR:
        from training.kinds.accident_type.linear import LinearLearner

        return LinearLearner(name, corpus, settings.seed)
    from training.kinds.accident_type.neural import NeuralLearner

    return NeuralLearner(name, corpus, settings, base, revision)
