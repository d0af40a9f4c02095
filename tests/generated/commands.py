"""The generated part of docs/commands.md, from the same texts as --help."""

import inspect
import re
from collections import Counter
from enum import StrEnum

import typer.main
from typer.core import TyperArgument

from monitor.cli import build_app
from tests.generated.markdown import code, one_of, table

SHARED_BY = 4  # an option of so many commands is described once


def all_commands():
    commands = typer.main.get_command(build_app()).commands
    for command in commands.values():
        declared = inspect.signature(command.callback).parameters
        for argument in filter(_is_argument, command.params):  # the oldest Typer loses their help with a new Click
            [details] = declared[argument.name].annotation.__metadata__
            argument.help = details.help
    return commands


def blocks():
    commands = all_commands()
    uses = Counter(_row(parameter) for command in commands.values() for parameter in command.params)
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    yield "## All commands"
    yield table(["Command", "Purpose"], [[f"[`{name}`](#{name})", _help(one)[0]] for name, one in commands.items()])
    yield "## Shared options"
    yield table(["Option", "Meaning"], shared)
    for name, command in commands.items():
        yield from _section(name, command, shared)


def _section(name, command, shared):
    required = [_spelling(parameter) for parameter in command.params if _is_argument(parameter) or parameter.required]
    options = [one.opts[0] for one in command.params if _row(one) in shared and not _is_argument(one)]
    yield f"## {name}"
    yield f"```text\n{' '.join(['recallwatch', name, *required, '[OPTIONS]'])}\n```"
    yield from _help(command)
    if own := [row for row in map(_row, command.params) if row not in shared]:
        yield table(["Option", "Meaning"], own)
    if options:
        yield f"Shared options: {code(*options)}."


def _help(command):
    paragraphs = inspect.cleandoc(command.help).split("\n\n")
    return [_with_code(" ".join(paragraph.split())) for paragraph in paragraphs]


def _with_code(text):
    """Help is plain text. On a page, its example commands and its flags are set as code."""
    if example := re.fullmatch(r"(Example|Then load it): (.*?)(, then .*)?", text):
        lead, command, rest = example.groups("")
        return f"{lead}: {code(command)}{rest}"
    return re.sub(r"(?<![`\w])--[a-z-]+", r"`\g<0>`", text)


def _is_argument(parameter):
    return isinstance(parameter, TyperArgument)


def _spelling(parameter):
    if _is_argument(parameter):
        return parameter.metavar
    return f"{parameter.opts[0]} {parameter.metavar}" if parameter.metavar else parameter.opts[0]


def _row(parameter):
    sentences = [_with_code(parameter.help)]
    if isinstance(parameter.default, StrEnum):
        sentences.append(f"It is {one_of(type(parameter.default))}.")
    if parameter.default:
        sentences.append(f"The default is {code(parameter.default)}.")
    return code(_spelling(parameter)), " ".join(sentences)
