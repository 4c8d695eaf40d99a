"""Places each hazard in a risk matrix and ranks them."""

import re
from math import ceil

from siterisk.classes.outcomes import Outcomes
from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.kinds.severity.fusion import expert_position, fuse, model_position
from siterisk.kinds.severity.settings import AssessOptions
from siterisk.kinds.severity.terms import TERMS
from siterisk.predictor import Answer
from siterisk.tables.cells import category_key
from siterisk.tables.table import Table

ACTIONS = {1: "act before work starts", 2: "plan further controls", 3: "acceptable; monitor"}

# Each word's place from the rarest (0) to the likeliest (4).
_LIKELIHOODS = {
    word: place
    for place, words in enumerate(
        [
            ("rare", "very unlikely", "improbable", "very low"),
            ("unlikely", "remote", "low"),
            ("possible", "occasional", "medium"),
            ("likely", "probable", "high"),
            ("almost certain", "very likely", "frequent", "very high"),
        ]
    )
    for word in words
}
# The row of each place in a matrix of each size. Between two rows, a word takes the likelier.
_ROWS = {2: (1, 1, 2, 2, 2), 3: (1, 1, 2, 3, 3), 4: (1, 2, 3, 4, 4), 5: (1, 2, 3, 4, 5)}


def priority(likelihood: int, severity: int, size: int, tolerance: float) -> int:
    """1 is the most urgent. The gravest severity is never acceptable, however rare."""
    share = likelihood * severity / size**2
    if share > 2 * tolerance or likelihood == severity == size:
        return 1
    return 2 if share > tolerance or severity == size else 3


def risk_register(
    table: Table,
    answers: list[Answer],
    outcomes: Outcomes,
    size: int,
    tolerance: float,
    options: AssessOptions,
) -> list[Answer]:
    """The answers, in their order, each with its fused severity, its cell and its rank."""
    judgements = _column(table, options, "judgement")
    likelihoods = _column(table, options, "likelihood")
    if judgements is None and likelihoods is None:
        raise SiteriskError(
            f"Add a column {quoted(options.likelihood)} to place the hazards in a risk matrix, "
            f"or {quoted(options.judgement)} to fuse in an expert's view of their severity."
        )
    if likelihoods is not None and size not in _ROWS:
        raise SiteriskError("A risk matrix is 2 to 5 levels wide. Ask for a scale of at most 5.")
    names = outcomes.scale(size).names
    urgency = []
    for row, answer in enumerate(answers):
        probabilities = list(answer["probabilities"].values())
        position = model_position(names.index(answer["prediction"]), probabilities)
        expert = _judgement(table, judgements, row, outcomes, size) if judgements else None
        fused = fuse(size, position, expert)
        answer |= {"fused_severity": TERMS[size][fused.level], "fused_score": fused.score}
        order: tuple[float, ...] = (-fused.score, -probabilities[-1])
        if likelihoods:
            likelihood, severity = _likelihood(table, likelihoods, row, size), fused.level + 1
            urgent = priority(likelihood, severity, size, tolerance)
            answer |= {
                "matrix_size": size,
                "likelihood_level": likelihood,
                "severity_level": severity,
                "risk_score": likelihood * severity,
                "priority": urgent,
                "action": ACTIONS[urgent],
            }
            order = (urgent, -likelihood * severity, *order)
        urgency.append(order)
    for rank, row in enumerate(sorted(range(len(answers)), key=urgency.__getitem__), 1):
        answers[row]["rank"] = rank
    return answers


def _column(table: Table, options: AssessOptions, role: str) -> str | None:
    name = getattr(options, role)
    if role in options.model_fields_set:
        return table.require(name)
    # An expert's view must not be lost to the other spelling of the word.
    spellings = [name, "judgment", "expert judgement", "expert judgment", "expert_judgement"]
    found = map(table.find, spellings if role == "judgement" else [name])
    return next(filter(None, found), None)


def _word(cell: str) -> str:
    return re.sub(r"[-_]", " ", category_key(cell))


def _judgement(table: Table, column: str, row: int, outcomes: Outcomes, size: int) -> float | None:
    cell = table.columns[column][row]
    if not (word := _word(cell)):
        return None
    levels = [_word(level) for level in outcomes.levels]
    if word in levels:
        word = TERMS[size][outcomes.scale(size).group_of_level[levels.index(word)]]
    if word not in TERMS[6]:
        hint = suggest(cell, TERMS[6][1:5] + outcomes.levels).rstrip(".")
        raise table.fault(row, column, f"{quoted(cell)} is not a severity. {hint}")
    return expert_position(size, word)


def _likelihood(table: Table, column: str, row: int, size: int) -> int:
    cell = table.columns[column][row]
    if (word := _word(cell)) in _LIKELIHOODS:
        return _ROWS[size][_LIKELIHOODS[word]]
    if word in [str(number) for number in range(1, size + 1)]:
        return int(word)
    if out_of := re.fullmatch(r"([1-9]) ?(?:/|of) ?([2-9]|10)", word):
        number, top = map(int, out_of.groups())
        if number <= top:
            return ceil(number * size / top)
    raise table.fault(
        row,
        column,
        f"{quoted(cell)} is not a likelihood in a matrix of {size}. Give 1 to {size}, a rank "
        "such as '4 of 5', or rare, unlikely, possible, likely or almost certain",
    )
