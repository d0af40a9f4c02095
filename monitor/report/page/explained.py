"""What the page asks `explain` about an incident, and what it may show of the answer."""

from dataclasses import dataclass

from monitor.analysis.finding import Scope, Status
from monitor.analysis.pointers import command_line
from monitor.config.directions import Directions
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.verdicts import describe
from monitor.results import Incident, VersionResult
from monitor.windows import rfc3339


@dataclass(frozen=True)
class IncidentQuestion:
    incident_name: str  # as `--incident` takes it
    since: int  # distinguishes it from an earlier incident of the same name
    scope: Scope


@dataclass(frozen=True)
class ListedCause:
    words: str
    since: str
    share: float | None  # of the drop


@dataclass(frozen=True)
class Account:
    """What `explain` said. It holds no row and no private value."""

    made: str  # when, on the model's wall clock
    status: Status
    verdict: str
    advice: tuple[str, ...]
    causes: tuple[ListedCause, ...]
    inputs: tuple[str, ...]  # a sentence or two on each that changed
    notes: tuple[str, ...]
    withholds_values: bool


@dataclass(frozen=True)
class Answer:
    """The status of a question. The last account is kept while a newer one is made, and also if that fails."""

    account: Account | None = None
    is_pending: bool = False
    failure: str | None = None  # of the last try; safe to show over HTTP


def question_about(result: ModelResult, version: VersionResult, incident: Incident) -> IncidentQuestion:
    """A cleared incident is explained as of its clearing, so that later trouble is not mistaken for its cause."""
    end = incident.cleared if incident.cleared and incident.cleared <= result.as_of else None
    return IncidentQuestion(describe(incident), incident.since, Scope(version=version.version, end=end))


def command_for(result: ModelResult, question: IncidentQuestion, directions: Directions) -> str:
    """The command that gives the same answer, with nothing withheld."""
    end = None if question.scope.end is None else rfc3339(question.scope.end)
    options = {"--version": question.scope.version, "--incident": question.incident_name, "--to": end}
    return command_line(directions, "explain", result.name, result.as_of, options)
