"""The checks that explain a verdict, each with a link to its incident."""

from dataclasses import dataclass, replace

from monitor.checks.notifications import notified
from monitor.refresh import verdicts
from monitor.refresh.snapshot import ModelResult
from monitor.report.page.choice import Choice
from monitor.report.page.incidents import ListedIncident, open_incident
from monitor.results import Check, VersionResult
from monitor.windows import Span


@dataclass(frozen=True, eq=False)
class ListedCheck:
    check: Check
    version: VersionResult
    title: str
    level: verdicts.Level
    incident: ListedIncident | None
    link: str  # to its incident or, without one, to the windows that it is of
    is_echo: bool = False  # in breach, but another alert covers the same fault

    @property
    def first_sentence(self) -> str:
        """Shortens a floor's message. Other messages stay whole, since a name in them may contain a full stop."""
        return (
            self.check.message.partition(". ")[0]
            if self.incident and self.check.kind == "floor"
            else self.check.message
        )


def notable_checks(result: ModelResult, version: VersionResult) -> list[ListedCheck]:
    """Worst first. For all versions together, this includes the checks of each live version."""
    if version.retired:
        return []
    judged, by_name = result.of_version(version), {one.version: one for one in result.versions}
    checks = verdicts.notable_checks(judged)
    alerts = notified(result.config, judged.current_versions) if checks[1:] else []
    told = {(alert.version, alert.incident.about) for alert in alerts}
    return [
        replace(
            listed_check(result, version if name is None else by_name[name], check, judged),
            is_echo=place > 0 and check.state == "breach" and (name, check.about) not in told,
        )
        for place, (name, check) in enumerate(checks)
    ]


def listed_check(result: ModelResult, version: VersionResult, check: Check, judged: ModelResult) -> ListedCheck:
    """`judged` is the result that the verdict on show is of."""
    incident = open_incident(result, version, check) if check.state == "breach" else None
    window_of = result.config.calendar.window_of
    choice = Choice(
        result,
        version,
        class_index=None if check.class_name is None else result.config.classes.index(check.class_name),
        span=Span(window_of(check.since)[0], window_of(check.until - 1)[1]) if check.since and check.until else None,
        segment=check.segment,
    )
    title = verdicts.describe(check, version.version if judged is result else None)
    level = verdicts.level_of(check, judged)
    return ListedCheck(check, version, title, level, incident, incident.link if incident else choice.link())
