"""Finds the stretches of a reviewer's labels that were given without regard to their cases."""

from collections import Counter, defaultdict
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np

from siterisk.errors import SiteriskError
from siterisk.labels.habits import CAREFUL, CARELESS, GUESSES, HARMLESS, PLAIN, habit_odds
from siterisk.predictor import Predictor
from siterisk.runtime.arrays import Floats, Indices
from siterisk.tables.table import Table

Label = dict[str, Any]
Odds = dict[str, Any]
CONSTANT = "They give one answer, whatever the case."
SWAPPED = "They keep giving one answer for the cases of another."
_REASONS = [*[""] * len(HARMLESS), *CARELESS.values(), SWAPPED]
# In natural logarithms of odds: against a reviewer starting with a leaning or a careless habit,
# with a fixed pattern, and changing habit; and for each label, as the model is not exact.
_ODD_START, _PATTERN_START, _CHANGE, _BENEFIT = 2.0, 4.0, 8.0, 0.02
_FEWEST_CARELESS = 8  # labels in a stretch; anyone may meet a few surprising cases
_SAME_ANSWER, _OTHER_ANSWER = -0.02, -6.0
_SWAP, _NO_SWAP, _FEWEST_SWAPS = -0.3, -1.2, 3  # the second is beside a guess
_DISCREDIT = 3.0  # the same, against plain care, once the gate has found harm
_FEWEST_FITTING = 10  # labels that vouch for an unvalidated champion
_MOST_ANSWERS = 8  # of a reviewer's commonest, that are tried as a constant one
_MOST_OF_A_RECORD = 3  # a model that is wrong on one record is wrong on all that equal it


