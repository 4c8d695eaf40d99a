"""Carries out a job that the service queued."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pipelines.release.promotion import Promotions
from siterisk.store.jobs import JobRequest
from siterisk.store.stores import Stores
from siterisk.store.uploads import as_file
from siterisk.workspace import Workspace
from siterisk.workspace.params import read_models


def carry_out(stores: Stores, job: JobRequest, job_id: str) -> dict[str, Any]:
    """Safe to repeat after a kill: a decision is made once, and training skips what is done."""
    if job.action == "train":
        return _train(Promotions(stores, job.model), job)
    promotions = Promotions(stores, job.model, job_id)
    with promotions.locked():
        made = [decision for decision in promotions.log if decision.evidence.get("job") == job_id]
    if made:
        return made[0].outcome
    if job.action == "promote":
        return promotions.promote(job.version, job.who, job.reason, job.force, job.champion).outcome
    if job.action == "decline":
        return promotions.decline(job.version, job.who, job.reason, job.champion).outcome
    return promotions.rollback(job.who, job.reason, job.version or job.champion).outcome


def _train(promotions: Promotions, job: JobRequest) -> dict[str, Any]:
    from pipelines.stages.train import train_in
    from pipelines.workspace.add import add_model

    stores, notes = promotions.stores, []
    with promotions.training(), _home(promotions) as workspace:
        if job.upload:
            upload, content = stores.uploads.find(job.upload)
            roles = job.data | upload.model_dump(exclude={"name"}, exclude_none=True)
            with as_file(upload, content) as file:
                data = add_model(workspace, job.model, file, job.kind, roles).data
            notes = [
                f"{one.name} ({one.role}): {one.note}." for one in data.columns if one.note
            ] + data.notes
        settings = read_models(workspace, job.model)[job.model]
        if not (stores.is_shared and stores.policies.has(job.model)):
            stores.policies.set(job.model, settings.policy)
        trained = train_in(workspace, promotions, settings)
    outcome = trained.decision.outcome | {"notes": notes}
    return outcome if trained.is_new else outcome | {"outcome": "unchanged"}


@contextmanager
def _home(promotions: Promotions) -> Iterator[Workspace]:
    """On shared stores a worker's own `params.yaml` says nothing of a model that has versions."""
    from pipelines.stages.snapshots import write_labels
    from pipelines.workspace.scratch import check_out_data, scratch_of

    stores, registry, name = promotions.stores, promotions.registry, promotions.name
    if not (stores.is_shared and (versions := registry.versions(name))):
        yield stores.workspace
        return
    source = registry.champion(name) or versions[-1]
    with scratch_of(stores.workspace, source) as scratch:
        check_out_data(scratch, source)
        write_labels(scratch.snapshot(name), [])
        yield scratch
