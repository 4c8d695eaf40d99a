"""The libraries that a model needs outside a full installation, at the versions installed here."""

from collections.abc import Iterable
from importlib.metadata import version

from siterisk.bundle import Bundle
from siterisk.kinds import kind_named

PREDICTING = ["numpy", "onnxruntime", "pydantic", "python-dateutil", "safetensors"]
SERVING = [*PREDICTING, "bentoml", "fastapi", "httptools", "prometheus-client", "uvloop"]
SHARING = ["alembic", "dbos", "filelock", "psycopg", "psycopg-binary", "sqlalchemy"]


def pinned(names: Iterable[str], bundles: Iterable[Bundle]) -> list[str]:
    """Those, and what the bundles' kinds need."""
    kinds = [kind_named(bundle.settings.kind).predictor_type() for bundle in bundles]
    wanted = dict.fromkeys([*names, *(name for kind in kinds for name in kind.libraries)])
    return [f"{name}=={version(name)}" for name in wanted]
