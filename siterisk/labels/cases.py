"""Which case a label is about, and which rows without ids are copies of others."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property

from siterisk.tables.identity import digest

# A stored case begins with what it was known by.
BY_ID, BY_ANSWER, BY_CONTENT, ITS_OWN = "id-", "answer-", "content-", "own-"
_FEWEST_COPIES = 5


def case_of(key: int, has_id: bool, answer: str | None, content_is_identity: bool) -> str | None:
    """`key` is the record's. None makes the label a case of its own."""
    if has_id:
        return f"{BY_ID}{key}"
    if answer:
        # One answer may be about several texts, as a week's is about its notes.
        return f"{BY_ANSWER}{digest(f'{answer} {key}' if content_is_identity else answer)}"
    return f"{BY_CONTENT}{key}" if content_is_identity else None


class Inputs:
    """The inputs of some rows, to tell whether other rows are the same accidents again.

    One equal row shows nothing, as many accidents share their factors. But new accidents match a
    combination that was seen only once less often than they bring an unseen one.
    """

    def __init__(self, keys: Iterable[Hashable]) -> None:
        self.counts = Counter(keys)
        self._rows = self.counts.total()

    @cached_property
    def _chance(self) -> float:
        """That a new accident matches a combination seen once, by Good and Turing's estimate."""
        twice = sum(count == 2 for count in self.counts.values())
        return (2 * twice + 1) / (self._rows + 1)

    def are_repeated_in(self, other: "Inputs") -> bool:
        shared = self.counts.keys() & other.counts.keys()
        seen_once, unseen = (
            sum(self.counts[key] == 1 for key in shared),
            len(other.counts) - len(shared),
        )
        return seen_once >= _FEWEST_COPIES + min(5 * unseen, 4 * self._chance * other._rows)
