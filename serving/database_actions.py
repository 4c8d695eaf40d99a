"""What the service does with the database: keys, labels, the log of answers and the monitor."""

from contextlib import suppress
from typing import Any

from serving.feedback.checking import checked_labels
from serving.http.access import Access
from serving.http.bodies import Feedback
from serving.models import ServedModels
from serving.monitoring.answer_log import AnswerLog
from serving.monitoring.monitor import Monitor
from siterisk.errors import SiteriskError, UnavailableError
from siterisk.store.queue import RetrainingQueue
from siterisk.store.stores import Stores


class DatabaseActions:
    def __init__(self, stores: Stores, models: ServedModels) -> None:
        self.stores, self._models = stores, models
        self.queue, self.access = RetrainingQueue(stores), Access(stores.keys)
        self.answer_log, self.monitor = AnswerLog(stores, models), Monitor(stores, models)

    def take(self, feedback: Feedback) -> dict[str, Any]:
        """Stores the labels, and queues a retraining run when enough are waiting."""
        name, model = feedback.model, self._models.get(feedback.model)
        labels = checked_labels(model.predictor, feedback.labels)
        accepted = self.stores.labels.add(name, labels, feedback.reviewer, model.version)
        # They are stored, so an error from here on would have the caller send them again.
        reply = {"accepted": accepted, "waiting": None, "retraining": None}
        with suppress(UnavailableError):
            reply["waiting"] = self.stores.taken_labels.waiting(name)
            reply["retraining"] = self.queue.request_if_due(name)  # type: ignore[assignment]
        with suppress(SiteriskError):
            if accepted == len(labels):
                self.monitor.note_labels(model, labels)
        return reply

    def review(self, name: str, count: int) -> dict[str, Any]:
        self.answer_log.flush()
        if not (days := self.stores.policies.get(name).log_days):
            self.stores.served.trim(name, days)
        if count:
            self.answer_log.answer_again(self._models.get(name))
        items = self.stores.served.waiting(name, count) if count else []
        for item in items:
            item["form"] = self._models.get(name).predictor.label_form(item["answer"])
        return {"waiting": self.stores.served.count_waiting(name), "items": items, "log_days": days}
