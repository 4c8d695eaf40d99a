"""Predicting and giving feedback over HTTP."""

import json
from collections.abc import Sequence
from secrets import token_hex
from typing import Any, Self

import httpx

from siterisk.errors import SiteriskError
from siterisk.operations import HasOperations, Operation
from siterisk.tables.cells import to_text
from siterisk.tables.frames import as_records, is_frame, shaped_like


class Client(HasOperations):
    """Takes a DataFrame, a list of dicts or one dict, and answers in the same form."""

    def __init__(
        self, url: str = "http://127.0.0.1:3000", timeout: float = 120, key: str | None = None
    ) -> None:
        headers = {"authorization": f"Bearer {key.strip()}"} if key else {}
        self._http = httpx.Client(base_url=url, timeout=timeout, headers=headers)
        self._unconfirmed: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def feedback(
        self,
        model: str,
        records: Any,
        labels: Sequence[Any],
        reviewer: str = "anonymous",
        prediction_ids: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Stores one label for each record, all or none. A call that failed is safe to repeat."""
        rows, labels = _as_text(records), list(labels)
        answers: list[Any] = [None] * len(rows) if prediction_ids is None else list(prediction_ids)
        for given, noun in ((labels, "labels"), (answers, "prediction ids")):
            if len(rows) != len(given):
                raise SiteriskError(
                    f"{len(rows)} records came with {len(given)} {noun}. Pair them."
                )
        # Equal calls may be about other accidents, so only a failed one's keys are used again.
        call = hash(json.dumps([model, reviewer, rows, labels, answers], default=to_text))
        stem = self._unconfirmed.pop(call, None) or token_hex(12)
        items = [
            {"record": row, "label": label, "prediction_id": answer, "key": f"{stem}-{at}"}
            for at, (row, label, answer) in enumerate(zip(rows, labels, answers, strict=True))
        ]
        try:
            return self._call("/feedback", {"model": model, "labels": items, "reviewer": reviewer})
        except BaseException:
            self._unconfirmed[call] = stem
            raise

    def add_notes(self, model: str, records: Any, **options: Any) -> dict[str, Any]:
        """Stores a site-risk model's notes. Sending one again stores nothing."""
        return self._call("/notes", {"model": model, "records": _as_text(records), **options})

    def models(self) -> list[dict[str, Any]]:
        return self._call("/models")["models"]

    def retraining(self) -> list[dict[str, Any]]:
        return self._call("/retraining")["runs"]

    def _ask(self, operation: Operation, /, model: str, records: Any = None, **options: Any) -> Any:
        records = [] if records is None and not operation.needs_records else records
        options = {key: _as_text(one) if is_frame(one) else one for key, one in options.items()}
        rows, route = _as_text(records), f"/{operation.name}"
        is_whole = operation.is_ranked or not operation.needs_records
        size, answers, grouped = (
            max(len(rows), 1) if is_whole else operation.most_records,
            [],
            False,
        )
        for start in range(0, max(len(rows), not operation.needs_records), size):
            body = {"model": model, "records": rows[start : start + size], "options": options}
            try:
                reply = self._call(route, body)
            except SiteriskError as error:
                if start:
                    raise SiteriskError(f"Counting from record {start}: {error}") from None
                raise
            grouped = reply.get("grouped", False)
            if len(rows) > size and (grouped or "rank" in reply["predictions"][0]):
                # Parts would split its groups or its ranks.
                answers = self._call(route, body | {"records": rows})["predictions"]
                break
            answers += reply["predictions"]
        return shaped_like(records, answers, grouped or not operation.needs_records)

    def _call(self, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            if body is None:
                response = self._http.get(route)
            else:
                content = json.dumps(body, default=to_text)
                headers = {"content-type": "application/json"}
                response = self._http.post(route, content=content, headers=headers)
            reply = response.json()
        except (httpx.HTTPError, ValueError) as error:
            raise SiteriskError(
                f"No siterisk service answered at {self._http.base_url} ({error}). "
                "Check the address, or start one with `siterisk serve`."
            ) from None
        if response.is_error:
            raise SiteriskError(reply.get("error", f"The service answered {response.status_code}."))
        return reply


def _as_text(records: Any) -> list[dict[str, Any]]:
    """JSON has no NaN, and the service reads every value as text anyway."""
    return [
        {key: to_text(value) if isinstance(value, float) else value for key, value in row.items()}
        for row in as_records(records)
    ]
