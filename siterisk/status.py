"""The state of a workspace's models: versions, decisions, labels and runs."""

from dataclasses import asdict
from typing import Any

from siterisk.champions import champions
from siterisk.errors import NotFoundError, quoted, suggest
from siterisk.params import read_entries
from siterisk.registry import Version, run_page, stored_versions
from siterisk.store.decisions import Action, Decision
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores


def known_models(stores: Stores, name: str | None = None) -> list[str]:
    """Those in `params.yaml` or with a champion; or that one, if it is among them."""
    names = list(dict.fromkeys([*read_entries(stores.workspace), *champions(stores.workspace)]))
    if name is not None and name not in names:
        hint = suggest(name, names) if names else "Add one with `siterisk add`."
        raise NotFoundError(f"There is no model {quoted(name)}. {hint}")
    return names if name is None else [name]


def status(stores: Stores, only: str | None, queue: RetrainingQueue) -> dict[str, Any]:
    workspace, names = stores.workspace, known_models(stores, only)
    served = champions(workspace)
    models = []
    for name in names:
        log = stores.decisions.of(name)
        champion = served[name].version if name in served else None
        models.append(
            {
                "name": name,
                "champion": champion,
                "versions": [
                    _version(version, champion, log) | {"mlflow_page": run_page(workspace, version)}
                    for version in stored_versions(workspace, name)
                ],
                "labels": len(stores.labels.standing(name)),
                "labels_waiting": stores.intakes.waiting(name),
                "policy": stores.policies.get(name).model_dump(),
                "decisions": [asdict(decision) for decision in log],
                "runs": queue.runs(name),
            }
        )
    return {"models": models}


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
        "bundle": str(version.bundle),
        "report": str(version.report),
    }
