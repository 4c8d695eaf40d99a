"""Graded notes, and the part of a bundle that finds their keywords and accidents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from siterisk.kinds.site_risk.grader.graded import Graded
from siterisk.kinds.site_risk.search.accidents import Accidents, Match
from siterisk.kinds.site_risk.search.encoder import Encoder
from siterisk.kinds.site_risk.search.keywords import Keywords
from siterisk.kinds.site_risk.search.rules import Rules
from siterisk.runtime.arrays import Floats
from siterisk.tables.cells import category_key

RULES, KEYWORDS, CALIBRATION = "rules.json", "keywords.json", "calibration.json"
_UNMARKED_LINE_END = re.compile(r"(?<=[^\s.!?;,:])[ \t]{0,9}[\r\n]+")


@dataclass(frozen=True)
class Notes:
    texts: list[str]
    graded: Graded


def plain(texts: Sequence[str]) -> list[str]:
    """Letter case and spacing change no answer."""
    return [category_key(text) for text in texts]


def in_sentences(texts: Sequence[str]) -> list[str]:
    """The same, with each line of a list of findings as a sentence."""
    return plain([_UNMARKED_LINE_END.sub(". ", text.strip()) for text in texts])


class Library:
    """Finds a note's keywords and accidents. None of it depends on grades."""

    def __init__(self, folder: Path) -> None:
        self.rules = Rules.model_validate_json((folder / RULES).read_bytes())
        self.keywords = Keywords.model_validate_json((folder / KEYWORDS).read_bytes())
        self.encoder = Encoder(folder)
        self.accidents = Accidents(folder, self.rules, self.keywords)

    def keywords_of(self, texts: Sequence[str]) -> list[str]:
        return list(self.keywords.top(word for text in texts for word in self.rules.words(text)))

    def matches(self, texts: list[str]) -> list[list[Match]]:
        return self.accidents.search(texts, self.encoder.embed(texts))

    def paper_matches(self, windows: Sequence[Sequence[str]]) -> list[list[Match]]:
        """The paper's search: one vector for all of a window's notes and its keywords."""
        joined = [" ".join([*self.keywords_of(texts), *dict.fromkeys(texts)]) for texts in windows]
        return self.matches(joined)

    def similarities(self, texts: Sequence[str], accident_ids: Sequence[str]) -> Floats:
        """Zero where the accident is not among them."""
        rows = [self.accidents.row_of(one) for one in accident_ids]
        reports = ["" if row is None else self.accidents.record(row)["text"] for row in rows]
        found = (self.encoder.embed(plain(texts)) * self.encoder.embed(plain(reports))).sum(axis=1)
        return found * [row is not None for row in rows]
