"""Takes experts' labels, and queues a retraining run when enough are waiting."""

from typing import Any

from serving.bodies import Feedback, Label
from siterisk.errors import RecordError, SiteriskError
from siterisk.model import Model
from siterisk.predictor import Predictor
from siterisk.store.labels import NewLabel
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores


class FeedbackDesk:
    def __init__(self, stores: Stores, queue: RetrainingQueue) -> None:
        self._stores, self._queue = stores, queue

    def take(self, model: Model, feedback: Feedback) -> dict[str, Any]:
        name, stores = feedback.model, self._stores
        accepted = stores.labels.add(
            name, checked_labels(model.predictor, feedback.labels), feedback.reviewer, model.version
        )
        waiting = stores.intakes.waiting(name)
        run_id = self._queue.request_if_due(name)
        return {"accepted": accepted, "waiting": waiting, "retraining": run_id}


def checked_labels(predictor: Predictor, labels: list[Label]) -> list[NewLabel]:
    """In their stored form, each with the model's own answer."""
    try:
        table = predictor.schema.clean(predictor.table([label.record for label in labels]))
    except RecordError as error:
        message = str(error).replace(
            f"records[{error.record}]", f"labels[{error.record}].record", 1
        )
        raise RecordError(message, error.record, error.field) from None
    verdicts = []
    for index, given in enumerate(labels):
        try:
            verdicts.append(predictor.check_label(given.label))
        except SiteriskError as error:
            raise RecordError(f"labels[{index}].label: {error}", index, "label") from None
    parts = zip(
        table.records(), verdicts, labels, predictor.own_labels(table, verdicts), strict=True
    )
    return [
        NewLabel(
            record, verdict, given.key, given.prediction_id, own, predictor.agrees(verdict, own)
        )
        for record, verdict, given, own in parts
    ]
