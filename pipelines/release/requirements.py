"""The libraries that a model needs outside a full installation, at the versions installed here."""

from collections.abc import Iterable
from importlib.metadata import version

from siterisk.bundle import Bundle
from siterisk.kinds import ENTRY_POINTS, KINDS
from siterisk.predictor import predictor_type
from siterisk.runtime.plugins import plugins

PREDICTING = ["numpy", "onnxruntime", "pydantic", "python-dateutil", "safetensors"]
SERVING = [*PREDICTING, "bentoml", "fastapi", "httptools", "prometheus-client", "uvloop"]
SHARING = ["alembic", "dbos", "filelock", "psycopg", "psycopg-binary", "sqlalchemy"]
SHARING += ["ruamel.yaml", "xlsxwriter"]


def pinned(names: Iterable[str], bundles: Iterable[Bundle]) -> list[str]:
    """Those, and what the bundles' kinds need."""
    wanted = dict.fromkeys(names)
    for kind in (bundle.settings.kind for bundle in bundles):
        wanted |= dict.fromkeys(predictor_type(kind).libraries)
        if kind not in KINDS and (package := plugins(ENTRY_POINTS)[kind].dist):
            wanted[package.name] = None
    return [f"{name}=={version(name)}" for name in wanted]
