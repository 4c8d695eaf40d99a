"""The libraries that a model needs outside a full installation, at the versions installed here."""

from collections.abc import Iterable
from importlib.metadata import version

PREDICTING = ["numpy", "onnxruntime", "pydantic", "python-dateutil", "safetensors"]
SERVING = [*PREDICTING, "bentoml", "fastapi", "httptools", "prometheus-client", "uvloop"]


def pinned(names: Iterable[str]) -> list[str]:
    return [f"{name}=={version(name)}" for name in names]
