"""What the encoder learns from: weak pairs by the rules, and experts' verdicts on matches."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from siterisk.kinds.site_risk.notes import plain
from siterisk.kinds.site_risk.search.rules import ACCIDENT, NOTE, Rules
from siterisk.runtime.arrays import Indices
from siterisk.tables.identity import digest
from siterisk.tables.table import Table

_MOST_READ, _MOST_OF_A_MECHANISM = 10_000, {NOTE: 400, ACCIDENT: 150}


@dataclass(frozen=True)
class MatchLabel:
    note: str
    report: str
    relevant: bool


@dataclass(frozen=True)
class Side:
    texts: list[str]
    mechanisms: Indices


@dataclass(frozen=True)
class Pairs:
    """A note and an accident of one mechanism are a weak pair."""

    notes: Side
    accidents: Side
    verdicts: list[MatchLabel]

    @property
    def has_weak_pairs(self) -> bool:
        return len(np.intersect1d(self.notes.mechanisms, self.accidents.mechanisms)) > 1

    def part(self, validating: bool) -> "Pairs":
        def side(whole: Side) -> Side:
            rows = [row for row, text in enumerate(whole.texts) if validates(text) == validating]
            return Side([whole.texts[row] for row in rows], whole.mechanisms[rows])

        verdicts = [one for one in self.verdicts if validates(one.note) == validating]
        return Pairs(side(self.notes), side(self.accidents), verdicts)


def validates(text: str) -> bool:
    return digest(f"pair {text}") % 5 == 0


def make_pairs(
    rules: Rules, notes: list[str], accidents: Table, verdicts: list[MatchLabel]
) -> Pairs:
    types = dict(zip(plain(accidents.columns["text"]), accidents.columns["type"], strict=True))
    by_note, by_report = _grouped(rules, NOTE, plain(notes)), _grouped(rules, ACCIDENT, list(types))
    for mechanism, reports in by_report.items():
        # A worker may trip and then fall from a roof. The recorded type settles which it was.
        counts = Counter(types[text] for text in reports if types[text])
        if counts:
            totals = Counter(types.values())
            usual = max(counts, key=lambda name: counts[name] ** 2 / totals[name])
            by_report[mechanism] = [text for text in reports if types[text] in (usual, "")]
    shared = [one for one in rules.mechanisms if by_note.get(one) and by_report.get(one)]

    def side(name: str, groups: dict[str, list[str]]) -> Side:
        texts = [groups[one][: _MOST_OF_A_MECHANISM[name]] for one in shared]
        mechanisms = np.repeat(np.arange(len(shared)), list(map(len, texts)))
        return Side([text for group in texts for text in group], mechanisms)

    return Pairs(side(NOTE, by_note), side(ACCIDENT, by_report), verdicts)


def _grouped(rules: Rules, side: str, texts: list[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in sorted(set(texts), key=digest)[:_MOST_READ]:
        if mechanism := rules.mechanism(side, text):
            groups[mechanism].append(text)
    return groups
