"""Construction-safety models that keep learning from safety experts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from siterisk.errors import SiteriskError

if TYPE_CHECKING:
    from siterisk.client import Client
    from siterisk.model import load

__version__ = "0.1.0"
__all__ = ["Client", "SiteriskError", "load"]

_LAZY = {"Client": "siterisk.client", "load": "siterisk.model"}


def __getattr__(name: str) -> Any:
    # The command line imports this package, and must not wait for NumPy to print its help.
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'siterisk' has no attribute {name!r}")
