"""Scores an accident-type model on the holdout."""

from collections import Counter

from siterisk.kinds.accident_type.predictor import AccidentTypePredictor
from siterisk.text.keywords import content_words, shipped_stop_words
from siterisk.text.words import length
from training.classes.evaluation import evaluate_classes, scores_of
from training.contract import DataSet, Evaluation, Rows
from training.kinds.accident_type.precursor_words import TOP_WORDS, share_with_outcome_words

_EXPLAINED_ROWS = 4  # of each type
_EXPLAINED_WORDS = 25_000  # words read in all; a text of n words takes n squared


def evaluate(
    predictor: AccidentTypePredictor, holdout: Rows, data: DataSet, error_rate: float
) -> Evaluation:
    reading, truth = predictor.reading, predictor.truth(holdout.labels)
    narratives = reading.narratives(holdout.table)
    found = evaluate_classes(predictor, holdout, predictor.probabilities(holdout.table), error_rate)
    if reading.context:
        text_alone = predictor.calibrated(narratives, [""] * len(narratives))
        found.metrics["text_alone"] = scores_of(predictor.outcomes, text_alone, truth)[1]
    if reading.outcome_cues:
        found.metrics["with_outcome_words"] = {
            "before_the_cut": round(
                share_with_outcome_words(holdout.table.column(reading.text)), 4
            ),
            "after_it": round(share_with_outcome_words(narratives), 4),
        }
    found.template = "accident_type.html"
    found.context |= {
        "recipe": predictor.recipe,
        "salient_words": _salient_words(predictor, holdout),
    }
    return found


def _salient_words(predictor: AccidentTypePredictor, holdout: Rows) -> dict[str, list[str]]:
    """By leaving each word out of each type's shortest narratives."""
    lengths = list(map(length, holdout.table.column(predictor.reading.text)))
    by_length, types = (
        sorted(range(len(holdout)), key=lengths.__getitem__),
        predictor.outcomes.levels,
    )
    salient = {}
    for name in types:
        rows, budget = [], _EXPLAINED_WORDS / len(types)
        for row in [row for row in by_length if holdout.labels[row] == name][:_EXPLAINED_ROWS]:
            if (budget := budget - lengths[row] ** 2) >= 0:
                rows.append(row)
        totals: Counter[str] = Counter()
        for answer in predictor.answer("explain", holdout.table.take(rows), {"type": name}):
            for one in answer["explanation"]["words"]:
                for word in content_words(one["word"], shipped_stop_words()):
                    totals[word] += max(one["importance"], 0)
        salient[name] = [word for word, total in totals.most_common(TOP_WORDS) if total > 0.05]
    return salient
