"""A retraining run: the champion's pipeline again, in a scratch workspace, with newer labels."""

import shutil
from typing import Any

from pipelines.processes import dvc_repro
from pipelines.release.candidates import release, standing_decision
from pipelines.release.promotion import Promotions
from pipelines.release.runs import TrainingRun
from pipelines.stages.lineage import lineage_of
from pipelines.stages.snapshots import PARENT, labels_hash, write_labels
from pipelines.stages.usable_labels import usable_labels
from pipelines.workspace.scratch import check_out_data, scratch_of
from siterisk.bundle import Bundle
from siterisk.store.stores import Stores


def retrain(stores: Stores, name: str, run_id: str) -> dict[str, Any]:
    """Safe to repeat after a kill at any point. Returns the run's outcome."""
    promotions = Promotions(stores, name)
    with promotions.training():
        with promotions.locked():
            for decision in reversed(promotions.log):
                if decision.evidence.get("retraining_run") == run_id:
                    return decision.outcome
        with stores.lock("intake"):
            stores.taken_labels.record(name, through := stores.labels.latest_id(), run_id)
        champion = promotions.registry.required_champion(name)
        with (
            scratch_of(stores.workspace, champion) as scratch,
            TrainingRun(promotions.registry, name, f"retraining {run_id}", is_locked=True) as run,
        ):
            snapshot = scratch.snapshot(name)
            write_labels(snapshot, usable_labels(stores, name, champion, through))
            if labels_hash(snapshot) == champion.lineage.labels_hash and not champion.outdated:
                reasons = ["The champion has already seen every label that is not set aside."]
                return {"outcome": "unchanged", "version": champion.number, "reasons": reasons}
            shutil.copytree(Bundle.open(champion.bundle).folder, snapshot / PARENT)
            check_out_data(scratch, champion)
            stages = ("--single-item", f"prepare@{name}", f"train@{name}")
            with run.following_stages():
                dvc_repro(scratch.root, "--no-commit", *stages)
            origin = champion.lineage.model_dump(include={"commit", "uncommitted_changes"})
            origin |= {"parent_version": champion.number, "retraining_run": run_id}
            lineage = lineage_of(scratch, name).model_copy(update=origin)
            if standing := standing_decision(promotions, lineage):
                reasons = [
                    f"It made version {standing.version} again, which was {standing.action}."
                ]
                return {"outcome": "unchanged", "version": standing.version, "reasons": reasons}
            return release(promotions, run, scratch, lineage).outcome
