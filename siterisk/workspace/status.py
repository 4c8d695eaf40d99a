"""The state of a workspace's models: versions, decisions, labels, runs and what was served."""

from dataclasses import asdict
from typing import Any

from siterisk.errors import NotFoundError, quoted, suggest
from siterisk.labels.withdrawals import withdrawn_in
from siterisk.registry import open_registry
from siterisk.registry.versions import Version
from siterisk.runtime.arrays import wilson_interval
from siterisk.store.database import now
from siterisk.store.decisions import Action, Decision
from siterisk.store.labels.counts import week_of
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores
from siterisk.workspace.params import read_entries

_SHADOW_COUNTS = ("answers", "same", "refused", "labels", "champion_agreed", "candidate_agreed")
_LIVE_DAYS = 90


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
        log, weeks = stores.decisions.of(name), stores.label_counts.by(name, "week")
        candidate = stores.decisions.candidate(name)
        champion = served[name].number if name in served else None
        runs_page = f"{registry.page}/#/experiments/{registry.experiment_of(name)}/runs"
        models.append(
            {
                "name": name,
                "champion": champion,
                "versions": [
                    _version(one, champion, candidate, log)
                    | {"mlflow_page": f"{runs_page}/{one.run_id}"}
                    for one in registry.versions(name)
                ],
                "labels": sum(week["labels"] for week in weeks),
                "labels_waiting": stores.taken_labels.waiting(name),
                "labels_set_aside": [
                    {"reason": one["aside_reason"], "labels": one["labels"]}
                    for one in stores.label_counts.by(name, "aside_reason")
                    if one["aside_reason"]
                ],
                "withdrawn_in_champion": withdrawn_in(stores, served[name]) if champion else 0,
                "outdated": served[name].outdated if champion else None,
                "agreement": [
                    {key: one[key] for key in ("week", "labels", "agreed")} for one in weeks
                ],
                "live_accuracy": _live_accuracy(stores, name),
                "drift": stores.monitor_counts.get(name, "drift").get("result"),
                "shadow": _shadow(stores, name, champion, candidate),
                "policy": stores.policies.get(name).model_dump(),
                "decisions": [asdict(decision) for decision in log],
                "runs": queue.runs(name),
            }
        )
    return {"models": models}


def _live_accuracy(stores: Stores, name: str) -> dict[str, Any] | None:
    """On the random sample alone, with Wilson's 95% interval."""
    since = week_of(now(days_ago=_LIVE_DAYS))
    parts = stores.label_counts.by(name, "week", "aside_reason")
    recent = [one for one in parts if one["week"] >= since and not one["aside_reason"]]
    count, agreed = (sum(one[key] for one in recent) for key in ("sampled", "sampled_agreed"))
    if not count:
        return None
    low, high = wilson_interval(agreed / count, count, 1.96)
    shares = {"value": agreed / count, "low": low, "high": high}
    return {key: round(float(one), 4) for key, one in shares.items()} | {
        "labels": count,
        "since": since,
    }


def _shadow(
    stores: Stores, name: str, champion: int | None, candidate: int | None
) -> dict[str, Any] | None:
    tally = stores.monitor_counts.get(name, "shadow")
    if tally.get("of") != [champion, candidate]:
        return None
    return {"version": candidate} | {count: tally.get(count, 0) for count in _SHADOW_COUNTS}


def _version(
    version: Version, champion: int | None, candidate: int | None, log: list[Decision]
) -> dict[str, Any]:
    state = "not judged"
    for decision in log:
        if decision.version == version.number:
            state = "earlier champion" if decision.action.makes_champion else decision.action
        elif decision.action is Action.ROLLED_BACK and decision.evidence["from"] == version.number:
            state = decision.action
    if state == Action.AWAITING_APPROVAL and version.number != candidate:
        state = "superseded"
    return {
        "version": version.number,
        "state": "champion" if version.number == champion else state,
        "scores": version.scores(),
        "lineage": version.lineage.model_dump(),
        "run_id": version.run_id,
        "bundle": version.registry.bundle_place(version),
        "report": str(version.report),
    }
