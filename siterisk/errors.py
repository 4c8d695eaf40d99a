"""Errors that a user can act on. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class SiteriskError(Exception):
    """The base of every error that is shown without a traceback."""

    exit_code = 1


class NotFoundError(SiteriskError):
    """A model, version or label that does not exist."""


class ConflictError(SiteriskError):
    """A well-formed request that the present state does not allow."""


class UnavailableError(SiteriskError):
    """A store that is down or full. The same request may succeed later."""

    exit_code = 75  # EX_TEMPFAIL


class RecordError(SiteriskError):
    """A fault in one field of one record. `record` counts from zero within its table."""

    def __init__(self, message: str, record: int, field: str) -> None:
        super().__init__(message)
        self.record = record
        self.field = field

    def __reduce__(self) -> tuple[type, tuple[str, int, str]]:
        """For its way back from a Ray node."""
        return RecordError, (str(self), self.record, self.field)


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, shortened and with control characters escaped, for use in a message."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def nearest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word[:200].casefold(), folded, n=1, cutoff=likeness)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid choice, or lists them."""
    choices = list(choices)
    if match := nearest(word, choices):
        return f"Did you mean {quoted(match)}?"
    listed = ", ".join(quoted(choice) for choice in choices[:20])
    return f"Choose from: {listed}{', …' if len(choices) > 20 else ''}."
