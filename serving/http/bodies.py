"""The bodies of the POST routes."""

from typing import Any

from pydantic import Field

from siterisk.runtime.limits import MAX_UPLOAD_ROWS
from siterisk.settings import Name, Section
from siterisk.store.jobs import Number
from siterisk.tables.cells import DateOrder


class Question(Section):
    model: str
    records: list[dict[str, Any]] = Field([], fail_fast=True)
    options: dict[str, Any] | None = None
    upload: str | None = None
    """The id of an uploaded table, in place of `records`."""
    columns: dict[str, str] = {}
    """The upload's column for each of the model's fields that has another name there."""
    dates: DateOrder | None = None
    """How to read dates such as 01/02/2024."""
    log: bool = True
    """false keeps a what-if out of the review queue."""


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


class Sheet(Section):
    model: str
    upload: str
    """The id of an uploaded spreadsheet of labels."""
    reviewer: Name | None = None
    """Who labelled the rows that name no one. By default, the caller."""


class NewNotes(Section):
    model: str
    records: list[dict[str, Any]] = Field([], max_length=MAX_UPLOAD_ROWS, fail_fast=True)
    """Each with `site`, `date`, `text` and, if it has one, its own `id`."""
    upload: str | None = None
    """The id of an uploaded table, in place of `records`."""
    columns: dict[str, str] = {}
    dates: DateOrder | None = None
    confirm: bool = False
    """Also store the rows that would be questioned."""
    replace: Number | None = None
    """An earlier upload of notes, to remove in the same step."""


class SignIn(Section):
    key: str | None
