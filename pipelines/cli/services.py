"""Commands that run the service, the worker and the tools' own servers."""

import os
import signal
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipelines.cli.models import train_all
from pipelines.cli.shared import FILE, open_stores, say
from siterisk.errors import SiteriskError
from siterisk.runtime.deployment import keep_embedded
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from socket import socket

    from siterisk.store.stores import Stores

_PORT = click.IntRange(0, 65535)
_port_option = click.option("--port", type=_PORT, default=3000, show_default=True)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs keys.")
@_port_option
@click.option("--no-worker", is_flag=True, help="Leave retraining to `siterisk worker`.")
def serve(host: str, port: int, no_worker: bool) -> None:
    """Serve the champions, take feedback and retrain."""
    from serving.http.server import listen

    stores = open_stores()
    _serve(
        stores, listen(host, port, has_keys=bool(stores.keys.callers())), with_worker=not no_worker
    )


def _serve(stores: "Stores", listener: "socket", with_worker: bool) -> None:
    from pipelines.processes import supervised_worker
    from pipelines.workspace.policies import PolicyWatch
    from serving.http.server import run_server

    PolicyWatch(stores).refresh()
    with supervised_worker(stores.workspace.root) if with_worker else nullcontext():
        run_server(stores, listener)


@click.command()
@_port_option
@click.option("--no-browser", is_flag=True, help="Do not open the dashboard.")
def demo(port: int, no_browser: bool) -> None:
    """Train every kind on simulated data in ./siterisk-demo, and serve."""
    from pipelines.workspace import demo as demonstration
    from serving.http.server import address_of, listen
    from siterisk.store.stores import Stores

    keep_embedded()  # simulated models must never reach a company's stores
    listener = listen("127.0.0.1", port)
    say("The demo's data is simulated, so its scores say nothing about real sites.")
    samples = demonstration.samples()
    stores = Stores(demonstration.demo_workspace(Path("siterisk-demo"), samples))
    train_all(stores, next(iter(samples.values())).name)
    say("The other models train in the background. The dashboard shows how far they are.")
    demonstration.go_on(stores, samples, address_of(listener), opens_browser=not no_browser)
    _serve(stores, listener, with_worker=True)


@click.command()
def worker() -> None:
    """Carry out queued retraining runs."""
    from pipelines.processes import exit_with_parent
    from pipelines.worker.loop import work

    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # end at once; the run resumes next time
    work(open_stores())


@click.command()
@click.argument("name", required=False)
@click.option("--no-wait", is_flag=True, help="Only queue the run, for a worker to take.")
def retrain(name: str | None, no_wait: bool) -> None:
    """Retrain a champion, or every one, with the current labels."""
    from pipelines.cli import display
    from pipelines.processes import supervised_worker
    from siterisk.registry import open_registry
    from siterisk.store.queue import RetrainingQueue

    stores = open_stores()
    workspace, queue = stores.workspace, RetrainingQueue(stores)
    registry = open_registry(workspace)
    names = [registry.required_champion(name).name] if name else list(registry.champions())
    if not names:
        raise SiteriskError("No model has a champion to retrain. Run `siterisk train`.")
    run_ids = [queue.request(one, "requested") for one in names]
    say(f"Queued {', '.join(run_ids)}.")
    if no_wait:
        return
    # Where a worker is running already, ours only stands by. A deployment has its own.
    with nullcontext() if stores.is_shared else supervised_worker(workspace.root):
        while any(queue.run(one)["state"] in ("queued", "running") for one in run_ids):
            time.sleep(0.25)
    runs = [queue.run(one) for one in run_ids]
    for run in runs:
        say("\n  ".join([display.run_line(run), *run["reasons"]]))
    if any(run["state"] == "failed" for run in runs):
        raise SystemExit(1)


@click.command()
@click.argument("models", metavar="[NAME[:VERSION]]...", nargs=-1)
@click.option("-o", "--output", type=FILE, help="Also export it to this .bento file.")
@click.option("--shared", is_flag=True, help="Add what it needs for a shared database.")
def build(models: tuple[str, ...], output: Path | None, shared: bool) -> None:
    """Build a bento of pinned versions, and print its tag.

    By default it holds every champion.
    """
    from pipelines.release.bento import build_bento

    tag = build_bento(Workspace.around(), models, output, shared)
    say(f"Serve it anywhere with `bentoml serve {tag}`.")
    click.echo(tag)


@click.command()
@click.option("--port", type=_PORT, default=5000, show_default=True)
@click.option("--uri", is_flag=True, help="Only print the value for MLFLOW_TRACKING_URI.")
def mlflow(port: int, uri: bool) -> None:
    """Open MLflow's UI on this workspace."""
    from pipelines.processes import PYTHON_MODULE, child_environment
    from serving.http.server import listen
    from siterisk.registry import EmbeddedRegistry, open_registry

    registry = open_registry(Workspace.around())
    with registry.calling():  # creates the store, or mends it after a move or an upgrade
        address = registry.uri
    if uri:
        click.echo(address)
        return
    if not isinstance(registry, EmbeddedRegistry):
        say(f"MLflow's UI is at {registry.page}")
        return
    listen("127.0.0.1", port).close()
    say(f"MLflow's UI will be at http://127.0.0.1:{port}")
    command = [*PYTHON_MODULE, "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", address, "--workers", "1"]
    command += ["--default-artifact-root", registry.artifact_root, "--no-serve-artifacts"]
    # Its background jobs are for other uses of MLflow, and take several processes.
    os.execve(
        command[0], command, child_environment() | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "0"}
    )


COMMANDS = [demo, serve, worker, retrain, build, mlflow]
