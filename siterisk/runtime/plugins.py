"""What other installed packages add to siterisk, by entry points."""

from functools import cache
from typing import TYPE_CHECKING, TypeVar

from siterisk.errors import SiteriskError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Plugin = TypeVar("Plugin")


@cache
def plugins(group: str) -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # slow, and most commands never need it

    return {point.name: point for point in entry_points(group=group)}


def load_plugin(group: str, name: str, expected: type[Plugin]) -> Plugin:
    point = plugins(group)[name]
    try:
        if not isinstance(found := point.load(), expected):
            raise TypeError(f"it is no {expected.__name__}")
    except Exception as error:
        raise SiteriskError(
            f"{name}, from {point.value}, does not load ({error}). Mend or uninstall its package."
        ) from None
    return found
