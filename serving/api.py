"""What each route does, apart from HTTP."""

from secrets import token_hex
from typing import TYPE_CHECKING, Any

from serving.bodies import Feedback, Proposal, Question
from serving.metrics import Metrics
from serving.models import ServedModels
from siterisk.errors import ConflictError, SiteriskError
from siterisk.limits import MAX_RECORDS
from siterisk.settings import validated

if TYPE_CHECKING:
    from serving.feedback import FeedbackDesk

_INSTANT_RECORDS = 16


class TooLargeError(SiteriskError):
    """A request past a stated limit."""


class Api:
    def __init__(self, models: ServedModels, desk: "FeedbackDesk | None") -> None:
        self.models, self._desk = models, desk
        self.metrics = Metrics(models)

    def post(self, operation: str, body: Any) -> dict[str, Any]:
        if not isinstance(body, dict):
            raise SiteriskError("The body must be a JSON object, with `model` and its records.")
        items = body.get("labels" if operation == "feedback" else "records")
        if isinstance(items, list) and len(items) > (most := MAX_RECORDS[operation]):
            raise TooLargeError(f"/{operation} takes {most:,} records at once. Send them in parts.")
        if operation == "feedback":
            return self._feedback(validated(Feedback, body, "body"))
        return self._answer(
            operation, validated(Proposal if operation == "suggest" else Question, body, "body")
        )

    def is_instant(self, operation: str, body: Any) -> bool:
        """Whether answering takes less time than handing over to a thread."""
        match operation, body:
            case "predict", {"model": str(name), "records": list(records)}:
                return len(records) <= _INSTANT_RECORDS and self.models.get(name).predictor.instant
        return False

    def served_name(self, body: Any) -> str:
        """The model that a body asks for, or "" if none of that name is served."""
        name = body.get("model") if isinstance(body, dict) else None
        return name if isinstance(name, str) and name in self.models.versions() else ""

    def _answer(self, operation: str, question: Question) -> dict[str, Any]:
        model = self.models.get(question.model)
        table = model.predictor.table(question.records, operation)
        answers = model.predictor.answer(operation, table, question.options)
        request = token_hex(10)
        return {
            "model": question.model,
            "version": model.version,
            "trained_on": model.trained_on,
            **({"grouped": True} if operation in model.predictor.grouped else {}),
            "predictions": [{"id": f"{request}-{at}", **one} for at, one in enumerate(answers)],
        }

    def _feedback(self, feedback: Feedback) -> dict[str, Any]:
        if self._desk is None:
            raise ConflictError(
                "This bento has no label store, so nothing was stored. "
                "Send feedback to `siterisk serve` in the model's workspace."
            )
        return self._desk.take(self.models.get(feedback.model), feedback)

    def retraining(self) -> dict[str, Any]:
        return {"runs": self._desk.runs() if self._desk else []}
