"""Commands that answer for the rows of a file."""

import os
from pathlib import Path
from typing import Any

import click

from pipelines.cli.shared import FILE, dates_option, given, output_option, say, sheet_option
from siterisk.errors import SiteriskError


def _refuse_overwriting(file: Path, output: Path | None) -> None:
    if output and output.exists() and file.exists() and output.samefile(file):
        raise SiteriskError(f"That would overwrite {file.name}. Give `-o` another file.")


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@output_option
@click.option("--scale", type=int, help="Answer on a coarser scale of this many levels.")
@sheet_option
@dates_option
def predict(
    name: str, file: Path, output: Path | None, sheet: str | None, dates: Any, **options: Any
) -> None:
    """Add the champion's answers to a file's rows.

    NAME may also be the path of a bundle.
    """
    # Idle BLAS threads spin, and take the core on which the next rows are being read.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from pipelines.predict import predictions
    from siterisk.model import load
    from siterisk.tables.reading import read_chunks
    from siterisk.tables.writing import write_table

    _refuse_overwriting(file, output)
    write_table(predictions(load(name), read_chunks(file, sheet, dates), given(options)), output)


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@output_option
@click.option("--scale", type=int, help="The size of the risk matrix, 2 to 5.")
@click.option("--tolerance", type=float, help="The acceptable share of the matrix's top score.")
@click.option("--likelihood", metavar="COL", help="Where that column has another name.")
@click.option("--judgement", metavar="COL", help="The expert's view of severity; likewise.")
@sheet_option
@dates_option
def assess(
    name: str, file: Path, output: Path | None, sheet: str | None, dates: Any, **options: Any
) -> None:
    """Turn a list of hazards into a ranked risk register."""
    from pipelines.predict import risk_register
    from siterisk.model import load
    from siterisk.tables.reading import read_table
    from siterisk.tables.writing import write_table

    _refuse_overwriting(file, output)
    write_table([risk_register(load(name), read_table(file, sheet, dates), given(options))], output)


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("-o", "--output", type=FILE, help="An .html file, in place of standard output.")
@click.option("--type", metavar="TYPE", help="Explain this type, in place of the predicted one.")
@sheet_option
@dates_option
def explain(
    name: str, file: Path, output: Path | None, sheet: str | None, dates: Any, **options: Any
) -> None:
    """Show the words or factors behind each answer."""
    from pipelines import explanations
    from pipelines.predict import provenance
    from siterisk.model import load
    from siterisk.tables.reading import read_table

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise SiteriskError("Explanations are written as a page. End the name of `-o` in .html.")
    model, table = load(name), read_table(file, sheet, dates)
    answers = model.predictor.answer("explain", table, given(options))
    if output:
        output.write_text(explanations.as_page(table, answers, provenance(model)), "utf-8")
    else:
        click.echo(explanations.as_text(table, answers))
    say(provenance(model))


COMMANDS = [predict, explain, assess]
