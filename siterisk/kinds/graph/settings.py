"""Settings of the severity-graph kind."""

from typing import Literal

from pydantic import Field

from siterisk.kinds.severity.settings import AccidentData, SeverityTraining
from siterisk.settings import ModelSettings


class LinkedAccidentData(AccidentData):
    link: list[str] = Field(min_length=1, max_length=8)
    """Columns whose shared value links two accidents."""


class GraphTraining(SeverityTraining):
    trials: int = Field(6, ge=1)
    """Optuna trials."""


class GraphSettings(ModelSettings):
    kind: Literal["severity-graph"]
    data: LinkedAccidentData
    train: GraphTraining = GraphTraining()
