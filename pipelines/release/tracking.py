"""Logs a finished training's files to its run, and registers them as a version."""

import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.entities import RunTag
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType
from ruamel.yaml import YAML

from pipelines.release.requirements import PREDICTING, pinned
from pipelines.release.runs import TrainingRun
from pipelines.stages.lineage import write_lineage
from siterisk.bundle import Bundle
from siterisk.registry.versions import Lineage, Version
from siterisk.tables.frames import flat_columns
from siterisk.workspace import Workspace

_COLUMN_TYPES: dict[type, Any] = {str: "string", float: "double", bool: "boolean"}


def log_version(run: TrainingRun, source: Workspace, lineage: Lineage) -> Version:
    name = run.name
    bundle = Bundle.open(source.bundle(name))
    with TemporaryDirectory() as temporary, warnings.catch_warnings():
        # An example would only make MLflow load the model once more; the bundle has its own.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        artifacts = Path(temporary, "artifacts")
        shutil.copytree(source.report(name), artifacts / "report")
        write_lineage(source, bundle, artifacts / "lineage")
        mlflow.pyfunc.save_model(
            str(artifacts / "model"),
            loader_module="siterisk.pyfunc",
            data_path=str(shutil.copytree(bundle.folder, Path(temporary, "bundle"))),
            signature=_signature(bundle),
            pip_requirements=pinned(["mlflow", *PREDICTING], [bundle]),
        )
        return register_artifacts(run, artifacts, lineage)


def register_artifacts(run: TrainingRun, artifacts: Path, lineage: Lineage) -> Version:
    """The version comes last, so that none ever lacks a file."""
    settings = YAML(typ="safe").load(artifacts / "lineage/params.yaml")["models"][run.name]
    run.log_results(artifacts / "report", settings)
    tags = lineage.model_dump(exclude_none=True)
    tags |= {"mlflow.source.git.commit": lineage.commit} if lineage.commit else {}
    with run.calling() as client:
        client.log_batch(run.id, tags=[RunTag(key, str(value)) for key, value in tags.items()])
        client.log_artifacts(run.id, str(artifacts))
    version = run.registry.register(run.name, run.id, lineage)
    origin = f", retrained from version {lineage.parent_version}" if lineage.parent_version else ""
    run.end(title=f"version {version.number}{origin}")
    return version


def _signature(bundle: Bundle) -> ModelSignature:
    # MLflow's own types refuse missing values, and numbers given for categories.
    inputs = [ColSpec(AnyType(), name) for name in bundle.manifest.record_schema.names]
    answer = flat_columns([bundle.manifest.checks[0].answer])
    outputs = [
        ColSpec(_COLUMN_TYPES.get(type(cells[0]), AnyType()), name)
        for name, cells in answer.items()
    ]
    return ModelSignature(Schema(list(inputs)), Schema(list(outputs)))
