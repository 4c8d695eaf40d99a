"""The settings that every model has. A kind extends `data` and `train`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.tables.cells import DateOrder

# PostgreSQL's text cannot hold a zero byte.
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
# Marks for `Annotated`, which say how a command takes a key: as A,B,C, as a file, or not at all.
COMMA_SEPARATED, FROM_FILE, NO_OPTION = "comma-separated", "from a file", "no option"


class Section(BaseModel):
    """Typed keys, of which an unknown one is an error that names the nearest valid one."""

    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    hint = suggest(str(key), cls.model_fields) if cls.model_fields else "Drop it."
                    raise ValueError(f"unknown key {quoted(key)}. {hint}")
        return given


class DataSettings(Section):
    """Each key is also an option of `siterisk add`."""

    files: ClassVar[dict[str, str]] = {}  # options that bring further files, with their help
    id: str | None = None
    """Column that names each row."""
    ignore: list[str] = []
    """Columns that are never inputs."""
    sheet: str | None = None
    """Sheet to read, in a workbook with several."""
    dates: DateOrder | None = None
    """day-first or month-first, where the dates do not tell."""
    holdout: float = Field(0.15, ge=0.05, le=0.5)
    """Share of rows kept for scoring and the gate."""


class TrainSettings(Section):
    trials: int = Field(30, ge=1)
    """Optuna trials."""
    seconds: float = Field(120, gt=0)
    """Time cap; it ends the search early."""
    folds: int = Field(4, ge=2, le=20)
    """Cross-validation folds."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Same seed and inputs, same model."""
    label_weight: float = Field(1, gt=0)
    """An expert's label counts as this many rows."""


class Policy(Section):
    """When to retrain and promote. Changing it retrains nothing."""

    retrain_after: int = Field(20, ge=1)
    """New labels that queue a retraining run."""
    approval: bool = False
    """true: a version that passes the gate waits for `siterisk promote`."""
    shadow: bool = True
    """While a version awaits approval, run it beside the champion."""
    tolerance: float = Field(0.01, ge=0)
    """Share by which the loss may exceed the champion's, however sure that is."""
    gravest_tolerance: float = Field(0.05, ge=0)
    """The same, for telling the gravest class from the rest."""
    log_days: int = Field(30, ge=0, le=3_650)
    """Days that served answers are kept for review; 0 keeps none."""
    sample_share: float = Field(0.05, ge=0, le=1)
    """Share of all answers that go to review at random, to measure the live accuracy."""

    @property
    def gate_rules(self) -> dict[str, Any]:
        return self.model_dump(exclude={"retrain_after", "log_days", "shadow", "sample_share"})


class ModelSettings(Section):
    kind: str
    data: DataSettings = DataSettings()
    train: TrainSettings = TrainSettings()
    policy: Policy = Policy()


SectionT = TypeVar("SectionT", bound=BaseModel)


def validated(section: type[SectionT], given: Any, place: str) -> SectionT:
    """`given` as that section, or an error that says where under `place` the fault is."""
    try:
        return section.model_validate(given)
    except ValidationError as error:
        faults = []
        for fault in error.errors()[:5]:
            path = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])
            message = fault["msg"].removeprefix("Value error, ").rstrip(".")
            faults.append(f"{place}{path}: {message}{'' if message.endswith('?') else '.'}")
        raise SiteriskError("\n".join(faults)) from None
