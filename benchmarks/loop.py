"""One model's loop in this process: the real stores, training and gate, without DVC or MLflow."""

import json
import shutil
from pathlib import Path

from pipelines.release.candidates import decide_on
from pipelines.release.promotion import Promotions
from pipelines.stages.snapshots import labels_hash, read_labels, write_labels
from pipelines.stages.usable_labels import usable_labels
from serving.feedback.checking import checked_labels
from serving.http.bodies import Feedback
from siterisk.bundle import Bundle
from siterisk.kinds import model_settings
from siterisk.model import Model
from siterisk.predictor import open_predictor
from siterisk.registry.versions import BUNDLE_IN_MODEL, Lineage, Registry, Version
from siterisk.store.decisions import Decision
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace
from training.bundling import train_bundle
from training.data.preparation import prepare

NAME = "injury"


class FolderRegistry(Registry):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.all: list[Version] = []
        self.served: dict[str, Version] = {}

    def champions(self) -> dict[str, Version]:
        return self.served

    def registered(self, name: str) -> list[Version]:
        return self.all

    def fetch(self, version: Version, part: str) -> Path:
        return self.workspace.root / "versions" / str(version.number) / part

    def experiment_of(self, name: str) -> None:
        return None

    def calling(self, only_runs: bool = False):
        raise NotImplementedError("It keeps its versions in folders, with no MLflow.")

    def set_champion(self, name: str, number: int) -> None:
        self.served[name] = self.version(name, number)

    def keep(self, lineage: Lineage, label_ids: list[int]) -> Version:
        tags = lineage.model_dump(exclude_none=True)
        self.all.append(version := Version(NAME, len(self.all) + 1, "", "", tags, self))
        shutil.copytree(self.workspace.bundle(NAME), version.part("model") / BUNDLE_IN_MODEL)
        version.part("lineage").mkdir()
        (version.part("lineage") / "labels.json").write_text(json.dumps(label_ids))
        return version


class Loop:
    def __init__(self, folder: Path, entry: dict, file: Path | None, attached=None) -> None:
        self.workspace, self.file, self.attached = Workspace(folder), file, attached
        self.settings, self.stores = model_settings(entry, "settings"), Stores(self.workspace)
        self.stores.policies.set(NAME, self.settings.policy)
        self.registry = FolderRegistry(self.workspace)
        self.promotions = Promotions(self.stores, NAME, registry=self.registry)

    @property
    def champion(self) -> Version | None:
        return self.registry.champion(NAME)

    def model(self, number: int | None = None) -> Model:
        version = self.registry.version(NAME, number) if number else self.champion
        return Model(open_predictor(version.bundle), version.number)

    def fork(self, folder: Path) -> "Loop":
        """The same versions and decisions in other stores, so that one training serves many."""
        other = Loop(folder, self.settings.model_dump(), self.file, self.attached)
        shutil.copytree(self.workspace.root / "versions", folder / "versions")
        other.registry.all = [
            Version(NAME, one.number, "", "", one.tags, other.registry) for one in self.registry.all
        ]
        for one in self.promotions.log:
            other.promotions.decide(one.version, one.action, one.who, one.reasons, one.evidence)
        return other

    def label(self, records: list[dict], labels: list, reviewer: str = "a", **each: list) -> int:
        """As /feedback does. `each` gives each label's `key` or `prediction_id`."""
        given = [
            {"record": record, "label": label} | {name: own[at] for name, own in each.items()}
            for at, (record, label) in enumerate(zip(records, labels, strict=True))
        ]
        model, body = self.model(), Feedback(model=NAME, labels=given, reviewer=reviewer)
        checked = checked_labels(model.predictor, body.labels)
        return self.stores.labels.add(NAME, checked, reviewer, model.version)

    def run(self) -> Decision | None:
        """A training or, with a champion, a retraining run. None where nothing has changed."""
        workspace, stores, champion = self.workspace, self.stores, self.champion
        snapshot, run_id = workspace.snapshot(NAME), f"run-{stores.taken_labels.runs_begun(NAME)}"
        stores.taken_labels.record(NAME, through := stores.labels.latest_id(), run_id)
        write_labels(snapshot, labels := usable_labels(stores, NAME, champion, through))
        if champion and labels_hash(snapshot) == champion.lineage.labels_hash:
            return None
        self.prepared = prepare(self.file, self.settings, read_labels(snapshot), self.attached)
        self.prepared.save(workspace.prepared(NAME))
        parent = champion and Bundle.open(champion.bundle)
        setup = self.prepared.setup(workspace.bundle(NAME), workspace.store("study"), parent)
        train_bundle(NAME, self.settings, self.prepared, setup, workspace.report(NAME))
        lineage = Lineage(
            data_hash="",
            settings_hash="",
            labels_hash=labels_hash(snapshot),
            label_count=len(labels),
            bundle_hash=Bundle.open(setup.bundle).digest,
            parent_version=champion and champion.number,
        )
        version = self.registry.keep(lineage, [one["id"] for one in labels])
        return decide_on(self.promotions, version, workspace, lineage)

    def settle(self) -> list[Decision]:
        """A run, and those that the worker would start after it."""
        decisions = [self.run()]
        while self.stores.rulings.want_run(NAME):
            decisions.append(self.run())
        return [one for one in decisions if one]
