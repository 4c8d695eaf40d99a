"""Commands for API keys."""

import click

from pipelines.cli.shared import open_stores, say
from siterisk.runtime.limits import ROLES


@click.group()
def keys() -> None:
    """Create, list or revoke API keys. From the first one on, the service asks for them."""


@keys.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), required=True)
@click.option(
    "--rate",
    type=click.IntRange(1, 10**6),
    default=200,
    show_default=True,
    help="Requests a second.",
)
def create(name: str, role: str, rate: int) -> None:
    """Print a new key. NAME is the reviewer of its labels."""
    from siterisk.store.keys import Caller

    click.echo(open_stores().keys.create(Caller(name, role, rate)))
    say("Keep it safe. It is not stored, and cannot be shown again.")


@keys.command("list")
def list_keys() -> None:
    """Show each key's name, role, rate and dates."""
    from pipelines.cli.display import aligned

    names = ("name", "role", "rate", "created_at", "revoked_at")
    rows = [[row[name] or "" for name in names] for row in open_stores().keys.history()]
    click.echo(aligned([[name.upper() for name in names], *rows]))


@keys.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a key. A running service refuses it within a second."""
    open_stores().keys.revoke(name)
    say("Revoked. Its labels stand unless you retract them.")


COMMANDS = [keys]
