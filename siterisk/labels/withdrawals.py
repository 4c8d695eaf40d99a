"""Which versions hold labels that have since been retracted or erased."""

from functools import lru_cache

from siterisk.errors import ConflictError
from siterisk.registry.versions import Version
from siterisk.store.stores import Stores


def withdrawn_in(stores: Stores, version: Version) -> int:
    """How many it holds."""
    latest = stores.rulings.latest(version.name, 1)
    return _counted(stores, version, latest[0]["id"]) if latest else 0


@lru_cache(maxsize=256)
def _counted(stores: Stores, version: Version, as_of_ruling: int) -> int:
    withdrawn = stores.labels.withdrawn(version.name)
    return len(withdrawn and withdrawn & version.label_ids)


def require_clean(stores: Stores, version: Version) -> None:
    if count := withdrawn_in(stores, version):
        raise ConflictError(
            f"Version {version.number} holds {count:,} withdrawn labels, so it may not be served "
            f"anew. `siterisk retrain {version.name}` makes a version without them."
        )
