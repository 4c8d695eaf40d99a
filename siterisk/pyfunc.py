"""What `mlflow.pyfunc.load_model` calls to open a version."""

from pathlib import Path
from typing import Any

from siterisk.model import Model, load


class _Pyfunc:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: Any = None) -> Any:
        return self._model.predict(model_input)


def _load_pyfunc(data_path: str) -> _Pyfunc:
    return _Pyfunc(load(Path(data_path)))
