"""The shared stack under faults, on simulated accidents. Needs `make tools`, wrk, and root.

Root is for mounting the small disk that it fills. It exits with 1 if a promise is broken.
"""

import csv
import json
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.common import ENVIRONMENT, ROOT, print_table, wait_for
from benchmarks.traffic import Labellers, Questions
from infra.stack import REMOTE, REPLICAS, STORES, Stack
from pipelines.release.tracking import register_artifacts
from siterisk.model import load
from siterisk.registry.server import ServerRegistry
from siterisk.registry.versions import PARTS
from siterisk.workspace import Workspace
from training.kinds.severity.sample import simulated_accidents

KILLS, LABELS, PROMOTIONS, REQUESTS = 50, 10_000, 20, 1_000_000
WORKERS, ENDED = ("worker-1", "worker-2"), ("finished", "failed")


class Trial:
    def __init__(self, stack: Stack, folder: Path) -> None:
        self.stack, self.folder, self.results = stack, folder / "engineer", []
        self.siterisk("init", self.folder, "--remote", REMOTE, cwd=folder)
        file, _ = simulated_accidents(3_000).write(folder)
        self.siterisk("add", "injury", file, "--kind=severity", "--target=severity", "--id=case")
        params = self.folder / "params.yaml"
        params.write_text(params.read_text().replace("trials: 30", "trials: 3"))
        self.siterisk("train")
        key = self.siterisk("keys", "create", "trial", "--role=admin", "--rate=100000").strip()
        self.authorization = f"Bearer {key}"
        options = {"headers": {"authorization": self.authorization}, "timeout": 30}
        self.replicas = [httpx.Client(base_url=stack.url(one), **options) for one in REPLICAS]
        self.registry = ServerRegistry(Workspace(self.folder), stack.url("mlflow"))
        self.await_version(1)

    def siterisk(self, *arguments, cwd=None) -> str:
        command, environment = (
            ["siterisk", *map(str, arguments)],
            ENVIRONMENT | self.stack.environment,
        )
        return subprocess.check_output(command, cwd=cwd or self.folder, env=environment, text=True)

    def check(self, promise: str, measured: str, holds: bool) -> None:
        self.results.append([promise, measured, "yes" if holds else "NO"])
        print(self.results[-1], file=sys.stderr)

    def models(self) -> list[dict]:
        return [replica.get("/models").json() for replica in self.replicas]

    def await_version(self, number: int) -> None:
        wait_for(
            lambda: all([m["version"] for m in one["models"]] == [number] for one in self.models())
        )

    def under_faults(self) -> None:
        rows, chance = _records(LABELS, seed=1), random.Random(0)
        faults = [self.restart_postgres, self.stop_mlflow, self.fill_disk, self.corrupt_champion]
        with Questions(self.replicas, rows[:50], failover=True) as self.questions:
            with Labellers(self.replicas, rows) as self.labellers:
                for kill in range(1, KILLS + 1):
                    self.labellers.allow(LABELS * kill // KILLS)
                    time.sleep(chance.uniform(3, 9))
                    self.stack.kill(chance.choice([*REPLICAS, *WORKERS]))
                    if kill % 10 == 0 and faults:
                        self.stack.await_ready(*REPLICAS)
                        self.labellers.allow(LABELS * (kill + 1) // KILLS)
                        faults.pop(0)()
            self.stack.await_ready(*REPLICAS)
            runs = self._settled_runs()
        self._check_labels()
        states = Counter(run["outcome"] or run["state"] for run in runs)
        self.check(
            "Every queued run ends", _listed(states), all(run["state"] in ENDED for run in runs)
        )
        self._check_answers(rows)

    def _settled_runs(self) -> list[dict]:
        for _ in range(200):
            time.sleep(3)  # also for a worker to queue what is due
            runs = self.replicas[0].get("/retraining").json()["runs"]
            if all(run["state"] in ENDED for run in runs):
                break
        return runs

    def _check_labels(self) -> None:
        exported = csv.DictReader(StringIO(self.siterisk("labels", "export", "injury")))
        stored, acknowledged = Counter(row["case"] for row in exported), self.labellers.acknowledged
        lost, doubled = len(acknowledged - stored.keys()), sum(stored.values()) - len(stored)
        measured = f"{len(acknowledged):,} acknowledged, {lost} lost, {doubled} doubled; "
        measured += f"requests: {_listed(self.labellers.replies)}"
        self.check("Labels", measured, (len(acknowledged), lost, doubled) == (LABELS, 0, 0))

    def _check_answers(self, rows: list[dict]) -> None:
        """Each against its version's bundle, downloaded and checked afresh."""
        served, wrong = self.questions.answers, 0
        versions = {number for number, _, _ in served}
        for number in versions - {self.corrupt}:
            own = load(self.registry.version("injury", number).bundle).predict(rows[:50])
            wrong += sum(
                json.loads(shares) != own[row]["probabilities"]
                for version, row, shares in served
                if version == number
            )
        replies = self.questions.replies
        measured = f"{len(versions)} versions, {wrong} wrong answers; requests: {_listed(replies)}"
        holds = not wrong and self.corrupt not in versions and set(replies) <= {200, "unreachable"}
        self.check("Only whole versions are served", measured, holds)

    @contextmanager
    def predictions_go_on(self, during: str):
        before = self.questions.replies.copy()
        yield
        replies = self.questions.replies - before
        self.check(f"Predictions go on {during}", _listed(replies), set(replies) == {200})

    def restart_replica(self) -> None:
        self.stack.kill(REPLICAS[0])
        time.sleep(1)
        self.stack.await_ready(*REPLICAS)

    def restart_postgres(self) -> None:
        with self.predictions_go_on("without PostgreSQL"):
            self.stack.stop("postgres")
            time.sleep(10)
            self.stack.start("postgres")

    def stop_mlflow(self) -> None:
        with self.predictions_go_on("without MLflow, in a restarted replica too"):
            self.stack.stop("mlflow")
            self.restart_replica()
            time.sleep(15)
        self.stack.start("mlflow")

    def fill_disk(self) -> None:
        ballast = self.stack.folder / "ballast"
        with self.predictions_go_on("on a full disk"):
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                end = time.monotonic() + 30
                while time.monotonic() < end:  # and whatever others free meanwhile
                    try:
                        file.write(bytes(2**22))
                    except OSError:
                        time.sleep(0.02)
            ballast.unlink()
        self.stack.await_ready(*STORES)

    def corrupt_champion(self) -> None:
        good = self.registry.required_champion("injury")
        with self.predictions_go_on("with a corrupt champion"), TemporaryDirectory() as folder:
            for part in PARTS:
                shutil.copytree(good.part(part), Path(folder, part))
            largest = max(Path(folder, "model").rglob("*"), key=lambda one: one.stat().st_size)
            largest.write_bytes(largest.read_bytes()[:-100])
            lineage = good.lineage.model_copy(update={"bundle_hash": "corrupt"})
            self.corrupt = register_artifacts(self.registry, "injury", Path(folder), lineage).number
            self.registry.set_champion("injury", self.corrupt)
            wait_for(lambda: all(one["failed_to_load"] for one in self.models()))
            self.restart_replica()
            time.sleep(3)
        self.siterisk("rollback", "injury")

    def promotions(self) -> None:
        champion = self.registry.required_champion("injury").number
        whole = [
            one.number for one in self.registry.versions("injury") if one.number != self.corrupt
        ]
        other = next(one for one in whole if one != champion)
        with Questions(self.replicas, _records(50, seed=2), failover=False, threads=4) as questions:
            for number in [other, champion] * (PROMOTIONS // 2):
                job = {"model": "injury", "action": "promote", "version": number, "force": True}
                self.replicas[0].post("/jobs", json=job).raise_for_status()
                self.await_version(number)
        replies = questions.replies
        self.check(
            f"{PROMOTIONS} promotions fail no request", _listed(replies), set(replies) == {200}
        )

    def memory(self) -> None:
        """No two records are the same, so that caches and the log cannot hide a leak."""
        (record,) = _records(1, seed=3)
        body = json.dumps({"model": "injury", "records": [record | {"height_m": "%.7f"}]})
        (script := self.folder / "post.lua").write_text(
            "wrk.method, wrk.headers['Content-Type'] = 'POST', 'application/json'\n"
            f"wrk.headers.Authorization, body = '{self.authorization}', [==[{body}]==]\n"
            "math.randomseed(os.time())\n"
            "function request() wrk.body = body:format(math.random() * 9) return wrk.format() end\n"
            "function done(all) io.stderr:write(all.requests - all.errors.status) end"
        )
        command = [
            "wrk",
            "-t1",
            "-c16",
            "-d15",
            "-s",
            script,
            f"{self.stack.url(REPLICAS[0])}/predict",
        ]
        served, sizes = 0, []
        while served < REQUESTS:
            served += int(subprocess.run(command, capture_output=True, check=True).stderr)
            sizes.append((served, self.stack.processes[REPLICAS[0]].memory_info().rss / 1e6))
        marks = [sizes[0], sizes[len(sizes) // 2], sizes[-1]]
        measured = ", ".join(f"{size:.0f} MB after {count:,}" for count, size in marks)
        self.check("Memory is flat", measured, sizes[-1][1] < 1.05 * sizes[0][1])

    def odd_requests(self) -> None:
        options = ["--header", f"Authorization: {self.authorization}", "--max-examples", "300"]
        command = ["schemathesis", "--config-file", ROOT / "tests/stack/schemathesis.toml", "run"]
        command += [f"{self.stack.url(REPLICAS[1])}/docs.json", *options]
        done = subprocess.run(
            command, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True
        )
        print(done.stdout, file=sys.stderr)
        summary = done.stdout.rpartition("Test cases:")[2].strip().partition("\n")[0]
        self.check("schemathesis finds no 5xx", summary, done.returncode == 0)


def _records(count: int, seed: int) -> list[dict]:
    columns = simulated_accidents(count, seed).columns
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [row | {"case": f"new-{at}"} for at, row in enumerate(rows)]


def _listed(counts: Counter) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def main() -> None:
    logs = Path(sys.argv[1] if sys.argv[1:] else "build/faults").resolve()
    logs.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as temporary:
        (folder := Path(temporary)).chmod(0o711)
        (disk := folder / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2g,mode=711", "none", disk], check=True)
        try:
            with Stack(disk, logs) as stack:
                stack.start(*STORES, *REPLICAS, *WORKERS)
                trial = Trial(stack, folder)
                trial.under_faults()
                trial.promotions()
                trial.memory()
                trial.odd_requests()
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    print_table(["Promise", "Measured", "Holds"], trial.results)
    sys.exit(any(holds != "yes" for *_, holds in trial.results))


if __name__ == "__main__":
    main()
