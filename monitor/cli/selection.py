"""The models that a command works on. One that is down stops no other, and makes the exit status 2."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

import typer

from monitor.cli.options import BadOption
from monitor.config import Config, FileSet, Model
from monitor.config.patterns import matching
from monitor.errors import InputError, RecallwatchError, suggest
from monitor.progress import counted
from monitor.refresh.snapshot import UnloadedModel
from monitor.wording import listing

T = TypeVar("T")


class Selection:
    def __init__(self, config: Config, patterns: Sequence[str] | None = None) -> None:
        """Without `patterns`, all models."""
        self.config, self.names = config, _chosen(config, patterns)
        self._faults: dict[str, RecallwatchError] = {
            name: config.broken[name].error for name in self.names if name in config.broken
        }
        self._needs_a_model()

    @classmethod
    def of(cls, path: Path, patterns: Sequence[str] | None = None, *, needs_environment: bool = True) -> "Selection":
        return cls(FileSet(path, needs_environment=needs_environment).config(), patterns)

    @classmethod
    def with_state(cls, files: FileSet, patterns: Sequence[str] | None) -> "Selection":
        """For a command that uses the state, which knows the models that a broken file held."""
        from monitor.store.reader import monitored_names

        if files.may_hide_models:
            files = files.remembering(monitored_names(files.settings()))
        return cls(files.config(), patterns)

    @property
    def models(self) -> list[Model]:
        """Those that are not down. There is at least one."""
        return [self.config.models[name] for name in self.names if name not in self._faults]

    @property
    def down(self) -> tuple[UnloadedModel, ...]:
        return tuple(UnloadedModel.of(name, fault) for name, fault in self._faults.items())

    def each(self, work: Callable[[Model], T]) -> list[T]:
        """What the work gives for each model. One for which it fails is down from then on."""
        results = []
        for model in counted(self.models, "Model"):
            try:
                results.append(work(model))
            except BadOption:
                raise
            except RecallwatchError as error:
                self._faults[model.name] = error.with_traceback(None)  # which would keep the rows in memory
        self._needs_a_model()
        return results

    def exit(self, status: int = 0) -> NoReturn:
        """Says which models are down and why. With any, the status is 2."""
        sys.stdout.flush()
        _print_errors(self._messages())
        raise typer.Exit(2 if self._faults else status)

    def _needs_a_model(self) -> None:
        if not self.models:
            *others, last = self._messages()
            _print_errors(others)
            raise InputError(last)

    def _messages(self) -> list[str]:
        """One for all the models that share a mistake."""
        names_by_message = defaultdict(list)
        for name, fault in self._faults.items():
            names_by_message[str(fault)].append(name)
        if len(self.names) == 1:
            return list(names_by_message)
        return [f"{message} Down: {listing(names)}." for message, names in names_by_message.items()]


def _chosen(config: Config, patterns: Sequence[str] | None) -> list[str]:
    names = [*config.models, *config.broken]
    chosen = set()
    for pattern in patterns or ():
        if not (found := matching(pattern, names)):
            hint = f" It may be in what is broken: {next(iter(config.broken.values())).error}" if config.broken else ""
            raise InputError(f"--model: the config has no model {pattern!r}. {suggest(pattern, names)}{hint}")
        chosen.update(found)
    return [name for name in names if name in chosen or not patterns]


def _print_errors(messages: list[str]) -> None:
    for message in messages:
        print(f"error: {message}", file=sys.stderr)
