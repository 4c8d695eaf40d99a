"""Turns a record into the passages that a model reads, alike in training and serving."""

import re
from collections.abc import Sequence
from functools import cached_property

from pydantic import BaseModel

from siterisk.kinds.accident_type.precursors import OutcomeCutter
from siterisk.tables.cells import category_key, fold, tidy
from siterisk.tables.table import Table
from siterisk.text.words import passages

Passages = list[str]
_PROMPT_END = re.compile(r"(?:#{3}|->)\s*$")


class Reading(BaseModel):
    text: str  # the column
    context: list[str]  # structured columns, rendered ahead of each passage
    outcome_cues: list[str]  # where there are any, the outcome is cut out
    passage_words: int
    expected_cues: list[str] = []  # where there are any, a text without one tells no accident

    @cached_property
    def _cutter(self) -> OutcomeCutter | None:
        return OutcomeCutter(self.outcome_cues) if self.outcome_cues else None

    @cached_property
    def _expected(self) -> OutcomeCutter | None:
        return OutcomeCutter(self.expected_cues) if self.expected_cues else None

    def tells_no_accident(self, narrative: str) -> bool:
        return self._expected is not None and not self._expected.tells_outcome(narrative)

    def narrative(self, cell: str) -> str:
        """What is read of a cell."""
        text = tidy(_PROMPT_END.sub("", cell)) if category_key(cell) else ""
        return self._cutter.cut(text) if self._cutter else text

    def narratives(self, table: Table) -> list[str]:
        return [self.narrative(cell) for cell in table.column(self.text)]

    def headings(self, table: Table) -> list[str]:
        """Each record's structured columns as text."""
        headings = [""] * len(table)
        for name in self.context:
            for row, cell in enumerate(table.column(name)):
                if key := category_key(cell):
                    headings[row] += f"{fold(name)}: {key}. "
        return headings

    def passages(self, narratives: Sequence[str], headings: Sequence[str]) -> list[Passages]:
        """In lower case, because a language model takes capitals for other words."""
        return [
            [heading + passage.lower() for passage in passages(text, self.passage_words)]
            for text, heading in zip(narratives, headings, strict=True)
        ]
