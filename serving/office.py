"""What the service does with its workspace, besides answering: all that a bento lacks."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from serving.access import Access
from serving.feedback import FeedbackDesk
from serving.logbook import Logbook
from siterisk.champions import champion_of
from siterisk.errors import ConflictError, NotFoundError
from siterisk.params import read_entries
from siterisk.registry import stored_versions
from siterisk.status import known_models, status
from siterisk.store.jobs import JobRequest
from siterisk.store.queue import RetrainingQueue
from siterisk.store.served import record_key
from siterisk.store.stores import Stores
from siterisk.store.uploads import Uploads
from siterisk.tables.cells import category_key, tidy
from siterisk.workspace import check_model_name

_LISTED_VALUES = 12


class Office:
    def __init__(self, stores: Stores) -> None:
        self._stores, self.queue = stores, RetrainingQueue(stores)
        self.desk, self.logbook = FeedbackDesk(stores, self.queue), Logbook(stores)
        self.uploads, self.access = Uploads(stores.workspace), Access(stores.keys)

    def status(self) -> dict[str, Any]:
        found = status(self._stores, None, self.queue)
        for model in found["models"]:
            model["to_review"] = self.review(model["name"], 0)["waiting"]
            model["agreement"] = self._agreement(model["name"])
        return found

    def _agreement(self, name: str) -> list[dict[str, Any]]:
        """For each week, how many of its labels agreed with the champion of that time."""
        weeks: dict[date, list[bool]] = defaultdict(list)
        for label in self._stores.labels.standing(name):
            day = date.fromisoformat(label["at"][:10])
            weeks[day - timedelta(day.weekday())].append(bool(label["agreement"]))
        return [
            {"week": week.isoformat(), "labels": len(own), "agreed": sum(own)}
            for week, own in weeks.items()
        ]

    def review(self, name: str, count: int) -> dict[str, Any]:
        self.logbook.flush()
        if not (days := self._stores.policies.get(name).log_days):
            self.logbook.log.trim(name, days)
        labelled = {record_key(label["record"]) for label in self._stores.labels.standing(name)}
        waiting, items = self.logbook.log.waiting(name, labelled, count)
        return {
            "waiting": waiting,
            "items": items,
            "log_days": days,
        }

    def windows(self, name: str, each_site: int) -> dict[str, Any]:
        self.logbook.flush()
        found = self.logbook.log.windows(name, each_site)
        return {
            "windows": [
                one["answer"] | {"record": one["record"], "version": one["version"]}
                for one in found
            ]
        }

    def report(self, name: str, number: int) -> Path:
        for version in stored_versions(self._stores.workspace, name):
            if version.number == number:
                return version.report
        raise NotFoundError("There is no such version. `GET /status` lists them.")

    def describe_upload(self, upload_id: str) -> dict[str, Any]:
        table, columns = self.uploads.table(upload_id), []
        for name, cells in table.columns.items():
            spellings: dict[str, str] = {}
            for cell, _ in Counter(cells).most_common():
                spellings.setdefault(category_key(cell), tidy(cell)[:200])
            values = [cell for key, cell in spellings.items() if key]
            columns.append(
                {"name": name, "different": len(values), "values": values[:_LISTED_VALUES]}
            )
        return {"id": upload_id, "name": table.source, "rows": len(table), "columns": columns}

    def request(self, job: JobRequest) -> dict[str, Any]:
        workspace = self._stores.workspace
        if job.action == "train" and job.upload:
            self.uploads.find(job.upload)
            if check_model_name(job.model) in read_entries(workspace) and not job.replace:
                raise ConflictError(
                    f"There is a model {job.model}. Choose another name, or replace its data."
                )
        else:
            known_models(self._stores, job.model)
        if job.action != "retrain":
            return self.queue.run(self.queue.request_job(job))
        champion_of(workspace, job.model)
        with workspace.lock("intake"):
            return self.queue.run(self.queue.request(job.model, "requested"))
