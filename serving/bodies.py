"""The bodies of the POST routes."""

from typing import Annotated, Any

from pydantic import Field

from siterisk.settings import Section

Name = Annotated[str, Field(min_length=1, max_length=200)]


class Question(Section):
    model: str
    records: list[dict[str, Any]] = Field(min_length=1, fail_fast=True)
    options: dict[str, Any] | None = None


class Proposal(Question):
    records: list[dict[str, Any]] = []
    """Scenarios to choose among. With none, the model makes some up."""


class Label(Section):
    record: dict[str, Any]
    label: Any
    prediction_id: Name | None = None
    """The `id` of the prediction that it answers."""
    key: Name | None = None
    """A label that repeats a key is stored once, so a request is safe to send again."""


class Feedback(Section):
    model: str
    labels: list[Label] = Field(min_length=1, fail_fast=True)
    reviewer: Name = "anonymous"
