"""`explain`'s answers for the status page. They are computed in the background, one at a time, and cached."""

import pickle
import subprocess
import threading
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from logging import ERROR
from pathlib import Path

from monitor.config import Model
from monitor.daemon import explainer
from monitor.daemon.child_process import ChildProcess
from monitor.daemon.explainer import Job, NoAnswer, Volume, stored_volumes
from monitor.daemon.logs import log, log_fault
from monitor.daemon.worker import Clock
from monitor.errors import redact
from monitor.refresh.snapshot import ModelResult
from monitor.report.page.explained import Account, Answer, IncidentQuestion, question_about
from monitor.results import Incident
from monitor.windows import ALL_TIME, DAY, SECOND, Span

_MOST_QUEUED, _MOST_KEPT = 4, 200
_TIMEOUTS = 3  # it reads the sources twice, and then searches
# The least wait before a question is run again: in refreshes, in multiples of its last run time, and in seconds.
_REST_REFRESHES, _REST_PER_WORK, _REST_SECONDS = 3, 10, 60
_UNEXPECTED = "It failed unexpectedly. The log has the details."


@dataclass
class _Entry:
    model: Model
    answer: Answer = field(default_factory=Answer)
    volume: Volume | None = None  # the model's total rows at the last attempt
    rests_until: float = 0

    def is_due(self, result: ModelResult) -> bool:
        if self.answer.is_pending or time.monotonic() < self.rests_until:
            return False
        return self.answer.failure is not None or self.volume != Volume.of(result, ALL_TIME)


class Explanations:
    def __init__(self, config_path: Path, clock: Clock) -> None:
        self._config_path, self._clock = config_path.absolute(), clock
        self._lock = threading.Lock()
        self._entries: OrderedDict[tuple[str, IncidentQuestion], _Entry] = (
            OrderedDict()
        )  # the last one asked for comes last
        self._queued = 0
        self._runner = ThreadPoolExecutor(1, "explain")
        self._child = ChildProcess()
        self._stopped = False

    def of(self, result: ModelResult, question: IncidentQuestion) -> Answer:
        """Returns at once. Ask again while it is pending."""
        if (incident := _incident_of(result, question)) is None:
            return Answer(failure="The model has no such incident.")
        if result.is_misconfigured and result.health.refresh_seconds is None:
            return Answer(failure="The model's config cannot be used, so its sources are not known.")
        with self._lock:
            entry = self._entry(result, question)
            if not entry.is_due(result):
                return entry.answer
            pending = Answer(entry.answer.account, is_pending=True)
            if self._queued < _MOST_QUEUED and not self._stopped:  # else it is queued when it is next asked for
                self._queued += 1
                entry.answer, entry.volume = pending, Volume.of(result, ALL_TIME)
                stored = stored_volumes(result, Span(incident.since, incident.last_alarm))
                self._runner.submit(self._work, entry, question, stored)
            return pending

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._child.stop()
        self._runner.shutdown(cancel_futures=True)

    def _entry(self, result: ModelResult, question: IncidentQuestion) -> _Entry:
        """Drops an answer made under an older config, because it may show values that the new config withholds."""
        entry = self._entries.pop((result.name, question), None)
        if entry is None or entry.model is not result.config:
            entry = _Entry(result.config)
        self._entries[result.name, question] = entry
        if len(self._entries) > _MOST_KEPT:
            self._entries.popitem(last=False)
        return entry

    def _work(self, entry: _Entry, question: IncidentQuestion, stored: dict[Span, Volume]) -> None:
        model, began = entry.model, time.monotonic()
        try:
            outcome = self._run(Job(model, self._config_path, self._clock(), question, stored))
        except Exception as error:
            log_fault("Explain failed", error, model=model.name)
            outcome = NoAnswer(_UNEXPECTED)
        if isinstance(outcome, NoAnswer) and outcome.details and not self._stopped:
            log(ERROR, f"Explain failed: {outcome.details}", model=model.name)
        ended = time.monotonic()
        rest = max(_REST_SECONDS, _REST_PER_WORK * (ended - began))
        with self._lock:
            self._queued -= 1
            if isinstance(outcome, NoAnswer):
                entry.answer = replace(entry.answer, is_pending=False, failure=redact(outcome.words))
                entry.rests_until = ended + rest
            else:
                entry.answer = Answer(outcome)
                entry.rests_until = ended + max(rest, _REST_REFRESHES * model.refresh / SECOND)

    def _run(self, job: Job) -> Account | NoAnswer:
        seconds = min(_TIMEOUTS * job.model.timeout, DAY) / SECOND
        try:
            done = self._child.run(explainer.__name__, given=pickle.dumps(job), seconds=seconds)
        except subprocess.TimeoutExpired:
            words = f"It took over {_TIMEOUTS} times `timeout`, and was stopped."
            return NoAnswer(words, words)
        if done.returncode:  # stderr could quote a row, so it goes only to the log
            return NoAnswer(
                _UNEXPECTED, f"it ended with status {done.returncode}. {done.stderr.decode(errors='replace')}"
            )
        outcome: Account | NoAnswer = pickle.loads(done.stdout)
        return outcome


def _incident_of(result: ModelResult, question: IncidentQuestion) -> Incident | None:
    """The incident that a question is about, if any. Other questions are refused, so a visitor cannot invent work."""
    incidents = ((version, one) for version in result.versions for one in version.incidents)
    asked = (
        one
        for version, one in incidents
        if one.since == question.since and question_about(result, version, one) == question
    )
    return next(asked, None)
