"""Shows explanations: in colour for a terminal, or as a page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pipelines.cli.shared import printable
from siterisk.predictor import Answer, Predictor
from siterisk.tables.table import Table
from siterisk.text.pages import render

_SHOWN_FACTORS = 8
_FAINTEST = 0.02  # below this importance, no word is marked as the strongest


def _marked(table: Table, row: int, explanation: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """The whole text in pieces, each with its strength from -1 to 1 beside the strongest word."""
    text, words, at = table.column(explanation["field"])[row], explanation["words"], 0
    top = max([_FAINTEST, *(word["importance"] for word in words)])
    for word in words:
        yield text[at : word["start"]], 0
        yield word["word"], max(-1, word["importance"] / top)
        at = word["end"]
    yield text[at:], 0


def _value(factor: dict[str, Any]) -> str:
    value = "(empty)" if factor["value"] is None else factor["value"]
    return f"{value} ({factor['term']})" if "term" in factor else value


def _cases(predictor: Predictor, table: Table, answers: list[Answer]) -> Iterator[dict[str, Any]]:
    for row, answer in enumerate(answers):
        explanation, prediction = answer["explanation"], answer["prediction"]
        title = predictor.title(answer) or f"Row {(table.lines or [])[row]}"
        headline = f"{title}: {prediction}"
        if "probabilities" in answer:
            headline += f" ({answer['probabilities'][prediction]:.0%})"
        if answer["needs_review"]:
            headline += ", needs review"
        if explanation.get("type", prediction) != prediction:
            headline += f". The words for {explanation['type']}"
        yield {
            "headline": headline,
            "pieces": list(_marked(table, row, explanation)) if "words" in explanation else [],
            "lines": answer["warnings"]
            + [
                f"{one['contribution']:+.3f}  {one['field']}: {_value(one)}"
                for one in explanation.get("factors", [])[:_SHOWN_FACTORS]
            ]
            + predictor.remarks(explanation),
        }


def _coloured(text: str, strength: float) -> str:
    if abs(strength) < 0.1:
        return printable(text)
    pale = 230 - int(130 * abs(strength))
    colour = (255, pale, pale) if strength > 0 else (pale, pale, 255)
    return click.style(printable(text), fg="black", bg=colour)


def as_text(predictor: Predictor, table: Table, answers: list[Answer]) -> str:
    """The strongest words are also named, for where colours do not show."""
    blocks = []
    for case in _cases(predictor, table, answers):
        lines = [click.style(printable(case["headline"]), bold=True)]
        if pieces := case["pieces"]:
            lines.append("".join(_coloured(*piece) for piece in pieces))
            top = [
                word for word, strength in sorted(pieces, key=lambda one: -one[1]) if strength > 0.1
            ]
            lines.append(f"Strongest: {printable(' | '.join(top[:5])) or 'no single word'}")
        blocks.append("\n  ".join([*lines, *map(printable, case["lines"])]))
    return "\n\n".join(blocks)


def as_page(predictor: Predictor, table: Table, answers: list[Answer], provenance: str) -> str:
    template, cases = Path(__file__).with_suffix(".html"), _cases(predictor, table, answers)
    return render(template, cases=cases, source=table.source, provenance=provenance)
