"""Builds a bento: the service with pinned versions, which needs no workspace."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from pipelines.requirements import SERVING, pinned
from siterisk.champions import champion_of, champions
from siterisk.errors import SiteriskError, quoted
from siterisk.predictor import open_predictor
from siterisk.registry import Registry
from siterisk.workspace import Workspace

_ENTRY = '''"""Serves the bundles beside this file."""

from pathlib import Path

from serving.service import pinned_service

service = pinned_service(Path(__file__).with_name("bundles"))
'''


def build_bento(workspace: Workspace, wanted: tuple[str, ...], output: Path | None) -> str:
    """`wanted` holds NAME for a champion or NAME:VERSION. Empty takes every champion."""
    import bentoml

    chosen = [_resolve(workspace, one) for one in wanted or champions(workspace)]
    if not chosen:
        raise SiteriskError("No model has a champion to build with. Run `siterisk train`.")
    if len({name for name, _, _ in chosen}) < len(chosen):
        raise SiteriskError("A bento holds one version of a model. Name each model once.")
    with TemporaryDirectory() as folder:
        # BentoML takes only what lies in this folder.
        context = Path(folder)
        for package in ("siterisk", "serving"):
            unwanted = shutil.ignore_patterns("__pycache__")
            shutil.copytree(str(files(package)), context / package, ignore=unwanted)
        bundles = [open_predictor(bundle).bundle for _, _, bundle in chosen]
        for name, version, bundle in chosen:
            shutil.copytree(bundle, context / "bundles" / name / str(version))
        (context / "service.py").write_text(_ENTRY)
        bento = bentoml.bentos.build(
            "service:service",
            name="siterisk",
            labels={f"model.{name}": str(version) for name, version, _ in chosen},
            python={"packages": pinned(SERVING, bundles), "lock_packages": False},
            docker={"python_version": "{}.{}".format(*sys.version_info)},
            build_ctx=folder,
        )
    if output:
        bento.export(str(output.resolve()))
    return str(bento.tag)


def _resolve(workspace: Workspace, wanted: str) -> tuple[str, int, Path]:
    name, _, number = wanted.partition(":")
    champion = champion_of(workspace, name)
    if not number:
        return name, champion.version, champion.bundle
    if not number.isdecimal():
        raise SiteriskError(f"{quoted(number)} is not a version. Write it as {name}:2.")
    return name, int(number), Registry(workspace).version(name, int(number)).bundle
