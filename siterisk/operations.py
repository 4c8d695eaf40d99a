"""What a model can be asked. The routes, Python's methods and the commands all come from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    most_records: int  # in one request
    role: str = "client"  # the least that a caller's key must have
    needs_records: bool = True
    takes_text: bool = False  # its command takes one text in place of a file
    is_logged: bool = False  # its answers may go to the review queue
    is_monitored: bool = False  # its records count towards drift, and a candidate answers them too
    is_ranked: bool = False  # each answer has a `rank` among those of its request
    is_explained: bool = False  # each answer has an `explanation`


PREDICT = Operation(
    "predict", "Give the model's answer for each record.", 10_000, is_logged=True, is_monitored=True
)
OPERATIONS = {
    one.name: one
    for one in (
        PREDICT,
        Operation(
            "explain", "Show what led to each answer.", 100, is_logged=True, is_explained=True
        ),
        Operation("assess", "Rank hazards or notes, most urgent first.", 10_000, is_ranked=True),
        Operation("match", "List the accidents that each note resembles.", 1_000, takes_text=True),
        Operation("suggest", "List the scenarios most worth rating.", 1_000, needs_records=False),
    )
}


class HasOperations:
    """A subclass writes `_ask`, and gets a method for each operation."""

    _ask: Callable[..., Any]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def _add_method(operation: Operation) -> None:
    def method(self: HasOperations, /, *arguments: Any, **options: Any) -> Any:
        return self._ask(operation, *arguments, **options)

    method.__name__ = method.__qualname__ = operation.name
    method.__doc__ = operation.summary
    setattr(HasOperations, operation.name, method)


for _operation in OPERATIONS.values():
    _add_method(_operation)
