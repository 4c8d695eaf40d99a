"""What the service may ask a worker to do, besides retraining."""

from typing import Any, Literal

from pydantic import Field

from siterisk.settings import Name, Section


class JobRequest(Section):
    model: str
    action: Literal["train", "retrain", "promote", "rollback"]
    who: Name = "anonymous"
    version: int | None = Field(None, ge=1, lt=2**31)
    """To promote. By default, the one that awaits approval."""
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
