"""The one verdict on a model. Every command and page shows it, and none judges a floor again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from monitor.checks.notifications import notified
from monitor.config import Model
from monitor.refresh.snapshot import ModelResult
from monitor.results import DEAD_SCORES, STATES, WITHOUT_LABELS, Check, Subject, VersionResult
from monitor.wording import capitalised, listing, metric_name, plural

Level = Literal["breach", "suspect", "unknown", "drift", "below", "was ok", "no floor", "ok"]
LEVELS: tuple[Level, ...] = get_args(Level)  # worst first


@dataclass(frozen=True)
class Verdict:
    level: Level
    text: str
    evidence: str | None = None  # the sentence of the check that decided it

    def __str__(self) -> str:
        return " ".join(f"{capitalised(part)}." for part in (self.text, self.evidence) if part)


def verdict(result: ModelResult) -> Verdict:
    checks = [check for version in _distinct_versions(result) for check in version.checks]
    floors = {state: sum(check.kind == "floor" and check.state == state for check in checks) for state in STATES}
    total, obstacle, notable = sum(floors.values()), result.obstacle, notable_checks(result)
    evidence = _evidence(notable)

    def some_floors(state: Literal["breach", "unknown"], what: str) -> str:
        return f"the floor is {what}" if total == 1 else f"{floors[state]:,} of {total:,} floors {what}"

    doubt = obstacle or (floors["unknown"] and some_floors("unknown", "unknown"))
    if result.breached:
        is_dead = any(check.metric == DEAD_SCORES and check.state == "breach" for check in checks)
        faults = ["the scores are dead" * is_dead, floors["breach"] and some_floors("breach", "breached"), doubt]
        return Verdict("breach", ", and ".join(fault for fault in faults if fault), evidence)
    if suspicions := [check for check in checks if level_of(check, result) == "suspect"]:
        faults = [*_in_words(suspicions), doubt]
        return Verdict("suspect", ", and ".join(fault for fault in faults if fault), evidence)
    if obstacle:
        return Verdict("unknown", f"cannot tell: {obstacle}")
    warnings = list(_warnings_in_words([check for check in checks if check.is_warning]))
    evidence = _evidence([pair for pair in notable if pair[1].is_warning]) or evidence

    def with_warnings(text: str) -> str:
        return ", and ".join((text, *warnings))

    if result.cannot_tell:
        return Verdict("unknown", with_warnings(f"cannot tell: {some_floors('unknown', 'unknown')}"), evidence)
    if any(check.state == "breach" for check in checks):
        tickets = len({one.key for one in notified(result.config, result.current_versions)})
        are_open = f"{plural(tickets, 'ticket')} {'is' if tickets == 1 else 'are'} open"
        lingering = are_open if tickets else "the drift of an earlier fault has not cleared yet"
        return Verdict("drift", with_warnings(f"no floor is breached, but {lingering}"), evidence)
    if warnings:
        return Verdict("below", ", and ".join(warnings), evidence)
    if pattern := next((check.pattern for check in checks if check.pattern), None):
        return Verdict("below", f"no floor is breached, but there are dips {pattern}", evidence)
    if floors["below"]:
        return Verdict("below", f"under {plural(floors['below'], 'floor')}, which could be a dip or chance", evidence)
    if not total:
        return Verdict("no floor", f"no floor is set, so {what_can_page(result.config)}")
    return Verdict("ok", "the floor holds" if total == 1 else f"all {total:,} floors hold", evidence)


def verdict_on(result: ModelResult, version: VersionResult) -> Verdict:
    """On one version, or on all of them together."""
    if version.retired:
        return Verdict("unknown", "cannot tell: this version is retired, and no longer judged")
    return verdict(result.of_version(version))


def _evidence(notable: list[tuple[str | None, Check]]) -> str | None:
    return next((f"{describe(check, version)}: {check.message}" for version, check in notable), None)


def _warnings_in_words(warnings: list[Check]) -> Iterator[str]:
    if floors := sum(check.kind == "floor" for check in warnings):
        yield f"far under {plural(floors, 'floor')} in the open window, which can page only once it closes"
    faults = {  # each with whether the open window shows it
        _fault_of(check): check.provisional for check in warnings if check.kind != "floor"
    }
    for is_open, when in ((True, "in the open window"), (False, "lately")):
        if seen := [fault for fault in faults if faults[fault] == is_open]:
            yield f"{when}, {listing(seen)}"


def _fault_of(warning: Check) -> str:
    if warning.column:
        return f"the input {warning.column} looks broken"
    return "many scores look dead" if warning.pages else f"class {warning.class_name} gets far fewer flags than usual"


def _in_words(suspicions: list[Check]) -> Iterator[str]:
    if columns := [check.column for check in suspicions if check.column]:
        yield (
            f"the input {columns[0]} has broken" if len(columns) == 1 else f"the inputs {listing(columns)} have broken"
        )
    if classes := dict.fromkeys(check.class_name for check in suspicions if check.class_name):
        yield (
            f"class {listing(classes)} is probably being missed"
            if len(classes) == 1
            else f"classes {listing(classes)} are probably being missed"
        )


def what_can_page(model: Model) -> str:
    """Of a model without floors."""
    return "only dead scores can page" if model.has_scores else "nothing can page"


def level_of(check: Check, result: ModelResult) -> Level:
    """Only what pages is said to be breached: the rest open tickets."""
    if check.state == "ok" and result.obstacle:
        return "unknown" if result.lacks_rows else "was ok"
    if check.state == "ok" and check.kind == "floor" and result.is_suspect(check.class_name):
        return "was ok"
    if check.state == "breach" and not check.pages:
        return ticket_level(check)
    return check.state


def ticket_level(subject: Subject) -> Level:
    return "suspect" if subject.kind in WITHOUT_LABELS else "below" if subject.kind == "dips" else "drift"


def describe(subject: Subject, version: str | None = None) -> str:
    """Such as "recall floor of class fraud, region = eu, version 3"."""
    whose = "" if subject.class_name is None else f" of class {subject.class_name}"
    names = {"input": f"input {subject.column}", "output": metric_name(subject.metric)}
    parts = [names.get(subject.kind, f"{metric_name(subject.metric)} {subject.kind}") + whose]
    if subject.segment:
        parts.append(" = ".join(subject.segment))
    if version is not None:
        parts.append(f"version {version}")
    return ", ".join(parts)


def notable_checks(result: ModelResult) -> list[tuple[str | None, Check]]:
    """With their versions and worst first: the model's own floors, and whatever else is not in order."""
    checks = [
        (version.version, check) for version in _distinct_versions(result) for check in notable_of(result, version)
    ]
    return sorted(checks, key=lambda pair: (LEVELS.index(level_of(pair[1], result)), pair[1].segment is not None))


def notable_of(result: ModelResult, version: VersionResult) -> list[Check]:
    shows_floors = version.version is None or version.shadow
    return [
        check
        for check in sorted(version.checks, key=lambda check: STATES.index(check.state))
        if (check.state == "breach" and not is_mirror(result.config, check))
        or check.kind == "dips"
        or check.is_warning
        or (check.kind == "floor" and (check.state != "ok" or (shows_floors and not check.segment)))
    ]


def is_mirror(model: Model, check: Check) -> bool:
    """Of two classes, the calibration of one is that of the other."""
    positive = model.positive_index
    return check.metric == "calibration" and positive is not None and check.class_name != model.classes[positive]


def _distinct_versions(result: ModelResult) -> list[VersionResult]:
    """The only live version has the same floors as all versions together."""
    whole, *versions = (version for version in result.versions if not version.shadow)

    def floors(version: VersionResult) -> list[Check]:
        return [
            check
            for check in version.checks
            if check.kind == "floor"
            or (check.pages and check.state == "breach")
            or (check.is_warning and not check.column)
        ]

    return [whole] if len(versions) == 1 and floors(versions[0]) == floors(whole) else result.active_versions
