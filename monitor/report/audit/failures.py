"""What went wrong in a period, each told by its own metric and with the period's own figures."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from monitor.analysis.caveats import selection_in
from monitor.analysis.stability import Stability
from monitor.checks.notifications import Notification, alerts_of
from monitor.config import Model
from monitor.refresh.period import judged_afresh
from monitor.report.audit.data import AuditData
from monitor.report.audit.figures import (
    Figure,
    cases_of,
    class_index_of,
    floor_of,
    largest_run,
    values_of,
    whose,
    windows_of,
    yardsticks,
)
from monitor.report.audit.shortfalls import Shortfall, shortfalls_of
from monitor.report.worst_stretch import worst_stretch
from monitor.results import DEAD_SCORES, WITHOUT_LABELS, Check, Incident, Subject, VersionResult
from monitor.tables import Windows
from monitor.windows import LATEST
from monitor.wording import capitalised, moment, plural, stretch_of_time

_MOST_TOLD = 20  # each one reads its segment's summaries
_NOT_CLEARED = (
    "If a fix went live, add its time to `fixes` in the config. If none did, wait for the alert to clear before "
    "relying on the model."
)


@dataclass(frozen=True)
class Failure:
    subject: Subject
    what: str  # for the headline, with its dates
    story: str  # whole sentences
    advice: tuple[str, ...]
    is_a_change: bool = True  # and not a weakness that was always there


def find_the_cause(model: Model, subject: Subject, since: int | None = None) -> str:
    """Without a time, `explain` takes the open incident. It would pass over a fall that has ended."""
    words = ["recallwatch", "explain"]
    if subject.class_name not in (None, model.positive):
        words += ["--class", str(subject.class_name)]
    if since is not None:
        words += ["--from", model.calendar.label(since).replace(" ", "T")]
    return f"Have the model's owners find the cause, starting from `{shlex.join(words)}`."


def failures_of(evidence: AuditData, stabilities: Mapping[str, Stability]) -> list[Failure]:
    """The gravest first. `stabilities` are by class."""
    dead: list[Notification] = []
    by_floor: dict[tuple[object, ...], list[Notification]] = {}
    for alert in _pages(evidence):
        (dead if alert.incident.metric == DEAD_SCORES else by_floor.setdefault(alert.key, [])).append(alert)
    breaches = [
        breach for alerts in list(by_floor.values())[:_MOST_TOLD] if (breach := _breach(evidence, alerts, stabilities))
    ]
    told = {one.subject.about for one in breaches}
    breaches += [
        _raised_outside(evidence, one, stabilities)
        for one in shortfalls_of(evidence, stabilities)
        if one.incident and one.subject not in told
    ]
    recalls = {
        one.subject.class_name for one in breaches if (one.subject.metric, one.subject.segment) == ("recall", None)
    }
    falls = [
        fall for name, found in stabilities.items() if name not in recalls and (fall := _fall(evidence, name, found))
    ]
    if selection_in(evidence.final):  # then the recall of the labelled rows is not the model's
        falls = []
    failures = [*([_dead_scores(evidence, dead)] if dead else []), *breaches, *falls, *_suspicions(evidence)]
    return sorted(failures, key=lambda failure: not failure.is_a_change)


def is_of_the_period(evidence: AuditData, incident: Incident) -> bool:
    """Whether it was raised in the period or stayed open to its end, and did not merely take until then to clear."""
    span = evidence.span
    return incident.raised > span.start or (incident.cleared or LATEST) > span.end


def _pages(evidence: AuditData) -> list[Notification]:
    """Oldest first. An alert from before the period gives way to those that the period's own windows raise."""
    model, span, versions = evidence.result.config, evidence.span, evidence.result.versions
    pages = [
        alert
        for alert in alerts_of(model, versions)
        if alert.incident.pages and (alert.incident.metric != DEAD_SCORES or alert.incident.last_alarm > span.start)
    ]
    earlier = [alert for alert in pages if alert.incident.kind == "floor" and alert.incident.raised <= span.start]
    if earlier and len(versions[0].windows):
        own = [alert for alert in alerts_of(model, judged_afresh(evidence.history, span)) if alert.incident.pages]
        lasting = [alert for alert in earlier if is_of_the_period(evidence, alert.incident)]
        pages = [alert for alert in pages if alert not in earlier]
        for more in (own, lasting):
            known = {(alert.check, alert.incident.segment) for alert in pages}
            pages += [alert for alert in more if (alert.check, alert.incident.segment) not in known]
    if sum(not version.shadow for version in versions[1:]) == 1:  # the only version is the model
        pages = [replace(alert, version=None) for alert in pages]
    return sorted(pages, key=lambda alert: alert.incident.raised)


