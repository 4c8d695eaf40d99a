"""The labels that a training takes: those that stand, less those that are set aside."""

from collections import Counter
from typing import Any

from pipelines.stages.screening import careless, weigh
from siterisk.errors import SiteriskError, UnavailableError
from siterisk.predictor import open_predictor
from siterisk.registry.versions import Version
from siterisk.store.stores import Stores


def usable_labels(
    stores: Stores, name: str, champion: Version | None, through: int
) -> list[dict[str, Any]]:
    """Up to that id. The champion weighs each new label once, before any version learns it."""
    if not (labels := [one for one in stores.labels.standing(name) if one["id"] <= through]):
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
    history = stores.labels.history(name)
    usable = (one for one in history if one["standing"] and not one["aside"])
    copies = copy_numbers(history)
    return [one | {"copy": copies[one["case"]]} for one in usable if one["id"] <= through]


def copy_numbers(history: list[dict[str, Any]]) -> dict[str, int]:
    """For each case, how many with equal inputs its first reviewer had labelled before.

    That decides its side of the holdout. Withdrawn labels count too, so that it never changes.
    """
    met: Counter[tuple[str, str]] = Counter()
    numbers: dict[str, int] = {}
    for one in history:
        if one["case"] not in numbers:
            numbers[one["case"]] = met[place := (one["reviewer"], one["record_key"])]
            met[place] += 1
    return numbers
