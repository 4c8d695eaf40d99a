"""Commands that make models and choose which version serves."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.kind_options import Declared, KindCommand, options_of
from pipelines.cli.shared import FILE, dates_option, given, open_stores, person, say, sheet_option
from siterisk.errors import SiteriskError
from siterisk.kinds import KINDS
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from pipelines.release.promotion import Promotions
    from siterisk.store.decisions import Decision
    from siterisk.store.stores import Stores


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--remote", metavar="URL", help="DVC's default remote, such as s3://BUCKET/dvc.")
def init(folder: Path, remote: str | None) -> None:
    """Make a workspace."""
    from pipelines.workspace.init import init_workspace

    say(f"Made the workspace {init_workspace(folder, remote).root}. Next, in it: `siterisk add`.")


def _data_options() -> Declared:
    from siterisk.kinds import usable_kinds

    for name, kind in usable_kinds().items():
        data: Any = kind.settings_type().model_fields["data"].annotation
        yield from ((name, option) for option in options_of(data))
        for option, words in data.files.items():
            yield name, click.Option([f"--{option}"], type=FILE, multiple=True, help=words)


@click.command(cls=KindCommand, declared=_data_options)
@click.argument("name")
@click.argument("file", type=FILE, required=False)
@click.option("--kind", help=f"One of {', '.join(KINDS)}, or a kind from another package.")
@click.option("--id", metavar="COL", help="The column that names each row.")
@click.option("--ignore", metavar="COL", multiple=True, help="Never use this column.")
@sheet_option
@dates_option
def add(name: str, file: Path | None, kind: str | None, **options: Any) -> None:
    """Add a model and its data, or give a model newer data.

    For a model that exists, options that you leave out keep their values.
    """
    from pipelines.cli import display
    from pipelines.workspace.add import add_model

    roles = given(options)
    files = [
        key for key, one in roles.items() if isinstance(one, tuple) and isinstance(one[0], Path)
    ]
    attached = {option: list(roles.pop(option)) for option in files}
    prepared = add_model(Workspace.around(), name, file, kind, roles, attached)
    say(display.data_set(prepared.data))
    say(f"Its settings are in params.yaml. Next: `siterisk train {name}`.")


@click.command()
@click.argument("name", required=False)
def train(name: str | None) -> None:
    """Train what is out of date, and put it before the gate."""
    train_all(open_stores(), name)


def train_all(stores: "Stores", only: str | None = None) -> None:
    from pipelines.cli import display
    from pipelines.stages.train import train_model
    from siterisk.registry import open_registry
    from siterisk.workspace.params import read_models

    workspace, failed = stores.workspace, []
    if not (models := read_models(workspace, only)):
        raise SiteriskError("This workspace has no models. Add one with `siterisk add`.")
    for name, settings in models.items():
        try:
            trained = train_model(stores, name, settings)
        except SiteriskError as error:
            failed.append(f"{name} was not trained. {error}")
            continue
        version, champion = trained.decision.version, open_registry(workspace).champion(name)
        if trained.is_new:
            say(display.decided(trained.decision))
            metrics = json.loads((workspace.report(name) / "metrics.json").read_bytes())
            training = json.loads((workspace.report(name) / "training.json").read_bytes())
            for note in training["notes"]:
                say(f"  {note}")
            if scores := display.scores(metrics):
                say(f"  {'Holdout' if metrics['holdout_rows'] else 'Cross-validation'}: {scores}.")
            say(f"  Report: reports/{name}/report.html")
        elif champion and champion.number == version:
            say(f"{name}: up to date. Version {version} is the champion.")
        else:
            say(
                f"{name}: up to date as version {version}, which is not the champion. "
                f"See `siterisk status {name}`, or run `siterisk promote {name} {version}`."
            )
    if failed:
        raise SiteriskError("\n".join(failed))


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Everything, for programs.")
def status(name: str | None, as_json: bool) -> None:
    """Show versions, champion, lineage, labels and runs."""
    from pipelines.cli import display
    from siterisk.store.queue import RetrainingQueue
    from siterisk.workspace import status as statuses

    stores = open_stores()
    found = statuses.status(stores, name, RetrainingQueue(stores))
    text = "\n\n".join(map(display.model_status, found["models"]))
    click.echo(json.dumps(found, indent=1) if as_json else text or "There are no models yet.")


_reason_option = click.option("--reason", help="Why, for the log.")
_seen_option = click.option(
    "--from", "seen", metavar="VERSION", type=int, help="Refuse unless this is still the champion."
)


@click.command()
@click.argument("name")
@click.argument("version", type=int, required=False)
@click.option("--force", is_flag=True, help="Even if the gate rejected it.")
@_seen_option
@_reason_option
def promote(
    name: str, version: int | None, force: bool, seen: int | None, reason: str | None
) -> None:
    """Make a version the champion: by default, the one that awaits approval."""
    _decide(name, lambda promotions: promotions.promote(version, person(), reason, force, seen))


@click.command()
@click.argument("name")
@click.argument("version", type=int, required=False)
@_reason_option
def decline(name: str, version: int | None, reason: str | None) -> None:
    """Turn down the version that awaits approval, and set aside the labels that it added."""
    _decide(name, lambda promotions: promotions.decline(version, person(), reason))


@click.command()
@click.argument("name")
@_seen_option
@_reason_option
def rollback(name: str, seen: int | None, reason: str | None) -> None:
    """Go back to the champion before this one, and set aside the labels that this one added."""
    _decide(name, lambda promotions: promotions.rollback(person(), reason, seen))


def _decide(name: str, act: "Callable[[Promotions], Decision]") -> None:
    from pipelines.cli import display
    from pipelines.release.promotion import Promotions

    stores = open_stores(name)
    before = stores.rulings.latest(name, 1)
    say(display.decided(act(Promotions(stores, name))))
    for ruling in reversed(stores.rulings.latest(name, 2)):
        if not before or ruling["id"] > before[0]["id"]:
            say(f"  {display.ruling_line(ruling)}")


COMMANDS = [init, add, train, status, promote, decline, rollback]
