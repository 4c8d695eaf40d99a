"""What people may ask to have done: a job for the worker, an upload or a ruling on labels."""

from typing import Annotated, Any, Literal

from pydantic import Field

from siterisk.settings import Name, Section
from siterisk.tables.cells import DateOrder

Number = Annotated[int, Field(ge=1, le=2**31 - 1)]


class Upload(Section):
    name: str
    sheet: str | None = None
    dates: DateOrder | None = None


class JobRequest(Section):
    model: str
    action: Literal["train", "retrain", "promote", "decline", "rollback"]
    who: Name = "anonymous"
    version: Number | None = None
    """To promote or decline, by default the one that awaits approval; or to roll back from."""
    champion: Number | None = None
    """The champion that the caller saw. The job is refused if another has taken its place."""
    force: bool = False
    """Promote it even if the gate rejected it."""
    reason: str | None = Field(None, max_length=1_000)
    upload: str | None = None
    """To add as the model's data before training."""
    kind: str | None = None
    data: dict[str, Any] = {}
    """The roles of the upload's columns, as in `params.yaml`."""
    replace: bool = False
    """Let the upload replace the data of a model that exists."""


class Choice(Section):
    """Some of a model's labels."""

    model: str
    ids: list[Number] = Field([], max_length=100_000)
    reviewer: Name | None = None
    """Every label of this reviewer."""
    version: Number | None = None
    """Every label that this version holds and the champion does not."""
    reason: str | None = Field(None, max_length=1_000, pattern=r"^[^\x00]*$")
    who: Name = "anonymous"
