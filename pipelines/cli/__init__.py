"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import errno
import gc
import logging
from typing import Any

import click

from pipelines.cli import answers, backups, imports, keys, labels, models, notes, services, stages
from pipelines.cli.shared import say
from siterisk import __version__
from siterisk.errors import SiteriskError, UnavailableError
from siterisk.runtime import telemetry
from siterisk.runtime.events import emit


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SiteriskError as error:
            _fail(ctx, str(error), error.exit_code)
        except (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit):
            raise  # click ends quietly when `head` stops reading
        except OSError as error:
            code = UnavailableError.exit_code if error.errno == errno.ENOSPC else 1
            _fail(ctx, f"{error}. Check the path, its rights and the disk.", code)
        except Exception as error:
            emit("error", message=f"{type(error).__name__}: {error}")
            raise


def _fail(ctx: click.Context, message: str, code: int) -> None:
    emit("error", message=message)
    say(f"Error: {message}")
    ctx.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Construction-safety models that keep learning from safety experts.

    Commands act on the workspace around the current folder.
    """
    telemetry.opt_out()
    # A table is millions of small lists, and at Python's pace the collector doubles its reading.
    gc.set_threshold(200_000)
    for package in ("siterisk", "training", "serving", "pipelines"):
        log = logging.getLogger(package)
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(logging.INFO)


for _module in (answers, backups, imports, keys, labels, models, notes, services, stages):
    for _command in _module.COMMANDS:
        main.add_command(_command)
