"""An expert's three verdicts: a note's grade, a window's level, and whether a match is relevant."""

from collections.abc import Mapping
from typing import Any

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.kinds.site_risk.grader.graded import GRADES
from siterisk.kinds.site_risk.levels import LEVELS
from siterisk.tables.cells import category_key, tidy, to_text

GRADE_WORDS = {
    word: grade
    for grade, words in {
        "green": "green|praise|positive|good|good practice|safe|compliant|表扬|合格",
        "amber": "amber|yellow|orange|hazard|minor|moderate|general hazard|moderate hazard"
        "|一般隐患|较大隐患",
        "red": "red|grave|major|serious|severe|critical|major hazard|重大隐患",
    }.items()
    for word in words.split("|")
}
SCHEMA = {
    "anyOf": [
        {"type": "object", "properties": {"grade": {"enum": GRADES}}, "required": ["grade"]},
        {"type": "object", "properties": {"level": {"enum": LEVELS}}, "required": ["level"]},
        {
            "type": "object",
            "properties": {"accident": {"type": "string"}, "relevant": {"type": "boolean"}},
            "required": ["accident", "relevant"],
        },
    ]
}


def read_label(label: Any, own_grades: Mapping[str, str]) -> dict[str, Any]:
    """In its stored form. A bare word is a grade."""
    match label if isinstance(label, dict) else {"grade": label}:
        case {"grade": word, **rest} if not rest:
            grades = GRADE_WORDS | dict(own_grades)
            if (key := category_key(to_text(word))) in grades:
                return {"grade": grades[key]}
            raise SiteriskError(
                f"{quoted(word)} is not a grade. {suggest(key, [*GRADES, *own_grades])}"
            )
        case {"level": word, **rest} if not rest:
            if (key := category_key(to_text(word))) in LEVELS:
                return {"level": key}
            raise SiteriskError(f"{quoted(word)} is not a level. {suggest(key, LEVELS)}")
        case {"accident": str() | int() as accident, "relevant": bool(relevant), **rest} if (
            not rest
        ):
            return {"accident": tidy(str(accident)), "relevant": relevant}
    raise SiteriskError(
        'Give {"grade": …} for a note, {"level": …} for a window, '
        'or {"accident": ID, "relevant": true or false} for a match.'
    )


def window_notes(text: str) -> list[str]:
    """A window's label comes with its notes, one on each line."""
    return [line for line in text.splitlines() if line.strip()]
