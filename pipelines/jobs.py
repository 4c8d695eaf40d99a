"""Carries out a job that the service queued."""

from typing import Any

from pipelines.promotion import Promotions
from siterisk.params import read_models
from siterisk.store.jobs import JobRequest
from siterisk.store.stores import Stores
from siterisk.store.uploads import as_file


def carry_out(stores: Stores, job: JobRequest, job_id: str) -> dict[str, Any]:
    """Safe to repeat after a kill: a decision is made once, and training skips what is done."""
    if job.action == "train":
        return _train(stores, job)
    promotions = Promotions(stores, job.model, job_id)
    with promotions.locked():
        made = [decision for decision in promotions.log if decision.evidence.get("job") == job_id]
    if made:
        return made[0].outcome
    if job.action == "promote":
        return promotions.promote(job.version, job.who, job.reason, job.force).outcome
    return promotions.rollback(job.who, job.reason).outcome


def _train(stores: Stores, job: JobRequest) -> dict[str, Any]:
    from pipelines.add import add_model
    from pipelines.train import train_model

    notes = []
    if job.upload:
        upload, content = stores.uploads.find(job.upload)
        roles = job.data | upload.model_dump(exclude={"name"}, exclude_none=True)
        with as_file(upload, content) as file:
            data = add_model(stores.workspace, job.model, file, job.kind, roles).data
        notes = [
            f"{one.name} ({one.role}): {one.note}." for one in data.columns if one.note
        ] + data.notes
    settings = read_models(stores.workspace, job.model)[job.model]
    trained = train_model(stores, job.model, settings)
    outcome = trained.decision.outcome | {"notes": notes}
    return outcome if trained.is_new else outcome | {"outcome": "unchanged"}
