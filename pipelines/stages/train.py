"""A manual training: the current labels, `dvc repro`, then the gate."""

from dataclasses import dataclass

from pipelines.processes import dvc_repro
from pipelines.release.candidates import release, standing_decision
from pipelines.release.promotion import Promotions
from pipelines.release.runs import TrainingRun
from pipelines.stages.commands import data_file
from pipelines.stages.lineage import git_state, lineage_of
from pipelines.stages.snapshots import write_labels
from pipelines.stages.usable_labels import usable_labels
from pipelines.workspace.remote import push_data, require_remote
from siterisk.kinds import outdated
from siterisk.settings import ModelSettings
from siterisk.store.decisions import Action, Decision
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace
from siterisk.workspace.params import read_entries, write_model


@dataclass(frozen=True)
class Trained:
    decision: Decision
    is_new: bool


def train_model(stores: Stores, name: str, settings: ModelSettings) -> Trained:
    promotions = Promotions(stores, name)
    stores.policies.set(name, settings.policy)
    with promotions.training():
        return train_in(stores.workspace, promotions, settings)


def train_in(workspace: Workspace, promotions: Promotions, settings: ModelSettings) -> Trained:
    """The caller holds the model's training lock."""
    stores, name = promotions.stores, promotions.name
    with (
        workspace.lock("dvc", waiting_for="another siterisk command"),
        TrainingRun(promotions.registry, name, "training", is_locked=True) as run,
    ):
        data_file(workspace, name)
        if stores.is_shared:
            require_remote(workspace)
            promotions.registry.experiment(name)  # so that an outage or a clash shows first
        if not {"data", "train"} <= read_entries(workspace)[name].keys():
            write_model(workspace, name, settings)  # DVC refuses a missing section
        with promotions.locked():
            champion, through = promotions.registry.champion(name), stores.labels.latest_id()
        write_labels(workspace.snapshot(name), usable_labels(stores, name, champion, through))
        with run.following_stages():
            dvc_repro(workspace.root, f"train@{name}")
            lineage = lineage_of(workspace, name)
            if outdated(settings.kind, lineage.bundle_format, name):  # DVC does not see our code
                dvc_repro(workspace.root, "--force", f"train@{name}")
                lineage = lineage_of(workspace, name)
        if standing := standing_decision(promotions, lineage):
            return Trained(standing, is_new=False)
        if stores.is_shared:
            push_data(workspace, name)
        origin = git_state(workspace, name) if workspace == stores.workspace else {}
        decision = release(promotions, run, workspace, lineage.model_copy(update=origin))
        # The settings may be what failed, so a rejection leaves the labels to a retraining run.
        if through and decision.action is not Action.REJECTED:
            stores.taken_labels.record(name, through)
        return Trained(decision, is_new=True)
