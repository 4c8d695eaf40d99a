"""A retraining run: the champion's pipeline again, in a scratch workspace, with newer labels."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dvc.config import Config

from pipelines.init import TEMPLATES
from pipelines.lineage import lineage_of, locked_data, write_yaml
from pipelines.processes import dvc, dvc_repro
from pipelines.promotion import Promotions
from pipelines.release import get_ready, release, standing_verdict
from pipelines.remote import dvc_settings
from pipelines.snapshots import PARENT, labels_hash, write_labels
from siterisk.bundle import Bundle
from siterisk.errors import SiteriskError
from siterisk.registry.versions import Version
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace


def retrain(stores: Stores, name: str, run_id: str) -> dict[str, Any]:
    """Safe to repeat after a kill at any point. Returns the run's outcome."""
    workspace, promotions = stores.workspace, Promotions(stores, name)
    with promotions.training():
        with promotions.locked():
            for decision in promotions.log:
                if decision.evidence.get("retraining_run") == run_id:
                    return decision.outcome
        champion = promotions.registry.required_champion(name)
        with stores.lock("intake"):
            labels = stores.labels.standing(name)
            stores.intakes.record(name, labels[-1]["id"] if labels else 0, run_id)
        with _scratch(workspace, champion) as scratch:
            write_labels(scratch.snapshot(name), labels)
            if labels_hash(scratch.snapshot(name)) == champion.lineage.labels_hash:
                reasons = ["The champion has already seen every label."]
                return {"outcome": "unchanged", "version": champion.number, "reasons": reasons}
            _check_out_data(scratch, champion)
            stages = ("--single-item", f"prepare@{name}", f"train@{name}")
            dvc_repro(scratch.root, "--no-commit", *stages, meanwhile=lambda: get_ready(promotions))
            origin = champion.lineage.model_dump(include={"commit", "uncommitted_changes"})
            origin |= {"parent_version": champion.number, "retraining_run": run_id}
            lineage = lineage_of(scratch, name).model_copy(update=origin)
            if standing := standing_verdict(promotions, lineage):
                reasons = [
                    f"It made version {standing.version} again, which was {standing.action}."
                ]
                return {"outcome": "unchanged", "version": standing.version, "reasons": reasons}
            return release(promotions, scratch, lineage).outcome


@contextmanager
def _scratch(workspace: Workspace, champion: Version) -> Iterator[Workspace]:
    """A DVC project without git that shares the workspace's cache and remote."""
    runs = workspace.store("scratch", champion.name)
    shutil.rmtree(runs, ignore_errors=True)  # what a killed run left
    runs.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=runs, ignore_cleanup_errors=True) as folder:
        scratch, settings = Workspace(Path(folder)), dvc_settings(workspace)
        own = scratch.root / ".dvc"
        own.mkdir()
        with Config(str(own)).edit() as config:
            config["core"] = {
                "no_scm": True,
                "check_update": False,
                "site_cache_dir": str(own / "site"),
            }
            config["cache"] = {"dir": settings["cache"]}
            if settings["remote"]:
                config["core"]["remote"] = "shared"
                config["remote"] = {"shared": settings["remote"]}
        shutil.copyfile(TEMPLATES / "dvc.yaml", scratch.root / "dvc.yaml")
        shutil.copyfile(champion.part("lineage") / "params.yaml", scratch.params)
        shutil.copytree(
            Bundle.open(champion.bundle).folder, scratch.snapshot(champion.name) / PARENT
        )
        yield scratch


def _check_out_data(scratch: Workspace, champion: Version) -> None:
    name = champion.name
    entry = locked_data(champion.part("lineage") / "dvc.lock", name)
    scratch.data(name).parent.mkdir()
    write_yaml(scratch.data(name).with_suffix(".dvc"), {"outs": [entry | {"path": name}]})
    for command in ("checkout", "pull"):
        with suppress(SiteriskError):
            return dvc(scratch.root, command, f"data/{name}.dvc")
    raise SiteriskError(
        f"The data of version {champion.number} ({entry['md5']}) is not in DVC's cache, and did "
        f"not come from its remote. `dvc push` it or add it again, then `siterisk retrain {name}`."
    )