def _breach(evidence: AuditData, alerts: list[Notification], stabilities: Mapping[str, Stability]) -> Failure | None:
    """Of one floor. None if the period has nothing to measure it by."""
    model, incident = evidence.result.config, alerts[0].incident
    version = next((one for one in evidence.result.versions if one.version == alerts[0].version), None)
    if version is None or incident.limit is None:
        return None
    windows, title = windows_of(version, incident.segment), whose(incident, version.version)
    # Against the model's baseline, since a new version's own may hold its fault.
    measures = yardsticks(model, evidence.result.versions[0], incident)
    is_recall = (incident.metric, incident.segment, version.version) == ("recall", None, None)
    found = stabilities.get(str(incident.class_name)) if is_recall else None
    if found and _was_never_caught(found):
        return _never_caught(evidence, incident, found)
    if found and found.failing:
        failing, advice = _windows_behind(evidence, found.failing), found.finding.advice
    elif incident.raised > evidence.span.start:
        failing = _furthest_short(evidence, version, windows, [alert.incident for alert in alerts])
        advice = (
            find_the_cause(model, incident, int(failing.start[0]) if incident.cleared and len(failing) else None),
        )
    else:
        failing, advice = windows.where(windows.final), (find_the_cause(model, incident),)
    if (figure := Figure.of(model, incident, failing)) is None:
        return None
    if figure.value >= incident.limit and incident.raised <= evidence.span.start:
        what = f"{title} had breached its floor before this period, and that alert had not cleared by its end"
        story = f"In the period itself {figure.words(incident.limit)}. {measures}"
        return Failure(incident, what, f"{story} That is not yet enough to end the alert.", (_NOT_CLEARED,))
    sentences = [in_that_time(figure, incident.limit), measures]
    if not failing.final.all():
        sentences.append("Some labels of that time are still to come.")
    if incident.raised <= evidence.span.start or _began_earlier(evidence, incident):
        sentences.append("The breach began before this period.")
    if len(alerts) > 1:
        sentences.append(f"This floor was breached {len(alerts)} times in the period, and that was the worst stretch.")
        if ((last := alerts[-1].incident).cleared or LATEST) <= evidence.span.end:
            sentences.append("Each of those alerts ended within the period.")
        elif last.since < failing.end[-1]:
            sentences.append("Its alert was still open when the period ended.")
        else:
            began = moment(model.calendar, worst_stretch(model, version, last, evidence.period.now).start)
            sentences.append(f"The newest breach began on {began}, and its alert was still open when the period ended.")
            advice = (find_the_cause(model, last),)  # what is known of the older one may not hold for it
    elif cleared := _cleared_by_now(evidence, incident):
        sentences.append(_how_it_ended(evidence, cleared))
    return Failure(incident, f"{title} was under its floor {_when(model, failing)}", " ".join(sentences), advice)


def _cleared_by_now(evidence: AuditData, incident: Incident) -> int | None:
    return incident.cleared if incident.cleared and incident.cleared <= evidence.period.now else None


def _how_it_ended(evidence: AuditData, cleared: int) -> str:
    model = evidence.result.config
    if cleared in model.fixes:  # which says nothing of whether it worked
        return f"Its alert ended with the fix that the config gives for {moment(model.calendar, cleared)}."
    if cleared > evidence.span.end:
        return "It recovered after this period."
    return "It has recovered since." if evidence.period.end is None else "It recovered within the period."


def _raised_outside(evidence: AuditData, short: Shortfall, stabilities: Mapping[str, Stability]) -> Failure:
    model, subject = evidence.result.config, short.subject
    found = stabilities.get(str(subject.class_name)) if subject.metric == "recall" else None
    if found and _was_never_caught(found):
        return _never_caught(evidence, subject, found)
    what = f"{whose(subject)} was under its floor {stretch_of_time(model.calendar, *short.span)}"
    measures = yardsticks(model, evidence.result.versions[0], subject)
    story = f"{in_that_time(short.figure, short.limit)} {measures} Its alert was raised outside this period."
    advice = found.finding.advice if found and found.failing else (find_the_cause(model, subject, short.span.start),)
    return Failure(subject, what, story, advice)


def _fall(evidence: AuditData, name: str, found: Stability) -> Failure | None:
    """What the checks do not page for: a class that is never caught, or a lasting fall of one without a floor."""
    model, subject = evidence.result.config, Subject(kind="drift", class_name=name, metric="recall")
    if _was_never_caught(found):
        return _never_caught(evidence, subject, found)
    if found.failing is None or (floor_of(model, subject) and not found.finding.data["never_caught"]):
        return None
    figure = Figure.of(model, subject, _windows_behind(evidence, found.failing))
    assert figure is not None
    story = f"{in_that_time(figure, None)} {yardsticks(model, evidence.result.versions[0], subject)}"
    was_already_low = found.failing.start[0] == evidence.final.start[0]
    what = f"{whose(subject)} {'was low' if was_already_low else 'fell'} {_when(model, found.failing)}"
    story += " It was already low when the period began." * bool(was_already_low)
    return Failure(subject, what, story.strip(), found.finding.advice)


