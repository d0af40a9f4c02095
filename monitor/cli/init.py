import sys
from typing import Annotated, Any

import typer

from monitor.cli.console import warn
from monitor.errors import InputError
from monitor.progress import step

_PLACES = "A file, folder, glob, Delta or Iceberg table, here or in an object store; or a database's URL."
_TABLES = "The table to read from a database's URL. Give it twice if both sources are tables."


def _column(flag: str, holds: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=holds, rich_help_panel="If a column is guessed wrongly")


def _reading(flag: str, metavar: str, says: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=says, rich_help_panel="If a file is ambiguous")


def command(
    predictions: Annotated[str, typer.Argument(metavar="PREDICTIONS", help=_PLACES)],
    outcomes: Annotated[
        str | None, typer.Argument(metavar="[OUTCOMES]", help="The labels, if they are elsewhere.")
    ] = None,
    tables: Annotated[list[str] | None, typer.Option("--table", metavar="TABLE", help=_TABLES)] = None,
    time: Annotated[str | None, _column("--time", "When each prediction was made.")] = None,
    score: Annotated[str | None, _column("--score", "The score, or the one column with all of a row's scores.")] = None,
    predicted: Annotated[
        str | None, _column("--predicted", "The predicted class, or a decision such as block or allow.")
    ] = None,
    confidence: Annotated[str | None, _column("--confidence", "The probability of the predicted class.")] = None,
    label: Annotated[str | None, _column("--label", "The true class.")] = None,
    ids: Annotated[
        list[str] | None, _column("--id", "The id that joins the sources, as id or id=prediction_id. May be repeated.")
    ] = None,
    time_format: Annotated[
        str | None, _reading("--time-format", "PATTERN", 'How times are written, such as "%d/%m/%Y %H:%M".')
    ] = None,
    decimal: Annotated[str | None, _reading("--decimal", "MARK", "The decimal mark: a point or a comma.")] = None,
    encoding: Annotated[
        str | None, _reading("--encoding", "NAME", "The encoding, such as windows-1252 or utf-16.")
    ] = None,
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")] = None,
) -> None:
    """Print a commented, working config, inferred from the data.

    It finds the columns and classes, picks a window with enough cases, measures how late labels are, and proposes
    floors that the baseline passes. What the data cannot tell, such as the threshold in production, is marked GUESS.

    It tries the config first, and says on stderr what it found. It prints no config that would reject over 5% of the
    rows. A password in a URL is printed as a variable.

    Example: recallwatch init scored.parquet outcomes.csv > recallwatch.yml
    """
    from monitor.infer import Hints, infer_config
    from monitor.windows import clock

    given = {"time_format": time_format, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    reading = {key: value for key, value in given.items() if value}
    hints = Hints(time, score, predicted, confidence, label, ids or (), reading, tables or ())
    try:
        with step("Reading the data"):
            proposal = infer_config(predictions, outcomes, hints, clock(), warn)
    except InputError as error:
        if key := next((key for key in given if f"`{key}" in error.summary), None):
            raise InputError(f"{error} For `init`, the option is --{key.replace('_', '-')}.") from None
        raise
    sys.stdout.buffer.write(proposal.config.encode())  # a config is UTF-8, whatever the terminal's encoding
    sys.stdout.flush()
    print(*proposal.findings, sep="\n", file=sys.stderr)
