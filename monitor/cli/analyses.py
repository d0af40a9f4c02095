"""The wiring that `threshold`, `calibrate`, `explain`, `compare` and `leakage` share."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.console import warn
from monitor.cli.options import (
    AsOfOption,
    ClassOption,
    ConfigPath,
    Format,
    FormatOption,
    FromOption,
    ToOption,
    time_option,
)
from monitor.errors import InputError
from monitor.progress import step

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding, Scope
    from monitor.analysis.inputs import ColumnsOf
    from monitor.analysis.inquiry import Inquiry
    from monitor.config import Model

OneModelOption = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="NAME", help="In a command about one model: its name or a glob, if there are several."
    ),
]
VersionOption = Annotated[str | None, typer.Option("--version", metavar="NAME", help="Only this version's rows.")]


@dataclass(frozen=True)
class Invocation:
    """What the shared options come to."""

    model: "Model"
    now: int
    scope: "Scope"

    @classmethod
    def of(
        cls,
        model: "Model",
        as_of: str | None,
        class_name: str | None,
        start: str | None,
        end: str | None,
        version: str | None = None,
    ) -> "Invocation":
        from monitor.windows import clock

        now = time_option("--as-of", as_of, model.timezone)
        return cls(model, clock() if now is None else now, scope_of(model, class_name, start, end, version))

    def inquiry(self, columns: "ColumnsOf | None" = None) -> "Inquiry":
        from monitor.analysis.inquiry import Inquiry

        return Inquiry.of(self.model, self.now, self.scope, warn, columns)


def analysis_command(analyse: Callable[..., "Finding"]) -> Callable[..., None]:
    """The command of a function that takes an `Invocation` and then its own options. Its docstring is the help."""

    def command(
        config: ConfigPath,
        model: OneModelOption = None,
        class_name: ClassOption = None,
        start: FromOption = None,
        end: ToOption = None,
        version: VersionOption = None,
        as_of: AsOfOption = None,
        output: FormatOption = Format.table,
        **own: Any,
    ) -> None:
        from monitor.report.findings import render_finding

        asked = Invocation.of(one_model(config, model), as_of, class_name, start, end, version)
        with step(f"Analysing {asked.model.name}"):
            finding = analyse(asked, **own)
        render_finding(finding, output)
        raise typer.Exit(finding.data.get("exit_status", 0))

    *shared, _ = signature(command).parameters.values()
    _, *extra = signature(analyse).parameters.values()
    command.__signature__ = Signature([*shared, *extra])  # type: ignore[attr-defined]
    command.__doc__ = analyse.__doc__
    return command


def one_model(config: Path, name: str | None) -> "Model":
    from monitor.cli.selection import Selection
    from monitor.wording import listing

    selection = Selection.of(config, None if name is None else [name])
    if len(selection.names) > 1:
        problem = f"{config} has several models" if name is None else f"several models match {name!r}"
        raise InputError(f"{problem}, so choose one with --model. They are {listing(selection.names, 50)}.")
    return selection.models[0]


def scope_of(
    model: "Model", class_name: str | None, start: str | None, end: str | None, version: str | None, flag: str = "--"
) -> "Scope":
    from monitor.analysis.finding import Scope

    first, last = time_option(f"{flag}from", start, model.timezone), time_option(f"{flag}to", end, model.timezone)
    if first is not None and last is not None and last <= first:
        raise InputError(f"{flag}to must be later than {flag}from. It is exclusive.")
    return Scope(class_name=class_name, start=first, end=last, version=version)


def save(flag: str, path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{flag}: cannot write {path}: {error.strerror}.") from None