def _windows_behind(evidence: AuditData, failing: Windows) -> Windows:
    """With all the model's classes: a failing stretch is pooled, and sets one class against the rest."""
    return evidence.final.starting_between(failing.start[0], failing.end[0])


def _was_never_caught(found: Stability) -> bool:
    """Neither in the period nor before it."""
    return bool(found.finding.data.get("never_caught")) and found.failing is None


def _never_caught(evidence: AuditData, subject: Subject, found: Stability) -> Failure:
    model = evidence.result.config
    figure = Figure.of(model, subject, evidence.final)
    assert figure is not None
    story = f"{capitalised(figure.words())}. {yardsticks(model, evidence.result.versions[0], subject)}"
    what = f"class {subject.class_name} is almost never caught"
    return Failure(subject, what, story.strip(), found.finding.advice, is_a_change=False)


def _dead_scores(evidence: AuditData, alerts: list[Notification]) -> Failure:
    calendar, first = evidence.result.config.calendar, alerts[0]
    # Windows in which no row has a score lie beyond the ends of the data.
    start, end = calendar.windows_starting_in(evidence.period.bounds)
    when = stretch_of_time(calendar, max(first.incident.since, start), min(first.incident.last_alarm, end))
    scores = "the scores" if first.version is None else f"the scores of version {first.version}"
    story = "In that time nearly every row got the same score, or none, so the model was not really deciding."
    if len(alerts) > 1:
        story += f" It happened {plural(len(alerts) - 1, 'more time')} in the period."
    advice = "Have the model's owners check what serves it, and score those rows again. No threshold can help."
    return Failure(first.incident, f"{scores} were dead {when}", story, (advice,))


def _suspicions(evidence: AuditData) -> Iterator[Failure]:
    """What was wrong at the period's end without labels. Once labels are in, they overrule a guess from the scores."""
    checks = [one for one in evidence.result.active_checks if one.kind in WITHOUT_LABELS and one.state == "breach"]
    for check in {one.column or one.class_name: one for one in checks if not one.pages}.values():
        if check.column:
            story = f"By the end of the period {check.column} no longer held its usual values."
            advice = f"Have {check.column} mended where it is made, and score its rows again."
            yield Failure(check, f"the input {check.column} has broken", story, (advice,))
        elif _awaits_labels(evidence, check):
            story = "Its newest scores point to that, and the labels that would settle it have not all arrived."
            advice = "Get labels sooner: `recallwatch sample` picks rows to review."
            steps = find_the_cause(evidence.result.config, check), advice
            yield Failure(check, f"class {check.class_name} is probably being missed", story, steps)


def _awaits_labels(evidence: AuditData, check: Check) -> bool:
    windows = evidence.result.versions[0].windows.starting_between(check.since or evidence.span.start, LATEST)
    closed = windows.where(windows.end <= evidence.period.now)
    return not (len(closed) and closed.final[-1] and closed.labeled[-1])


def _furthest_short(
    evidence: AuditData, version: VersionResult, windows: Windows, incidents: list[Incident]
) -> Windows:
    """Of the windows of these incidents, the run that fell furthest short of the floor. Alerts lag on both sides."""
    model, stretches = evidence.result.config, []
    for one in incidents:
        began = min(one.since, worst_stretch(model, version, one, evidence.period.now).start)
        during = windows.starting_between(began, one.cleared or LATEST)
        if during.final[during.end <= one.raised].all() and during.final.any():
            during = during.where(during.final)
        index = class_index_of(model, one)
        shortfall = ((one.limit or 0) - values_of(during, one.metric, index)) * cases_of(during, one.metric)[:, index]
        total, run = largest_run(np.nan_to_num(shortfall))
        stretches.append((total, during.take(run) if total > 0 else during))
    return max(stretches, key=lambda stretch: stretch[0])[1]


def _began_earlier(evidence: AuditData, subject: Subject) -> bool:
    incidents = (one for version in evidence.result.versions for one in version.incidents)
    return any(one.about == subject.about and one.raised <= evidence.span.start for one in incidents)


def _when(model: Model, windows: Windows) -> str:
    return stretch_of_time(model.calendar, int(windows.start[0]), int(windows.end[-1]))


def in_that_time(figure: Figure, limit: float | None) -> str:
    where = f", where {' = '.join(segment)}," if (segment := figure.subject.segment) else ""
    return f"In that time{where} {figure.words(limit)}."
