"""Settings and request options of the fall-risk kind."""

from typing import Literal

from pydantic import Field

from siterisk.settings import DataSettings, ModelSettings, Section, TrainSettings


class ScenarioData(DataSettings):
    files = {"factors": "Your own factors of a scenario."}


class RatingTraining(TrainSettings):
    trials: int = Field(12, ge=1)
    """Optuna trials."""
    folds: int = Field(20, ge=2, le=20)
    """Cross-validation folds."""


class FallRiskSettings(ModelSettings):
    kind: Literal["fall-risk"]
    data: ScenarioData = ScenarioData()
    train: RatingTraining = RatingTraining()


class SuggestOptions(Section):
    count: int = Field(5, ge=1, le=100)
    """How many scenarios."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Another seed gives other scenarios."""