def weigh(champion: Predictor, labels: list[Label]) -> dict[int, Odds]:
    """Each label's odds under every habit, by its id. Empty where the champion cannot tell."""
    odds: dict[int, Odds] = {label["id"]: {} for label in labels}
    try:
        verdicts = [champion.check_label(label["label"]) for label in labels]
        found = champion.chances(_table(champion, labels), verdicts)
        odds |= {at: habit_odds(one) for at, one in zip(odds, found, strict=True) if one}
    except SiteriskError:  # some no longer fit its columns or levels
        if (half := len(labels) // 2) > 0:
            return weigh(champion, labels[:half]) | weigh(champion, labels[half:])
    return odds


def _table(champion: Predictor, labels: list[Label]) -> Table:
    empty = dict.fromkeys(champion.schema.names, "")  # a label may be older than a column
    return champion.table([empty | label["record"] for label in labels])


def careless(champion: Predictor, labels: list[Label]) -> dict[int, str]:
    """Why each careless one among these standing, weighed labels is so, by its id."""
    reasons: dict[int, str] = {}
    for batches, odds in _by_reviewer(labels).values():
        answers = Counter(one["answer"] for one in odds if one).most_common(_MOST_ANSWERS)
        by_label, starts = _likelihoods(odds, [answer for answer, _ in answers])
        # A sheet may be sorted by its labels, so a habit can change only between batches.
        firsts = np.cumsum([0, *map(len, batches[:-1])])
        by_batch = np.add.reduceat(by_label, firsts)
        weighed = np.add.reduceat(list(map(bool, odds)), firsts, dtype=int)
        habits = _likeliest_habits(by_batch, starts)
        shows = by_batch[np.arange(len(batches)), habits] > by_batch[:, : len(HARMLESS)].max(axis=1)
        for habit, places in groupby(range(len(batches)), habits.__getitem__):
            # A habit begins with the first batch that shows it.
            own = list(places)
            own = own[next((at for at, place in enumerate(own) if shows[place]), len(own)) :]
            reason = _REASONS[habit] if habit < len(_REASONS) else CONSTANT
            if not reason or weighed[own].sum() < _FEWEST_CARELESS:
                continue
            stretch = [one for at in own for one in batches[at]]
            if not (reason in (CONSTANT, SWAPPED) and _are_of_one_sort(champion, stretch)):
                reasons |= {label["id"]: reason for label in stretch}
    fitting = sum(bool(one["odds"]) and one["id"] not in reasons for one in labels)
    if champion.bundle.manifest.validated or fitting >= _FEWEST_FITTING:
        return reasons
    # Nothing shows yet that the model is right, so it may be the one that guesses.
    return {
        at: reason for at, reason in reasons.items() if reason not in (CARELESS[GUESSES], SWAPPED)
    }


def likeliest_at_fault(labels: list[Label]) -> tuple[str, bool]:
    """The reviewer who agreed least with the champion, and whether that is more than chance."""
    overall, found = np.mean([bool(one["agreement"]) for one in labels]), _by_reviewer(labels)

    def agreement(reviewer: str) -> float:
        own = [bool(one["agreement"]) for batch in found[reviewer][0] for one in batch]
        return float((sum(own) + 20 * overall) / (len(own) + 20))  # a few labels show little

    reviewer = min(found, key=agreement)
    totals = _likelihoods(found[reviewer][1], [])[0].sum(axis=0)
    return reviewer, totals[len(PLAIN) :].max() - totals[: len(PLAIN)].max() > _DISCREDIT


def _by_reviewer(labels: list[Label]) -> dict[str, tuple[list[list[Label]], list[Odds]]]:
    """Each one's batches in order, and the odds that count of each label in them."""
    said = Counter((one["case"], one["question"], str(one["label"])) for one in labels)
    met: Counter[tuple[str, str]] = Counter()
    found: dict[str, tuple[list[list[Label]], list[Odds]]] = defaultdict(lambda: ([], []))
    for one in labels:
        met[record := (one["reviewer"], one["record_key"])] += 1
        odds = one["odds"] or {}
        is_confirmed = said[one["case"], one["question"], str(one["label"])] > 1
        if odds and is_confirmed and odds[CAREFUL] < odds[GUESSES]:
            odds = {}  # two who agree outweigh the model
        batches, counted = found[one["reviewer"]]
        if not batches or batches[-1][0]["batch"] != one["batch"]:
            batches.append([])
        batches[-1].append(one)
        counted.append({} if one["released"] or met[record] > _MOST_OF_A_RECORD else odds)
    return found


def _likelihoods(odds: list[Odds], answers: list[int]) -> tuple[Floats, Floats]:
    """By label and habit, and at the start: the harmless, the careless, swaps, constant answers."""
    starts = [-_ODD_START * (habit not in PLAIN) for habit in (*HARMLESS, *CARELESS)]
    starts += [-_PATTERN_START] * (1 + len(answers))
    swaps = _swaps(odds)
    rows = np.zeros((len(odds), len(starts)))
    for row, one in zip(rows, odds, strict=True):
        if one:
            row[:] = [
                *(one.get(habit, one[CAREFUL]) for habit in HARMLESS),
                *(one[habit if habit in one else GUESSES] - _BENEFIT for habit in CARELESS),
                _swapping(one, swaps),
                *(_SAME_ANSWER if one["answer"] == own else _OTHER_ANSWER for own in answers),
            ]
    return rows, np.array(starts)


def _swaps(odds: list[Odds]) -> dict[int, int]:
    """For each answer that the model expected, the other that the reviewer most often gave."""
    pairs = Counter((one["expected"], one["answer"]) for one in odds if one)
    return {
        expected: answer
        for (expected, answer), count in reversed(pairs.most_common())
        if expected != answer and count >= _FEWEST_SWAPS
    }


def _swapping(odds: Odds, swaps: dict[int, int]) -> float:
    if swaps.get(odds["expected"]) == odds["answer"]:
        return _SWAP
    is_foreseen = odds["expected"] in swaps or odds["expected"] == odds["answer"]
    return odds[GUESSES] + _NO_SWAP * is_foreseen - _BENEFIT


def _likeliest_habits(likelihoods: Floats, starts: Floats) -> Indices:
    """Viterbi's path, so that a long good record hides no bad week."""
    scores, kept, leaders = starts, np.zeros(likelihoods.shape, bool), []
    for row, keeps in zip(likelihoods, kept, strict=True):
        leaders.append(leader := scores.argmax())
        keeps[:] = scores >= (changed := scores[leader] - _CHANGE)
        scores = np.maximum(scores, changed) + row
    path, habit = np.zeros(len(likelihoods), np.intp), scores.argmax()
    for at in reversed(range(len(path))):
        path[at], habit = habit, habit if kept[at, habit] else leaders[at]
    return path


def _are_of_one_sort(champion: Predictor, labels: list[Label]) -> bool:
    """Then one answer for all may be what they teach, and the gate judges that."""
    with suppress(SiteriskError):
        table, profile = _table(champion, labels).spread(200), champion.profile
        return profile is not None and any(
            profile.columns[field.name].singles_out(field.parse(table))
            for field in champion.watched
        )
    return False
