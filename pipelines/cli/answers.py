"""Commands that answer for the rows of a file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.shared import (
    FILE,
    dates_option,
    given,
    output_option,
    refuse_overwriting,
    say,
    sheet_option,
)
from siterisk.errors import SiteriskError

if TYPE_CHECKING:
    from siterisk.model import Model
    from siterisk.tables.table import Table


_COLUMNS = ("site", "date", "text")


def _column_options(command: Any) -> Any:
    for name in reversed(_COLUMNS):
        words = f"The column that holds the {name}, where it has another name."
        command = click.option(f"--{name}", metavar="COL", help=words)(command)
    return command


def _renamed(
    model: "Model", tables: Iterable["Table"], options: dict[str, Any]
) -> Iterable["Table"]:
    """With the columns that the options name also under the model's names. Takes those options."""
    schema, columns = (
        model.predictor.schema,
        given({name: options.pop(name, None) for name in _COLUMNS}),
    )
    wanted = {
        (schema.text or name) if name == "text" else name: own for name, own in columns.items()
    }
    return (table.aliased(wanted) for table in tables)


def _is_page(output: Path | None) -> bool:
    return output is not None and output.suffix.lower() in (".html", ".htm")


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@output_option
@click.option("--scale", type=int, help="Answer on a coarser scale of this many levels.")
@click.option("--until", metavar="YYYY-MM-DD", help="The last day that the notes cover.")
@_column_options
@sheet_option
@dates_option
def predict(
    name: str, file: Path, output: Path | None, sheet: str | None, dates: Any, **options: Any
) -> None:
    """Add the champion's answers to a file's rows.

    NAME may also be the path of a bundle. A site-risk model answers for each site's windows, and
    writes a weekly report where `-o` ends in .html. It ranks notes that have no site or date.
    """
    # Idle BLAS threads spin, and take the core on which the next rows are being read.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from siterisk.model import load
    from siterisk.runtime.results import predictions, provenance, risk_register, window_columns
    from siterisk.tables.reading import read_chunks, read_table
    from siterisk.tables.writing import write_table

    refuse_overwriting(file, output)
    model = load(name)
    if "predict" not in model.predictor.grouped:
        chunks = _renamed(model, read_chunks(file, sheet, dates), options)
        write_table(predictions(model, chunks, given(options)), output)
        return
    (table,) = _renamed(model, [read_table(file, sheet, dates)], options)
    wants_weeks = _is_page(output) or options["until"]
    if not wants_weeks and model.predictor.operation_for("predict", table.columns) == "assess":
        register = risk_register(model, table, given(options))
        say("Each note is graded alone. For weeks, name the columns with `--site` and `--date`.")
        write_table([register], output)
    elif output and _is_page(output):
        from pipelines.cli.pages import write_weekly_report

        windows = model.predictor.answer("predict", table, given(options))
        write_weekly_report(output, windows, provenance(model))
    else:
        write_table([window_columns(model, table, given(options))], output)


@click.command()
@click.argument("name")
@click.argument("note", metavar="NOTE|FILE")
@output_option
@click.option("--text", metavar="COL", default="text", help="The file's column of notes.")
@sheet_option
def match(name: str, note: str, output: Path | None, text: str, sheet: str | None) -> None:
    """List the accidents that a note resembles, or each note of a file."""
    from siterisk.model import load
    from siterisk.runtime.results import matches
    from siterisk.tables.reading import read_table
    from siterisk.tables.table import Table
    from siterisk.tables.writing import write_table

    if re.search(r"\.(csv|tsv|xls[xm]?|ods|parquet|zip|jsonl?)$", note, re.IGNORECASE):
        refuse_overwriting(Path(note), output)
        table = read_table(Path(note), sheet)
    else:
        table = Table({text: [note]}, 1)
    write_table([matches(load(name), table, text)], output)


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@output_option
@click.option("--scale", type=int, help="The size of the risk matrix, 2 to 5.")
@click.option("--tolerance", type=float, help="The acceptable share of the matrix's top score.")
@click.option("--likelihood", metavar="COL", help="Where that column has another name.")
@click.option("--judgement", metavar="COL", help="The expert's view of severity; likewise.")
@click.option("--text", metavar="COL", help="The column of notes; likewise.")
@sheet_option
@dates_option
def assess(
    name: str, file: Path, output: Path | None, sheet: str | None, dates: Any, **options: Any
) -> None:
    """Turn a list of hazards or notes into a ranked risk register."""
    from siterisk.model import load
    from siterisk.runtime.results import risk_register
    from siterisk.tables.reading import read_table
    from siterisk.tables.writing import write_table

    refuse_overwriting(file, output)
    model = load(name)
    (table,) = _renamed(model, [read_table(file, sheet, dates)], options)
    write_table([risk_register(model, table, given(options))], output)


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("-o", "--output", type=FILE, help="An .html file, in place of standard output.")
@click.option("--type", metavar="TYPE", help="Explain this type, in place of the predicted one.")
@_column_options
@sheet_option
@dates_option
def explain(
    name: str, file: Path, output: Path | None, sheet: str | None, dates: Any, **options: Any
) -> None:
    """Show the words or factors behind each answer."""
    from pipelines.cli import explanations
    from siterisk.model import load
    from siterisk.runtime.results import provenance
    from siterisk.tables.reading import read_table

    if output and not _is_page(output):
        raise SiteriskError("Explanations are written as a page. End the name of `-o` in .html.")
    model = load(name)
    (table,) = _renamed(model, [read_table(file, sheet, dates)], options)
    answers = model.predictor.answer("explain", table, given(options))
    if output:
        explanations.write_explanations(output, table, answers, provenance(model))
    else:
        click.echo(explanations.as_text(table, answers))
    say(provenance(model))


@click.command()
@click.argument("name")
@output_option
@click.option("--count", type=int, help="How many scenarios; 5 by default.")
@click.option("--seed", type=int, help="Another seed gives other scenarios.")
def suggest(name: str, output: Path | None, **options: Any) -> None:
    """Write the scenarios most worth rating, as a sheet for `siterisk labels import`."""
    from siterisk.model import load
    from siterisk.tables.frames import flat_columns
    from siterisk.tables.writing import write_table

    model = load(name)
    # Without the model's own answers, which would sway the expert.
    blanks = dict.fromkeys(model.predictor.label_columns(), "")
    rows = [answer["record"] | blanks for answer in model.suggest(**given(options))]
    write_table([flat_columns(rows)], output)


COMMANDS = [predict, explain, assess, match, suggest]
