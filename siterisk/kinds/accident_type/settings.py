"""Settings and request options of the accident-type kind."""

from typing import Literal

from pydantic import Field

from siterisk.classes.settings import ClassTraining
from siterisk.settings import DataSettings, ModelSettings, Section

Contender = Literal["language-model", "encoder", "svm", "sgd", "cnn"]


class NarrativeData(DataSettings):
    files = {"extra": "More narratives, for training only."}
    holdout: float = Field(0.1, ge=0.05, le=0.5)
    """Share of rows kept for scoring and the gate."""
    target: str | None = None
    """Column that holds the type; null for `completion`."""
    text: str | None = None
    """Column that holds the narrative; null finds it."""
    context: list[str] = []
    """Structured columns to render into the text."""
    precursors: bool = False
    """true: cut the outcome out of each text, to score plans and daily reports."""


class NarrativeTraining(ClassTraining):
    trials: int = Field(2, ge=1)
    """Optuna trials for each network; a linear contender gets three times as many."""
    folds: int = Field(5, ge=2, le=20)
    """One row in so many validates."""
    seconds: float = Field(780, gt=0)
    """Time cap; it ends the search early."""
    error_rate: float = Field(0.04, gt=0, lt=1)
    """Most errors allowed among answers not marked needs_review."""
    contenders: list[Contender] = []
    """Of language-model, encoder, svm, sgd and cnn; empty tries all but cnn."""
    serve: Literal["best", "blend", Contender] = "best"
    """best on validation, blend, or one contender."""
    language_model: str | None = None
    """Hugging Face name or folder of a causal model; null suits the language."""
    encoder: str | None = None
    """The same, of a BERT-style encoder."""
    language_model_layers: int = Field(12, ge=1)
    """Its lower layers that are kept."""
    encoder_layers: int = Field(12, ge=1)
    """The same, for the encoder."""


class AccidentTypeSettings(ModelSettings):
    kind: Literal["accident-type"]
    data: NarrativeData = NarrativeData()
    train: NarrativeTraining = NarrativeTraining()


class ExplainOptions(Section):
    type: str | None = None
    """Explain this type's probability, in place of the predicted one's."""
