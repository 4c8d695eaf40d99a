"""Options that come from what the kinds declare."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_origin

import click

from pipelines.cli.shared import FILE

if TYPE_CHECKING:
    from pydantic import BaseModel

Declared = Iterable[tuple[str, click.Option]]  # each with the name of its kind


class KindCommand(click.Command):
    """Asking every kind takes time, so it does that only for an option that it does not know."""

    def __init__(self, *arguments: Any, declared: Callable[[], Declared], **rest: Any) -> None:
        super().__init__(*arguments, **rest)
        self._declared = declared

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for one in self.params for flag in one.opts}
        if any(arg.startswith("-") and arg.partition("=")[0] not in flags for arg in args):
            self.params += [one for one in self._merged() if one.opts[0] not in flags]
        return super().parse_args(ctx, args)

    def _merged(self) -> Iterator[click.Option]:
        """Kinds may share an option, each with its own meaning."""
        options: dict[Any, click.Option] = {}
        kinds: dict[Any, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
        for kind, option in self._declared():
            options.setdefault(option.name, option)
            kinds[option.name][option.help].append(kind)
        for name, option in options.items():
            option.help = " ".join(
                f"[{', '.join(own)}] {text}" for text, own in kinds[name].items()
            )
            yield option


def options_of(section: "type[BaseModel]") -> Iterator[click.Option]:
    from siterisk.settings import COMMA_SEPARATED, FROM_FILE, NO_OPTION

    for name, field in section.model_fields.items():
        flag, form = name.replace("_", "-"), field.annotation
        types, flags = {form, *get_args(form)}, f"--{flag}"
        shape: dict[str, Any] = {"type": next((one for one in (int, float) if one in types), str)}
        if NO_OPTION in field.metadata or get_origin(form) is dict:
            continue
        if COMMA_SEPARATED in field.metadata:
            shape = {"metavar": "A,B,…", "callback": _split}
        elif FROM_FILE in field.metadata:
            shape = {"type": FILE, "callback": _read}
        elif get_origin(form) is list:
            shape["multiple"] = True
        elif bool in types:
            flags, shape = f"--{flag}/--no-{flag}", {"default": None}
        yield click.Option([flags], help=field.description, **shape)


def _split(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    import csv

    return (
        [one.strip() for one in next(csv.reader([text], skipinitialspace=True))] if text else None
    )


def _read(_context: click.Context, _option: click.Parameter, file: Path | None) -> Any:
    from siterisk.tables.reading import read_table

    return file and read_table(file)
