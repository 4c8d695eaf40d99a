"""The labels that a training takes: those that stand, less those that are set aside."""

from typing import Any

from pipelines.screening import careless, weigh
from siterisk.errors import SiteriskError, UnavailableError
from siterisk.predictor import open_predictor
from siterisk.registry.versions import Version
from siterisk.store.stores import Stores


def usable_labels(
    stores: Stores, name: str, champion: Version | None, through: int
) -> list[dict[str, Any]]:
    """Up to that id. The champion weighs each new label once, before any version learns it."""

    def standing() -> list[dict[str, Any]]:
        return [one for one in stores.labels.standing(name) if one["id"] <= through]

    if not (labels := standing()):
        return []
    try:
        predictor = champion and open_predictor(champion.bundle)
    except UnavailableError:
        raise
    except SiteriskError:  # training may be what mends it
        predictor = None
    if predictor:
        if new := [one for one in labels if one["odds"] is None]:
            stores.labels.keep_odds(odds := weigh(predictor, new))
            for one in new:
                one["odds"] = odds[one["id"]]
        stores.rulings.screen(name, careless(predictor, labels))
    return [one for one in standing() if not one["aside"]]
