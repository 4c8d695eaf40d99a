"""Takes experts' labels, and queues a retraining run when enough are waiting."""

from typing import Any

from serving.bodies import Feedback
from siterisk.errors import RecordError, SiteriskError
from siterisk.model import Model
from siterisk.store.labels import NewLabel
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores


class FeedbackDesk:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._queue = RetrainingQueue(stores)

    def take(self, model: Model, feedback: Feedback) -> dict[str, Any]:
        name, stores = feedback.model, self._stores
        accepted = stores.labels.add(
            name, _checked(model, feedback), feedback.reviewer, model.version
        )
        waiting = stores.intakes.waiting(name)
        run_id = self._queue.request_if_due(name)
        return {"accepted": accepted, "waiting": waiting, "retraining": run_id}

    def runs(self) -> list[dict[str, Any]]:
        return self._queue.runs()


def _checked(model: Model, feedback: Feedback) -> list[NewLabel]:
    predictor = model.predictor
    try:
        table = predictor.table([label.record for label in feedback.labels])
        records = predictor.schema.clean(table).records()
    except RecordError as error:
        message = str(error).replace(
            f"records[{error.record}]", f"labels[{error.record}].record", 1
        )
        raise RecordError(message, error.record, error.field) from None
    checked = []
    for index, (record, given) in enumerate(zip(records, feedback.labels, strict=True)):
        try:
            verdict = predictor.check_label(given.label)
        except SiteriskError as error:
            raise RecordError(f"labels[{index}].label: {error}", index, "label") from None
        checked.append(NewLabel(record, verdict, given.key, given.prediction_id))
    return checked
