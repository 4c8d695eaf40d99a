"""A command for each operation."""

import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.kind_options import Declared, KindCommand, options_of
from pipelines.cli.shared import FILE, dates_option, given, refuse_overwriting, say, sheet_option
from siterisk.errors import SiteriskError
from siterisk.operations import OPERATIONS, PREDICT, Operation

if TYPE_CHECKING:
    from siterisk.model import Model
    from siterisk.tables.table import Table

_TABLE_FILE = re.compile(r"\.(csv|tsv|xls[xm]?|ods|parquet|zip|jsonl?)$", re.IGNORECASE)
_COLUMN = "column_"  # starts the name of an option that names a column


def _declared(operation: Operation) -> Declared:
    from siterisk.kinds import usable_kinds
    from siterisk.predictor import predictor_type

    for kind in usable_kinds():
        predictor = predictor_type(kind)
        if section := predictor.operations.get(operation.name):
            yield from ((kind, option) for option in options_of(section))
            for name in predictor.column_options:
                words = f"The column that holds the {name}, where it has another name."
                yield kind, click.Option([f"--{name}", _COLUMN + name], metavar="COL", help=words)


def _tables(
    operation: Operation,
    model: "Model",
    source: str | None,
    in_chunks: bool,
    options: dict[str, Any],
) -> Iterable["Table"]:
    """Takes out of `options` those that say how to read the file."""
    from siterisk.tables.reading import read_chunks, read_table
    from siterisk.tables.table import Table

    text, keys = model.predictor.schema.text or "text", [*options]
    named = {key.removeprefix(_COLUMN): options.pop(key) for key in keys if key.startswith(_COLUMN)}
    if source is None:
        return [Table({}, 0)]
    how = (Path(source), options.pop("sheet", None), options.pop("dates", None))
    if operation.takes_text and not _TABLE_FILE.search(source):
        return [Table({text: [source]}, 1)]
    columns = {text if name == "text" else name: own for name, own in named.items()}
    return (
        one.aliased(columns) for one in (read_chunks(*how) if in_chunks else [read_table(*how)])
    )


def _run(
    operation: Operation, name: str, output: Path | None, source: str | None = None, **options: Any
) -> None:
    # Idle BLAS threads spin, and take the core on which the next rows are being read.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from siterisk.model import load
    from siterisk.runtime.results import answer_columns, predictions
    from siterisk.tables.writing import write_table

    is_page = output is not None and output.suffix.lower() in (".html", ".htm")
    if operation.is_explained and output and not is_page:
        raise SiteriskError("Explanations are written as a page. End the name of `-o` in .html.")
    if source and (not operation.takes_text or _TABLE_FILE.search(source)):
        refuse_overwriting(Path(source), output)
    model, options = load(name), given(options)
    in_chunks = operation is PREDICT and not (is_page or PREDICT.name in model.predictor.grouped)
    tables = _tables(operation, model, source, in_chunks, options)
    if in_chunks:
        write_table(predictions(model, tables, options), output)
        return
    (table,) = tables
    if operation.is_explained or (is_page and operation is PREDICT):
        _show(operation, model, table, options, output)
        return
    asked = operation.name
    if (
        not options
        and (asked := model.predictor.operation_for(asked, table.columns)) != operation.name
    ):
        say(f"With these columns it answers as `{asked}` does. See `--help` to name others.")
    write_table([answer_columns(model, asked, table, options)], output)


def _show(
    operation: Operation, model: "Model", table: "Table", options: dict[str, Any], page: Path | None
) -> None:
    from pipelines.cli import explanations
    from siterisk.runtime.results import provenance

    predictor, origin = model.predictor, provenance(model)
    answers = predictor.answer(operation.name, table, options)
    if page is None:
        click.echo(explanations.as_text(predictor, table, answers))
    elif operation.is_explained:
        page.write_text(explanations.as_page(predictor, table, answers, origin), "utf-8")
    else:
        page.write_text(predictor.page(answers, origin), "utf-8")
    say(origin)


def _command(operation: Operation) -> click.Command:
    formats = "An .html" if operation.is_explained else "A .csv or .xlsx"
    parameters: list[click.Parameter] = [
        click.Argument(["name"]),
        click.Option(
            ["-o", "--output"], type=FILE, help=f"{formats} file, in place of the screen."
        ),
    ]
    command = KindCommand(
        operation.name,
        callback=partial(_run, operation),
        params=parameters,
        help=f"{operation.summary}\n\nNAME is a model, or the path of a bundle.",
        declared=partial(_declared, operation),
    )
    if operation.needs_records:
        source = click.argument("source", metavar="TEXT|FILE" if operation.takes_text else "FILE")
        for adding in (source, sheet_option, dates_option):
            adding(command)
    return command


COMMANDS = list(map(_command, OPERATIONS.values()))
