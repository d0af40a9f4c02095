"""Arguments that several commands share. Commands import the rest as they run, so that --help is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from monitor.errors import InputError


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


ConfigPath = Annotated[
    Path, typer.Argument(metavar="CONFIG", help="The YAML config, or a folder of them.", show_default=False)
]
FormatOption = Annotated[Format, typer.Option("--format", help="A table for people, or JSON or CSV for programs.")]
ModelOption = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="NAME", help="Only this model, or those that match a glob. May be repeated."),
]
ClassOption = Annotated[str | None, typer.Option("--class", metavar="NAME", help="The class to look at.")]
FromOption = Annotated[str | None, typer.Option("--from", metavar="TIME", help="Only predictions from this time on.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Only predictions before this time.")]
AsOfOption = Annotated[
    str | None, typer.Option("--as-of", metavar="TIME", help="Treat this time as now, and ignore later data.")
]
ListenOption = Annotated[
    str | None, typer.Option("--listen", metavar="ADDR", help="The host and port to serve on, such as 127.0.0.1:21937.")
]


class BadOption(InputError):
    """A mistake in the command, which is no model's fault."""


def time_option(flag: str, text: str | None, zone: ZoneInfo) -> int | None:
    from monitor.windows import parse_time

    try:
        return None if text is None else parse_time(text, zone)
    except ValueError as error:
        raise BadOption(f"{flag}: {error}") from None
