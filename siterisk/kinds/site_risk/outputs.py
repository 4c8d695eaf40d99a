"""Answers as a table's columns, with their evidence in words, and as the weekly report."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

from siterisk.predictor import Answer
from siterisk.tables.frames import flat_columns
from siterisk.text.pages import render

TEMPLATES = Path(__file__).with_name("templates")
_TREND_WINDOWS = 52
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


def match_columns(notes: list[str], answers: list[Answer]) -> dict[str, list[Any]]:
    """A row for each note and each accident that it resembles."""
    return flat_columns(
        [
            {"note": note, "grade": answer["prediction"]}
            | {key: answer[key] for key in ("needs_review", "energy")}
            | {f"accident_{key}": one[key] for key in ("id", "type", "risk", "text")}
            | {"similarity": one["similarity"], "close": one["close"]}
            for note, answer in zip(notes, answers, strict=True)
            for one in answer["matches"]
        ]
    )


def weekly_report(windows: list[Answer], provenance: str) -> str:
    """The sites with the latest notes come first, and among them the riskiest."""
    sites = [list(own) for _, own in groupby(windows, key=lambda window: window["site"])]
    sites.sort(key=lambda own: (own[-1]["window_start"], own[-1]["risk_score"] or 0), reverse=True)
    return render(
        TEMPLATES / "weekly.html", sites=sites, provenance=provenance, trend=_TREND_WINDOWS
    )
