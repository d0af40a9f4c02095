"""The one verdict on a model. Every command and page shows it, and none judges a floor again."""

from dataclasses import dataclass
from typing import Literal

from monitor.checks.notifications import notified
from monitor.config import Model
from monitor.refresh.snapshot import ModelResult
from monitor.results import STATES, Check, Subject, VersionResult
from monitor.wording import capitalised, metric_name, plural

Level = Literal["breach", "unknown", "drift", "below", "was ok", "no floor", "ok"]
LEVELS: tuple[Level, ...] = ("breach", "unknown", "drift", "below", "was ok", "no floor", "ok")  # worst first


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
    evidence = next((f"{describe(check, version)}: {check.message}" for version, check in notable), None)

    def some_floors(state: Literal["breach", "unknown"], what: str) -> str:
        return f"the floor is {what}" if total == 1 else f"{floors[state]:,} of {total:,} floors {what}"

    if result.breached:
        doubt = obstacle or (floors["unknown"] and some_floors("unknown", "unknown"))
        return Verdict("breach", some_floors("breach", "breached") + (f", and {doubt}" if doubt else ""), evidence)
    if obstacle:
        return Verdict("unknown", f"cannot tell: {obstacle}")
    if result.cannot_tell:
        return Verdict("unknown", f"cannot tell: {some_floors('unknown', 'unknown')}", evidence)
    if any(check.state == "breach" for check in checks):
        tickets = len({one.key for one in notified(result.config, result.active_versions)})
        return Verdict(
            "drift",
            f"no floor is breached, but {plural(tickets, 'ticket')} {'is' if tickets == 1 else 'are'} open",
            evidence,
        )
    if pattern := next((check.pattern for check in checks if check.pattern), None):
        return Verdict("below", f"no floor is breached, but there are dips {pattern}", evidence)
    if floors["below"]:
        return Verdict("below", f"under {plural(floors['below'], 'floor')}, which could be a dip or chance", evidence)
    if not total:
        return Verdict("no floor", "no floor is set, so nothing can page")
    return Verdict("ok", "the floor holds" if total == 1 else f"all {total:,} floors hold", evidence)


def level_of(check: Check, result: ModelResult) -> Level:
    """Only a floor is said to be breached: the rest open tickets."""
    if check.state == "ok" and result.obstacle:
        return "unknown" if result.lacks_rows else "was ok"
    return "drift" if check.state == "breach" and check.kind != "floor" else check.state


def describe(subject: Subject, version: str | None = None) -> str:
    """Such as "recall floor of class fraud, region = eu, version 3"."""
    whose = "" if subject.class_name is None else f" of class {subject.class_name}"
    parts = [f"{metric_name(subject.metric)} {subject.kind}{whose}"]
    if subject.segment:
        parts.append(" = ".join(subject.segment))
    if version is not None:
        parts.append(f"version {version}")
    return ", ".join(parts)


def notable_checks(result: ModelResult) -> list[tuple[str | None, Check]]:
    """With their versions and worst first: the model's own floors, and whatever else is not in order."""
    checks = [
        (version.version, check)
        for version in _distinct_versions(result)
        for check in version.checks
        if (check.state == "breach" and not is_mirror(result.config, check))
        or check.kind == "dips"
        or (check.kind == "floor" and (check.state != "ok" or (version.version is None and not check.segment)))
    ]
    return sorted(checks, key=lambda pair: (LEVELS.index(level_of(pair[1], result)), pair[1].segment is not None))


def is_mirror(model: Model, check: Check) -> bool:
    """Of two classes, the calibration of one is that of the other."""
    positive = model.positive_index
    return check.metric == "calibration" and positive is not None and check.class_name != model.classes[positive]


def _distinct_versions(result: ModelResult) -> list[VersionResult]:
    """The only version has the same floors as all versions together."""
    whole, *versions = result.versions

    def floors(version: VersionResult) -> list[Check]:
        return [check for check in version.checks if check.kind == "floor"]

    return [whole] if len(versions) == 1 and floors(versions[0]) == floors(whole) else result.active_versions
