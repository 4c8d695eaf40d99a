"""The state of a workspace's models: versions, decisions, labels, runs and what was served."""

from dataclasses import asdict
from typing import Any

from siterisk.errors import NotFoundError, quoted, suggest
from siterisk.params import read_entries
from siterisk.registry import open_registry
from siterisk.registry.versions import Version
from siterisk.store.decisions import Action, Decision
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores

_SHADOW_COUNTS = ("answers", "same", "refused", "labels", "champion_agreed", "candidate_agreed")


def known_models(stores: Stores, name: str | None = None) -> list[str]:
    """Those in `params.yaml` or with a version; or that one, if it is among them."""
    names = list(dict.fromkeys([*read_entries(stores.workspace), *stores.decisions.models()]))
    if name is not None and name not in names:
        hint = suggest(name, names) if names else "Add one with `siterisk add`."
        raise NotFoundError(f"There is no model {quoted(name)}. {hint}")
    return names if name is None else [name]


def status(stores: Stores, only: str | None, queue: RetrainingQueue) -> dict[str, Any]:
    registry, names = open_registry(stores.workspace), known_models(stores, only)
    served = registry.champions()
    models = []
    for name in names:
        log, weeks = stores.decisions.of(name), stores.labels.weekly_agreement(name)
        champion = served[name].number if name in served else None
        runs_page = f"{registry.page}/#/experiments/{registry.experiment_of(name)}/runs"
        models.append(
            {
                "name": name,
                "champion": champion,
                "versions": [
                    _version(one, champion, log) | {"mlflow_page": f"{runs_page}/{one.run_id}"}
                    for one in registry.versions(name)
                ],
                "labels": sum(week["labels"] for week in weeks),
                "labels_waiting": stores.intakes.waiting(name),
                "agreement": weeks,
                "drift": stores.tallies.get(name, "drift").get("result"),
                "shadow": _shadow(stores, name, champion),
                "policy": stores.policies.get(name).model_dump(),
                "decisions": [asdict(decision) for decision in log],
                "runs": queue.runs(name),
            }
        )
    return {"models": models}


def _shadow(stores: Stores, name: str, champion: int | None) -> dict[str, Any] | None:
    tally, candidate = stores.tallies.get(name, "shadow"), stores.decisions.candidate(name)
    if tally.get("of") != [champion, candidate]:
        return None
    return {"version": candidate} | {count: tally.get(count, 0) for count in _SHADOW_COUNTS}


def _version(version: Version, champion: int | None, log: list[Decision]) -> dict[str, Any]:
    state = "not judged"
    for decision in log:
        if decision.version == version.number:
            state = "earlier champion" if decision.action.makes_champion else decision.action
        elif decision.action is Action.ROLLED_BACK and decision.evidence["from"] == version.number:
            state = decision.action
    return {
        "version": version.number,
        "state": "champion" if version.number == champion else state,
        "scores": version.scores(),
        "lineage": version.lineage.model_dump(),
        "run_id": version.run_id,
        "bundle": version.registry.bundle_place(version),
        "report": str(version.report),
    }
