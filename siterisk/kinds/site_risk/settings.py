"""Settings and request options of the site-risk kind."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from siterisk.settings import COMMA_SEPARATED, DataSettings, ModelSettings, Section, TrainSettings
from siterisk.text.names import ENGLISH_ENCODER, MULTILINGUAL_ENCODER


class SiteData(DataSettings):
    files = {
        "notes": "Past inspection notes, graded or not.",
        "rules": "Your own keyword rules.",
        "examples": "Your own example notes.",
    }
    text: str | None = None
    """Column that holds each accident's report; null finds it."""
    target: str | None = None
    """Column that holds each accident's type, if any."""
    site: str = "site"
    """The notes' column of sites."""
    date: str = "date"
    """The notes' column of dates."""
    note: str = "text"
    """The notes' column of text."""
    grade: str | None = None
    """The notes' column of grades; null takes `grade` if it is there."""
    levels: Annotated[list[str], COMMA_SEPARATED] = Field([], max_length=3)
    """Your grades for praise, a hazard and a grave hazard, if not the usual words."""


class SiteTraining(TrainSettings):
    trials: int = Field(2, ge=0)
    """Optuna trials of fine-tuning the encoder; 0 keeps it as it is."""
    seconds: float = Field(300, gt=0)
    """Time cap; it ends the search early."""
    encoder: str | None = None
    """Hugging Face name or folder of the encoder that finds accidents; null suits the language."""
    grader: str = ENGLISH_ENCODER
    """Hugging Face name or folder of the encoder that learns to grade English notes."""
    multilingual_grader: str = MULTILINGUAL_ENCODER
    """The same for Spanish, Chinese and Korean notes."""
    method: Literal["notes", "paper"] = "notes"
    """notes weighs each note; paper is 0.7 similarity + 0.3 frequency."""
    window_days: int = Field(7, ge=1, le=92)
    """Days in a window."""


class SiteRiskSettings(ModelSettings):
    kind: Literal["site-risk"]
    data: SiteData = SiteData()
    train: SiteTraining = SiteTraining()


class WindowOptions(Section):
    until: date | None = None
    """The last day that the notes cover, as YYYY-MM-DD. By default, each site's last note."""
