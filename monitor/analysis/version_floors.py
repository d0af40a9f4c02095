"""How one version stands against the floors at the end of a period, by the product's own checks."""

import shlex
from dataclasses import dataclass

from monitor.analysis.asking import period_of
from monitor.analysis.finding import CannotAnalyse
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.lacks import MEND_REJECTED
from monitor.checks import judge
from monitor.refresh.verdicts import describe
from monitor.refresh.versions import judged_as_of
from monitor.results import REJECTED_SHARE_LIMIT, STATES, Check
from monitor.wording import capitalised, moment, percent, plural


@dataclass(frozen=True)
class VersionFloors:
    version: str | None
    floors: list[Check]  # worst first
    failures: list[Check]  # all that would page, were it live
    doubts: list[str]  # why floors that hold may say nothing of the present
    has_scored: bool = True  # if not, `explain` has no rows of it to look at

    @classmethod
    def of(cls, inquiry: Inquiry, version: str | None) -> "VersionFloors":
        """Only the period's windows are evidence, so that a version which was mended can be tried again."""
        result, period = inquiry.result_at_end, period_of(inquiry.asked)
        model, own = result.config, next((one for one in result.versions if one.version == version), None)
        outputs = [check for check in (own.checks if own else ()) if check.kind == "output" and check.state == "breach"]
        if own is None or not len(windows := (own.unwidened or own).windows.starting_between(*period)):
            if outputs:  # no row has a score
                return cls(version, [], outputs, [], has_scored=False)
            raise CannotAnalyse(f"{capitalised(_name(version))} has no rows in this period.")
        checks = own.checks
        if inquiry.asked.start is not None:
            segments = (own.unwidened or own).segments.between(*period)
            checks, _ = judge(model, windows, segments, own.baseline, judged_as_of(model, result.as_of))
        floors = [check for check in checks if check.kind == "floor"]
        floors.sort(key=lambda one: (STATES.index(one.state), one.segment is not None))
        doubts = [f"its {describe(check)} has a ticket open: {check.message}" for check in outputs if not check.pages]
        if result.as_of - (newest := int(windows.newest.max())) > model.patience:
            doubts.append(f"it has scored nothing since {moment(model.calendar, newest)}")
        if (unscored := windows.unscored.sum() / (windows.rows + windows.unscored).sum()) > REJECTED_SHARE_LIMIT:
            doubts.append(f"it gives no usable score for {percent(float(unscored))} of its rows")
        failures = [check for check in outputs + floors if check.pages and check.state == "breach"]
        return cls(version, floors, failures, doubts, has_scored=bool(windows.rows.any()))

    @property
    def hold(self) -> bool:
        return not self.failures and all(check.state == "ok" for check in self.floors)

    @property
    def advice(self) -> str:
        """On finding out why it fails."""
        return explain_advice(self.version) if self.has_scored else MEND_REJECTED

    @property
    def sentence(self) -> str:
        name, count = capitalised(_name(self.version)), len(self.floors)
        if self.hold:
            kept = "keeps the floor" if count == 1 else f"keeps all {count:,} floors"
            return f"{name} {kept}." if count else "No floor is set."
        worst, *others = self.failures or [check for check in self.floors if check.state != "ok"]
        verb = {"breach": "fails", "below": "may be under", "unknown": "cannot be judged on"}[worst.state]
        more = f" Also not in order: {plural(len(others), 'other check')}." if others else ""
        what = f"{verb} the {describe(worst)}" if worst.kind == "floor" else f"has {describe(worst)}"
        return f"{name} {what}: {worst.message}.{more}"


def explain_advice(version: str | None) -> str:
    return f"Run {command('explain', version)} to see what is different."


def command(words: str, version: str | None) -> str:
    flag = "" if version is None else f" --version {shlex.quote(version)}"
    return f"`recallwatch {words}{flag}`"


def _name(version: str | None) -> str:
    return "the model" if version is None else f"version {version}"
