import sys
from typing import Annotated, Any

import typer

from monitor.cli.console import warn, working
from monitor.errors import InputError


def _column(flag: str, holds: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=holds, rich_help_panel="If a column is guessed wrongly")


def _reading(flag: str, metavar: str, says: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=says, rich_help_panel="If a file is ambiguous")


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The predictions: a file, folder, glob or s3:// path.")],
    outcomes: Annotated[str | None, typer.Argument(metavar="[OUTCOMES]", help="The labels, if FILE has none.")] = None,
    time: Annotated[str | None, _column("--time", "When each prediction was made.")] = None,
    score: Annotated[str | None, _column("--score", "The probability of one of two classes.")] = None,
    predicted: Annotated[str | None, _column("--predicted", "The predicted class.")] = None,
    label: Annotated[str | None, _column("--label", "The true class.")] = None,
    ids: Annotated[list[str] | None, _column("--id", "What joins the two files. Repeat it for several.")] = None,
    time_format: Annotated[str | None, _reading("--time-format", "PATTERN", 'Such as "%d/%m/%Y %H:%M".')] = None,
    decimal: Annotated[str | None, _reading("--decimal", "MARK", "A point or a comma.")] = None,
    encoding: Annotated[str | None, _reading("--encoding", "NAME", "Such as windows-1252, gbk or utf-16.")] = None,
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")] = None,
) -> None:
    """Print a commented, working config, inferred from the data.

    It finds the columns and classes, picks a window with enough cases, measures how late labels are, and proposes
    floors that the baseline passes. What the data cannot tell, such as the threshold in production, is marked GUESS.

    Example: recallwatch init scored.parquet outcomes.csv > recallwatch.yml
    """
    from monitor.infer import Hints, infer_config
    from monitor.windows import clock

    given = {"time_format": time_format, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    hints = Hints(time, score, predicted, label, ids or (), {key: value for key, value in given.items() if value})
    try:
        with working("Reading the data"):
            config = infer_config(file, outcomes, hints, clock(), warn)
    except InputError as error:
        if key := next((key for key in given if f"`{key}" in error.summary), None):
            raise InputError(f"{error} For `init`, the option is --{key.replace('_', '-')}.") from None
        raise
    sys.stdout.buffer.write(config.encode())  # a config is UTF-8, whatever the terminal's encoding
