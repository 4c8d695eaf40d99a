"""Records a finished training in MLflow: a run with its trials nested, and a new version."""

import json
import shutil
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.entities import Metric, Param
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType
from ruamel.yaml import YAML

from pipelines.release.requirements import PREDICTING, pinned
from pipelines.stages.lineage import write_lineage
from siterisk.bundle import Bundle
from siterisk.registry.versions import Lineage, Registry, Version
from siterisk.tables.frames import flat_columns
from siterisk.workspace import Workspace
from training.contract import Training

_COLUMN_TYPES: dict[type, Any] = {str: "string", float: "double", bool: "boolean"}


def log_version(registry: Registry, source: Workspace, name: str, lineage: Lineage) -> Version:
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
        return register_artifacts(registry, name, artifacts, lineage)


def register_artifacts(registry: Registry, name: str, artifacts: Path, lineage: Lineage) -> Version:
    """The version comes last, so that none ever lacks a file."""
    experiment = registry.experiment(name)
    with registry.calling() as client:
        run = _log_run(client, experiment, name, artifacts, lineage)
        client.log_artifacts(run, str(artifacts))
        client.set_terminated(run)
    return registry.register(name, run, lineage)


def _log_run(
    client: mlflow.MlflowClient, experiment: str, name: str, artifacts: Path, lineage: Lineage
) -> str:
    training = Training.model_validate_json((artifacts / "report/training.json").read_bytes())
    settings = YAML(typ="safe").load(artifacts / "lineage/params.yaml")["models"][name]
    tags = {key: str(value) for key, value in lineage.model_dump(exclude_none=True).items()}
    if lineage.commit:
        tags["mlflow.source.git.commit"] = lineage.commit
    started = int(min([time.time(), *(trial.started for trial in training.trials)]) * 1000)
    title = lineage.retraining_run or "train"
    run = client.create_run(experiment, started, tags, title).info.run_id
    scores = json.loads((artifacts / "report/metrics.json").read_bytes())
    scores["fit_seconds"] = training.fit_seconds
    metrics = [
        Metric(key.removesuffix(".value"), value, started, 0) for key, value in _flat(scores)
    ]
    client.log_batch(run, metrics, _params(settings))

    for trial in training.trials:
        start, end = int(trial.started * 1000), int((trial.started + trial.seconds) * 1000)
        nested = {"mlflow.parentRunId": run, "pruned": str(trial.pruned)}
        title = f"trial {trial.number}: {trial.contender}"
        child = client.create_run(experiment, start, nested, title).info.run_id
        loss = Metric("pruned_at_loss" if trial.pruned else "validation_loss", trial.loss, end, 0)
        client.log_batch(child, [loss], _params({"contender": trial.contender} | trial.params))
        client.set_terminated(child, end_time=end)
    return run


def _flat(nested: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _params(settings: dict[str, Any]) -> list[Param]:
    """Two levels deep at most: below that, keys are users' words, which MLflow may refuse."""
    params = []
    for section, content in settings.items():
        inner = content if isinstance(content, dict) else {"": content}
        params += [Param(f"{section}.{key}".rstrip("."), str(one)) for key, one in inner.items()]
    return params


def _signature(bundle: Bundle) -> ModelSignature:
    # MLflow's own types refuse missing values, and numbers given for categories.
    inputs = [ColSpec(AnyType(), name) for name in bundle.manifest.record_schema.names]
    answer = flat_columns([bundle.manifest.checks[0].answer])
    outputs = [
        ColSpec(_COLUMN_TYPES.get(type(cells[0]), AnyType()), name)
        for name, cells in answer.items()
    ]
    return ModelSignature(Schema(list(inputs)), Schema(list(outputs)))
