"""Keyword rules that respect word boundaries and negation."""

import re
from collections import Counter, defaultdict
from functools import cached_property

from pydantic import BaseModel

from siterisk.tables.cells import fold
from siterisk.text.keywords import content_words
from siterisk.text.words import HAN, has_han

NOTE, ACCIDENT = "note", "accident"
RISK_LEVELS = ("high", "medium", "low")
PLAIN_LISTS = ("stop word", "lexicon", "negation", "safeguard")
_LETTER = rf"[^\W_{HAN}]"
_CLAUSE = re.compile(r"[.,;:!?()\u3002\u3001]|\s-\s|\b(?:but|however|and|as|so)\b|但")
_NEGATION_REACH = 3  # words, or twice as many Chinese characters


def _pattern(terms: list[str]) -> re.Pattern[str]:
    """A term may end in `*` for any ending. A space in it also matches a hyphen, or nothing."""
    by_initial, chinese = defaultdict(list), []
    for term in sorted(terms, key=len, reverse=True):
        first, *rest = term.rstrip("*").split()
        body = "[ -]?".join(map(re.escape, [first[1:], *rest]))
        ending = f"{_LETTER}*" if term.endswith("*") else f"(?!{_LETTER})"
        if has_han(term):
            chinese.append(re.escape(first[0]) + body)
        else:
            by_initial[re.escape(first[0])].append(body + ending)
    # With a letter at the start of each branch, the search skips most of a text.
    branches = [
        f"{initial}(?<!{_LETTER}.)(?:{'|'.join(own)})" for initial, own in by_initial.items()
    ]
    return re.compile("|".join(branches + chinese) or "(?!)")


class Rules(BaseModel):
    """Besides the plain lists, there are levels (`accident high`) and mechanisms (`note fall`)."""

    lists: dict[str, list[str]]

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        return {name: _pattern(terms) for name, terms in self.lists.items()}

    @cached_property
    def _vocabulary(self) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(self.lists["stop word"]), frozenset(self.lists["lexicon"])

    @cached_property
    def mechanisms(self) -> list[str]:
        sides = [
            [name.partition(" ")[2] for name in self.lists if name.startswith(f"{side} ")]
            for side in (NOTE, ACCIDENT)
        ]
        return [name for name in sides[1] if name in sides[0] and name not in RISK_LEVELS]

    def words(self, text: str) -> list[str]:
        return content_words(text, *self._vocabulary)

    def find(self, name: str, text: str) -> tuple[list[str], list[str]]:
        """The list's terms that a folded text states, and those that it negates."""
        found: tuple[list[str], list[str]] = ([], [])
        for match in self._patterns[name].finditer(text):
            clause = _CLAUSE.split(text[max(0, match.start() - 60) : match.start()])[-1]
            near = " ".join(clause.split()[-_NEGATION_REACH:])
            near = near[-2 * _NEGATION_REACH :] if has_han(near) else near
            found[self._patterns["negation"].search(near) is not None].append(match[0])
        return found

    def mentions(self, name: str, text: str) -> list[str]:
        """ "No injury" mentions no injury, but "no guard rail" is very much about a guard rail."""
        stated, negated = self.find(name, text)
        return stated + [term for term in negated if self._patterns["safeguard"].search(term)]

    def risk_level(self, report: str) -> str:
        text = fold(report)
        return next(
            (one for one in RISK_LEVELS[:2] if self.mentions(f"{ACCIDENT} {one}", text)), "low"
        )

    def mechanism(self, side: str, text: str) -> str | None:
        """The one whose terms fill most of the text, since a longer term is a more exact one."""
        text = fold(text)
        found = {one: "".join(self.mentions(f"{side} {one}", text)) for one in self.mechanisms}
        counts = Counter({one: len(terms) for one, terms in found.items()})
        return counts.most_common(1)[0][0] if counts.total() else None
