"""The process that answers a question for the page: a pickled `Job` in, and an `Account` or a `NoAnswer` out."""

import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from monitor.analysis.pointers import with_config_named
from monitor.config import Model
from monitor.errors import InputError
from monitor.refresh.snapshot import ModelResult
from monitor.report.page.explained import Account, IncidentQuestion, ListedCause
from monitor.sources.scratch import remove_abandoned_folders
from monitor.windows import WEEK, Span, parse_time
from monitor.wording import capitalised, moment, wall_clock

_LEAST_KEPT = 0.9
_EXPIRED = (
    "The source no longer holds all the rows and labels of this incident and of the week before it, so its cause "
    "cannot be traced. The stored results are still valid."
)
_NOT_RAISED = (
    "The rows that the source holds now do not raise this incident. Older rows may have expired, or labels changed."
)


class Volume(NamedTuple):
    rows: int
    labeled: int

    @classmethod
    def of(cls, result: ModelResult, span: Span) -> "Volume":
        windows = result.versions[0].windows
        inside = (windows.end > span.start) & (windows.start < span.end)
        return cls(int((windows.rows + windows.unscored)[inside].sum()), int(windows.sourced[inside].sum()))

    def falls_short_of(self, other: "Volume") -> bool:
        return self.rows < _LEAST_KEPT * other.rows or self.labeled < _LEAST_KEPT * other.labeled


@dataclass(frozen=True)
class Job:
    model: Model  # as the daemon runs it: the file may have been edited since
    config_path: Path
    now: int
    question: IncidentQuestion
    stored: dict[Span, Volume]  # the daemon's row counts for the time spans that the answer needs


@dataclass(frozen=True)
class NoAnswer:
    words: str  # safe to show over HTTP
    details: str = ""  # for the log


def stored_volumes(result: ModelResult, incident: Span) -> dict[Span, Volume]:
    return {span: Volume.of(result, span) for span in (Span(incident.start - WEEK, incident.start), incident)}


def _answer(job: Job) -> Account | NoAnswer:
    # Imported here because they load pandas and SciPy, which the daemon does not need.
    from monitor.analysis.explain import analyse_for_http
    from monitor.analysis.explain.columns import columns_to_read
    from monitor.analysis.explain.falls import finest_calendar
    from monitor.analysis.explain.incident import NoSuchIncident
    from monitor.analysis.explain.privacy import WITHHELD
    from monitor.analysis.inquiry import Inquiry

    try:
        inquiry = Inquiry.of(job.model, job.now, job.question.scope, columns=columns_to_read)
        if any(Volume.of(inquiry.result, span).falls_short_of(stored) for span, stored in job.stored.items()):
            return NoAnswer(_EXPIRED)
        finding = inquiry.answer(analyse_for_http, job.question.incident_name)
    except NoSuchIncident:
        return NoAnswer(_NOT_RAISED)
    except InputError as error:
        return NoAnswer(error.summary, str(error))
    zone, calendar = job.model.timezone, finest_calendar(job.model)
    causes = tuple(
        ListedCause(capitalised(one["message"]), moment(calendar, parse_time(one["since"], zone)), one["share"])
        for one in finding.data["causes"]
    )
    inputs = tuple(one["message"] for one in finding.data["inputs"])
    return Account(
        made=f"{wall_clock(job.now, zone)} {zone}",
        status=finding.status,
        verdict=finding.verdict,
        advice=tuple(with_config_named(step, job.config_path) for step in finding.advice),
        causes=causes,
        inputs=inputs,
        notes=finding.notes,
        withholds_values=any(WITHHELD in text for text in (finding.verdict, *inputs, *(one.words for one in causes))),
    )


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as out:
        os.dup2(2, 1)  # what a driver prints must not spoil the answer
        remove_abandoned_folders()
        pickle.dump(_answer(pickle.load(sys.stdin.buffer)), out)


if __name__ == "__main__":
    from monitor.daemon import explainer  # re-import, so that `NoAnswer` is not pickled as part of __main__

    explainer.main()
