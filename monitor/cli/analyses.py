"""The wiring that `threshold`, `calibrate`, `explain`, `compare` and `leakage` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import chosen_models, time_option
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.analysis.finding import Scope
    from monitor.config import Model

OneModelOption = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The model; required if the config has several.")
]
VersionOption = Annotated[str | None, typer.Option("--version", metavar="NAME", help="Only this version's rows.")]


def one_model(config: Path, name: str | None, as_of: str | None) -> tuple["Model", int]:
    """The model, and the time to take as now."""
    from monitor.analysis.wording import listing
    from monitor.config import load_config
    from monitor.windows import clock

    model, *others = chosen_models(load_config(config), name)
    if others:
        names = listing((each.name for each in (model, *others)), 50)
        raise InputError(f"{config} has several models, so choose one with --model. They are {names}.")
    now = time_option("--as-of", as_of, model.timezone)
    return model, clock() if now is None else now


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
