"""Settings and request options of the severity kind."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from siterisk.classes.settings import ClassTraining
from siterisk.schema import ColumnType
from siterisk.settings import COMMA_SEPARATED, NO_OPTION, DataSettings, ModelSettings, Section
from siterisk.tables.cells import fold


class AccidentData(DataSettings):
    target: str
    """Column that holds the severity."""
    levels: Annotated[list[str], COMMA_SEPARATED] = Field([], max_length=6)
    """Mildest first; empty takes the order from their names."""
    keep: list[str] = []
    """Columns to use although they look like leaks."""
    types: dict[str, ColumnType] = {}
    """category, number or date, where a column was misread."""

    @field_validator("levels")
    @classmethod
    def _distinct(cls, levels: list[str]) -> list[str]:
        if len(levels) == 1 or len(set(map(fold, levels)) - {""}) != len(levels):
            raise ValueError("name two to six different levels, mildest first")
        return levels


class SeverityTraining(ClassTraining):
    miss_cost: float = Field(1, ge=1)
    """Cost of too mild an answer, where too grave a one costs 1."""
    scales: list[list[list[str]]] = []
    """Groupings for coarser scales, such as [[[a, b], [c]]]."""
    risk_tolerance: float = Field(0.25, ge=0, le=1)
    """Share of the risk matrix's top score that is acceptable."""


class BlendTraining(SeverityTraining):
    contenders: list[str] = []
    """Algorithms to try; empty tries all that come with siterisk."""
    start_from: dict[str, dict[str, float | bool]] = {}
    """A contender's first trial, such as {random-forest: {trees: 300}}."""


class SeveritySettings(ModelSettings):
    kind: Literal["severity"]
    data: AccidentData
    train: BlendTraining = BlendTraining()


class PredictOptions(Section):
    scale: int | None = Field(None, ge=2, le=6)
    """Answer on a coarser scale of this many levels."""


class ExplainOptions(PredictOptions):
    contenders: Annotated[bool, NO_OPTION] = False
    """Add what each contender says."""


class AssessOptions(Section):
    scale: int | None = Field(None, ge=2, le=6)
    """The size of the risk matrix."""
    tolerance: float | None = Field(None, ge=0, le=1)
    """Replaces the model's `risk_tolerance`."""
    likelihood: str = "likelihood"
    """The column that holds the likelihood."""
    judgement: str = "judgement"
    """The column that holds the expert's judgement of severity."""
