"""Copies the stores into one file, and from it into empty stores, embedded or shared."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import sqlalchemy as sa
from pydantic import BaseModel

from pipelines.release.runs import TrainingRun
from siterisk.errors import ConflictError, SiteriskError
from siterisk.registry import open_registry
from siterisk.registry.versions import PARTS, Lineage, Registry
from siterisk.store.database import Database, now
from siterisk.store.decisions import DecisionLog
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores
from siterisk.store.tables import LASTING, policies
from siterisk.workspace import check_model_name

FORMAT_VERSION = 1
_CONTENTS, _TABLES = "contents.json", "tables.db"


class _Model(BaseModel):
    champion: int | None
    versions: dict[int, Lineage]


class Contents(BaseModel):
    format_version: int = FORMAT_VERSION
    at: str
    models: dict[str, _Model]
    to_retrain: list[str]
    labels: int
    notes: int = 0

    def __str__(self) -> str:
        versions = sum(len(model.versions) for model in self.models.values())
        notes = f"{self.notes:,} notes, " if self.notes else ""
        return f"{notes}{self.labels:,} labels and {versions:,} versions, as of {self.at}"


def back_up(stores: Stores, file: Path) -> Contents:
    """Safe beside a running service and worker."""
    if file.exists():
        raise ConflictError(f"{file} exists. Name a new file, so that no backup is lost.")
    registry, queue = open_registry(stores.workspace), RetrainingQueue(stores)
    with TemporaryDirectory(dir=file.parent) as folder:
        # The tables first: a version is registered before any row names it.
        open_runs, copy = queue.unfinished(), Database(Path(folder, _TABLES))
        with stores.database.snapshot() as source, copy.writing() as target:
            counts = _copy_tables(source, target)
        open_runs += queue.unfinished()
        log, models = DecisionLog(copy), {}
        for name in log.models():
            crowned = [one.version for one in log.of(name) if one.action.makes_champion]
            versions = {one.number: one.lineage for one in registry.versions(name)}
            champion = next((one for one in reversed(crowned) if one in versions), None)
            models[name] = _Model(champion=champion, versions=versions)
        copy.engine.dispose()
        to_retrain = sorted({run["model"] for run in open_runs if run["action"] == "retrain"})
        contents = Contents(
            at=now(),
            models=models,
            to_retrain=to_retrain,
            labels=counts["labels"],
            notes=counts["notes"],
        )
        partial = Path(folder, "partial")
        partial.touch(0o600)  # it holds the records that experts labelled
        with ZipFile(partial, "w") as archive:
            archive.writestr(_CONTENTS, contents.model_dump_json(indent=1))
            archive.write(Path(folder, _TABLES), _TABLES)
            for name, model in models.items():
                _write_versions(archive, registry, name, set(model.versions))
        partial.replace(file)
    return contents


def _write_versions(archive: ZipFile, registry: Registry, name: str, numbers: set[int]) -> None:
    for version in registry.versions(name):
        for part in PARTS if version.number in numbers else ():
            for path in (root := version.part(part)).rglob("*"):
                archive.write(path, f"{name}/{version.number}/{part}/{path.relative_to(root)}")


def restore(stores: Stores, file: Path) -> Contents:
    """Safe to repeat after a kill: the tables come last, in one transaction."""
    registry = open_registry(stores.workspace)
    with TemporaryDirectory(dir=stores.workspace.store("locks").parent) as temporary:
        folder = Path(temporary)
        contents = _unpack(file, folder)
        copy = Database(folder / _TABLES)  # which migrates an earlier release's tables
        with stores.database.reading() as connection:
            _require_empty(connection)
        for name, model in contents.models.items():
            _restore_versions(registry, check_model_name(name), model, folder / name)
        with copy.snapshot() as source, stores.database.writing() as target:
            _require_empty(target)
            target.execute(policies.delete())
            _copy_tables(source, target)
        copy.engine.dispose()
    for name in contents.to_retrain:
        RetrainingQueue(stores).request(name, "restored")
    return contents


def _unpack(file: Path, folder: Path) -> Contents:
    try:
        with ZipFile(file) as archive:
            stored = json.loads(archive.read(_CONTENTS))
            if stored["format_version"] > FORMAT_VERSION:
                raise SiteriskError(f"A later siterisk wrote {file}. Upgrade siterisk.")
            archive.getinfo(_TABLES)
            archive.extractall(folder)  # checks each file's CRC
        return Contents.model_validate(stored)
    except (BadZipFile, KeyError, ValueError):
        raise SiteriskError(
            f"{file} is not a whole file from `siterisk backup`. Nothing was restored."
        ) from None


def _require_empty(connection: sa.Connection) -> None:
    for table in LASTING:
        if table is not policies and connection.execute(sa.select(table).limit(1)).first():
            raise ConflictError(
                f"These stores already hold {table.name.replace('_', ' ')}, so nothing was "
                "restored. Restore into a fresh clone, or an empty database."
            )


def _restore_versions(registry: Registry, name: str, model: _Model, folder: Path) -> None:
    """Under the numbers that they had, by which the gate's log names them."""
    from pipelines.release.tracking import register_artifacts

    present = {one.number: one.lineage for one in registry.versions(name)}
    clash = ConflictError(f"MLflow has other versions of {name}. Restore into an empty registry.")
    if any(model.versions.get(number) != lineage for number, lineage in present.items()):
        raise clash
    for number in sorted(model.versions.keys() - present.keys()):
        lineage = model.versions[number]
        with TrainingRun(registry, name, "restoring") as run:
            version = register_artifacts(run, folder / str(number), lineage)
        while version.number < number:  # those between were deleted
            with registry.calling() as client:
                client.delete_model_version(name, str(version.number))
            version = registry.register(name, version.run_id, lineage)
        if version.number > number:
            raise clash
        shutil.rmtree(folder / str(number))
    if model.champion:
        registry.set_champion(name, model.champion)


def _copy_tables(source: sa.Connection, target: sa.Connection) -> dict[str, int]:
    counts = dict.fromkeys((table.name for table in LASTING), 0)
    for table in LASTING:
        rows = source.execute(sa.select(table).execution_options(yield_per=2_000)).mappings()
        for part in rows.partitions():
            target.execute(table.insert(), list(map(dict, part)))
            counts[table.name] += len(part)
        if target.dialect.name == "postgresql" and "id" in table.c:
            sequence = sa.func.pg_get_serial_sequence(table.name, "id")
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))
    return counts
