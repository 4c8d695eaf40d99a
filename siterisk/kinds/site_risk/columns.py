"""Answers as a table's columns, with their evidence in words."""

from collections.abc import Callable
from typing import Any

from siterisk.predictor import Answer
from siterisk.tables.frames import flat_columns

_IN_WORDS: dict[str, Callable[[Any], str]] = {
    "keywords": str,
    "energies": str,
    "driving_notes": lambda one: (
        f"{one['date']}: {one['text']}" + (f" [{one['energy']}]" if one["energy"] else "")
    ),
    "recurring": lambda one: f"{one['text']} (on {one['days']} days since {one['since']})",
    "matches": lambda one: (
        f"{one['id']} ({one['type'] or 'no type'}, {one['similarity']:.2f}): {one['text'][:1_000]}"
    ),
}


def as_columns(answers: list[Answer]) -> dict[str, list[Any]]:
    columns = flat_columns(answers)
    for name, describe in _IN_WORDS.items():
        if name in columns:
            joint = ", " if describe is str else " | "
            columns[name] = [joint.join(map(describe, cell)) for cell in columns[name]]
    return columns
