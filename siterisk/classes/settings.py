"""What turns probabilities into answers, whichever model gave them."""

from typing import Annotated

from pydantic import Field

from siterisk.settings import TrainSettings


class ClassTraining(TrainSettings):
    error_rate: float = Field(0.1, gt=0, lt=1)
    """Most errors allowed among answers not marked needs_review."""
    class_shares: dict[str, Annotated[float, Field(gt=0)]] = {}
    """Your own share of each class, if the data's differ."""
