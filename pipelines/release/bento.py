"""Builds a bento: the service with pinned versions, which needs no workspace."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from pipelines.release.requirements import SERVING, SHARING, pinned
from siterisk.errors import SiteriskError, quoted
from siterisk.labels.withdrawals import require_clean
from siterisk.predictor import open_predictor
from siterisk.registry import open_registry
from siterisk.registry.versions import Registry, Version
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace

_ENTRY = '''"""Serves the bundles beside this file."""

from pathlib import Path

from serving.service import pinned_service

service = pinned_service(Path(__file__).with_name("bundles"))
'''


def build_bento(
    workspace: Workspace, wanted: tuple[str, ...], output: Path | None, shared: bool
) -> str:
    """`wanted` holds NAME for a champion or NAME:VERSION. Empty takes every champion."""
    import bentoml

    registry = open_registry(workspace)
    chosen = [_resolve(registry, one) for one in wanted or registry.champions()]
    if not chosen:
        raise SiteriskError("No model has a champion to build with. Run `siterisk train`.")
    if len({one.name for one in chosen}) < len(chosen):
        raise SiteriskError("A bento holds one version of a model. Name each model once.")
    stores = Stores(workspace)
    for one in chosen:
        require_clean(stores, one)
    with TemporaryDirectory() as folder:
        # BentoML takes only what lies in this folder.
        context = Path(folder)
        for package in ("siterisk", "serving"):
            unwanted = shutil.ignore_patterns("__pycache__", "dashboard")
            shutil.copytree(str(files(package)), context / package, ignore=unwanted)
        bundles = [open_predictor(one.bundle).bundle for one in chosen]
        for one in chosen:
            shutil.copytree(one.bundle, context / "bundles" / one.name / str(one.number))
        (context / "service.py").write_text(_ENTRY)
        libraries = pinned([*SERVING, *(SHARING if shared else [])], bundles)
        bento = bentoml.bentos.build(
            "service:service",
            name="siterisk",
            labels={f"model.{one.name}": str(one.number) for one in chosen},
            python={"packages": libraries, "lock_packages": False},
            docker={"python_version": "{}.{}".format(*sys.version_info)},
            build_ctx=folder,
        )
    if output:
        bento.export(str(output.resolve()))
    return str(bento.tag)


def _resolve(registry: Registry, wanted: str) -> Version:
    name, _, number = wanted.partition(":")
    champion = registry.required_champion(name)
    if number and not number.isdecimal():
        raise SiteriskError(f"{quoted(number)} is not a version. Write it as {name}:2.")
    return registry.version(name, int(number)) if number else champion
