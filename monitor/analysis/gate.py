"""Whether a candidate may go live: it keeps every floor, and is not clearly worse on any metric that has one."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from math import nan
from typing import Literal

import numpy as np

from monitor.analysis.asking import models_to_analyse
from monitor.analysis.caveats import selection_among
from monitor.analysis.config_change import ConfigChange
from monitor.analysis.differences import Difference, Differences
from monitor.analysis.finding import CannotAnalyse, Finding, ReportTable, Scope, Status
from monitor.analysis.inquiry import CasesOf, Inquiry
from monitor.analysis.measured import plain
from monitor.analysis.sample import choose_class
from monitor.analysis.sampling import as_sampled, shortage_in
from monitor.analysis.side_metrics import SideMetrics, clear_changes, in_words, of_one_class, side_metrics
from monitor.analysis.sides import Sides, shadow_on_trial, versions_by_age
from monitor.analysis.unanswered import for_counts, with_unanswered
from monitor.analysis.version_floors import VersionFloors
from monitor.checks.evidence import ROUNDING
from monitor.config import Model
from monitor.errors import InputError, suggest
from monitor.refresh.cases import Cases
from monitor.refresh.verdicts import describe, verdict
from monitor.results import Check
from monitor.tables import AREAS
from monitor.windows import MINUTE
from monitor.wording import capitalised, listing, metric_value, moment, wall_clock

Outcome = Literal["fail", "unknown", "pass"]
_EXIT_STATUS: dict[Outcome, int] = {"fail": 3, "unknown": 4, "pass": 0}
_STATUS: dict[Outcome, Status] = {"fail": "act", "unknown": "unknown", "pass": "fine"}
_VERBS: dict[Outcome, str] = {"fail": "fails", "unknown": "cannot tell", "pass": "passes"}
_SMALL_FALL = 0.05


@dataclass(frozen=True)
class _Floor:
    check: Check  # of the candidate
    difference: Difference | None  # None where a side has no rows
    looks: int  # how many floors of its kind are compared: of segments, or of all rows
    where_answered: Difference | None = None  # without the rows that the other side missed for want of an answer

    @property
    def is_worse(self) -> bool:
        return self.difference is not None and self.difference.direction(self.looks) < 0

    @property
    def is_flattered(self) -> bool:
        return self.where_answered is not None and self.where_answered.direction(self.looks) < 0

    @property
    def may_hide_a_fall(self) -> bool:
        """Whether the rows leave room for a large fall to under the floor. Few segments could rule that out."""
        if self.check.segment:
            return False
        found = self.difference
        return found is None or not (found.low > -_SMALL_FALL or found.before + found.low >= (self.check.limit or 0))

    @property
    def falls_short(self) -> bool:
        """Over all the rows compared. A check that is ok speaks only of the newest, which may have been lucky."""
        return self.difference is not None and self.difference.after < (self.check.limit or 0) - ROUNDING

    @property
    def outcome(self) -> Outcome:
        if self.check.state == "breach" or self.is_worse:
            return "fail"
        is_in_doubt = self.check.state != "ok" or self.falls_short or self.is_flattered or self.may_hide_a_fall
        return "unknown" if is_in_doubt else "pass"

    def json(self) -> dict[str, object]:
        check, segment = self.check, self.check.segment and dict([self.check.segment])
        subject = {"class": check.class_name, "metric": check.metric, "segment": segment, "limit": check.limit}
        figures = (self.difference or Difference(nan, nan, nan, nan)).json()
        return {**subject, "state": check.state, **figures, "gate": self.outcome}


@dataclass(frozen=True, eq=False)
class _Comparison:
    sides: Sides  # of a multi-label model, for the class in which the candidate lacks answers, if there is one
    differences: dict[Check, Difference]
    where_answered: dict[Check, Difference]
    unfloored_falls: SideMetrics
    shortage: str | None  # of cases, because the log was sampled


@dataclass(frozen=True, eq=False)
class _Trial:
    candidate: VersionFloors | None = None  # None if there is none, or it has no rows
    sides: Sides | None = None  # None if nothing can be compared
    floors: Sequence[_Floor] = ()
    doubts: Sequence[str] = ()  # sentences
    retuned: int | None = None  # when the candidate got its present threshold, if only the rows since then count
    unfloored_falls: SideMetrics = field(default_factory=dict)  # they have no say in the outcome

    @property
    def outcome(self) -> Outcome:
        outcomes = {floor.outcome for floor in self.floors}
        if "fail" in outcomes or (self.candidate and self.candidate.failures):
            return "fail"
        lacks_answers = self.sides and self.sides.lacks[1].faults
        return "pass" if outcomes == {"pass"} and not (self.doubts or lacks_answers) else "unknown"


def at_the_gate(inquiry: Inquiry, against: Scope | None = None) -> Finding:
    """A breach of the live version is no fault of the candidate, so this is not held to the verdict on the model."""
    model, now, trial = inquiry.result.config, inquiry.result.as_of, _try(inquiry, against)
    candidate, sides, outcome = trial.candidate, trial.sides, trial.outcome
    version, advice, entry = candidate.version if candidate else None, [], ""
    sentences = [f"The gate {_VERBS[outcome]}.", *([candidate.sentence] if candidate else [])]
    lacks, mend = (sides.lacks[::-1], sides.lacks[1].advice) if sides else ((), [])
    sentences += [fault for side in lacks for fault in side.faults]
    if sides and trial.floors:
        sentences.append(_about_differences(trial.floors, sides))
    if trial.unfloored_falls and outcome != "fail":
        sentences.append(f"But where no floor is set, it is clearly worse in {in_words(trial.unfloored_falls)}.")
    sentences += [remark for side in lacks for remark in side.remarks]
    if candidate and outcome == "fail":
        advice = ["Do not promote it as it is.", *(mend or [candidate.advice])]
    elif outcome == "unknown":
        advice = mend or [
            "Ask again with more rows and labels, or once the doubt is gone." if model.has_floors else "Set floors."
        ]
    elif sides and version is not None and model.is_shadow(version, now):
        advice, entry = _promotion(model, version, sides, now)
        if inquiry.result.breached:
            advice.append(
                "The breach of all versions together would outlast the promotion, so `fixes` ends it then. The floors "
                "are `unknown` until enough later cases are final."
            )
            entry += "\n" + ConfigChange(model, now // MINUTE * MINUTE, is_fix=True).lines
    if trial.unfloored_falls and outcome == "pass":
        advice.insert(0, "First decide whether you accept what gets worse. If not, give it a floor and ask again.")
    notes = [sides.note] if sides else []
    if trial.retuned:
        notes.append(f"Only rows since its threshold changed on {moment(model.calendar, trial.retuned)} count.")
    finding = Finding(
        kind="compare",
        model=model.name,
        title="May the candidate go live?",
        status=_STATUS[outcome],
        verdict=" ".join([*sentences, *trial.doubts]),
        model_verdict=verdict(inquiry.result_at_end),
        advice=tuple(advice),
        config=entry,
        notes=tuple(notes),
        tables=(_table(trial.floors, sides),),
        data={
            "gate": outcome,
            "exit_status": _EXIT_STATUS[outcome],
            "candidate": version,
            **(sides.json() if sides else {}),
            "floors": [floor.json() for floor in trial.floors],
            "worse_without_floor": [
                {"class": name, "metric": metric, **one.json()} for (name, metric), one in trial.unfloored_falls.items()
            ],
            "config": entry or None,
        },
    )
    return as_sampled(finding, sides.after.cases.share if sides else 1, None)


def _try(inquiry: Inquiry, against: Scope | None) -> _Trial:
    cases_of = inquiry.read()
    try:
        scope = replace(inquiry.asked, class_name=None, version=_candidate(inquiry, cases_of(inquiry.model), against))
        if retuned := _retuned_at(inquiry, scope):
            inquiry, scope = (
                replace(inquiry, asked=replace(inquiry.asked, start=retuned)),
                replace(scope, start=retuned),
            )
        candidate = VersionFloors.of(inquiry, scope.version)
    except CannotAnalyse as reason:
        return _Trial(doubts=[str(reason)])
    doubts = [f"{capitalised(doubt)}." for doubt in (inquiry.result_at_end.obstacle, *candidate.doubts) if doubt]
    try:
        found = _compare(inquiry, cases_of, scope, against, candidate.floors)
    except CannotAnalyse as reason:
        floors = [_Floor(check, None, 0) for check in candidate.floors]
        return _Trial(candidate, None, _worst_first(floors), [*doubts, str(reason)], retuned)
    doubts += [f"{capitalised(found.shortage)}."] if found.shortage else []
    looks = Counter(check.segment is None for check in found.differences)
    floors = [
        _Floor(check, found.differences.get(check), looks[check.segment is None], found.where_answered.get(check))
        for check in candidate.floors
    ]
    return _Trial(candidate, found.sides, _worst_first(floors), doubts, retuned, found.unfloored_falls)


def _worst_first(floors: list[_Floor]) -> list[_Floor]:
    return sorted(floors, key=lambda one: (list(_STATUS).index(one.outcome), one.check.segment is not None))


def _retuned_at(inquiry: Inquiry, scope: Scope) -> int | None:
    """The candidate would go live with its newest threshold, so what it did with earlier ones is beside the point."""
    result = inquiry.result_at_end
    own = next((one.windows for one in result.versions[1:] if one.version == scope.version), None)
    if scope.start is not None or not own:
        return None
    starts = (entry.start for entry in result.config.threshold if scope.version in entry.version and entry.start)
    return max((start for start in starts if own.start[0] < start < result.as_of), default=None)


def _candidate(inquiry: Inquiry, cases: Cases, against: Scope | None) -> str | None:
    """Whether or not it has labels yet, so that an older version never passes in its place. None is the period."""
    model, scope, now = inquiry.result.config, inquiry.asked, inquiry.result_at_end.as_of
    known, other = [str(one.version) for one in inquiry.result.versions[1:]], against.version if against else None
    for flag, name in (("--version", scope.version), ("--against-version", other)):
        if name is not None and name not in known and not model.is_shadow(name, now):
            raise InputError(f"{flag}: no row of {model.name} has the version {name!r}. {suggest(name, known)}")
    if scope.version is not None or (against and other is None):
        return inquiry.scope.version
    if shadow := shadow_on_trial(model, cases, scope, other):
        return shadow
    for entry in model.shadow:  # one that has yet to give a usable score
        if entry.covers(now) and entry.version != other and (entry.start is None or entry.version not in known):
            return entry.version
    names = [] if cases.version is None else versions_by_age(model, cases, scope, np.ones(len(cases.rows), bool))
    if len(names := [name for name in names if name != other]) < (1 if against else 2):
        raise CannotAnalyse(
            f"{model.name} has no second version in this period. To gate one period against another, give "
            "--against-from and --against-to."
        )
    return names[-1]


def _compare(
    inquiry: Inquiry, cases_of: CasesOf, scope: Scope, against: Scope | None, floors: list[Check]
) -> _Comparison:
    shown: Sides | None = None
    shortage = None
    differences: dict[Check, Difference] = {}
    where_answered: dict[Check, Difference] = {}
    falls: dict[tuple[str | None, str], Difference] = {}
    for model in models_to_analyse(inquiry.result, scope):
        cases = cases_of(model)
        if selected := selection_among(cases.live_or_of(), scope):
            raise CannotAnalyse(f"The labels were selected, which favours the live version: {selected}.")
        sides = Sides.of(model, with_unanswered(cases), scope, None, against)
        own = [check for check in floors if not model.question or check.class_name == model.positive]
        differences |= _differences(model, sides, own)
        if sides.lacks[0].counts_as_missed and (spared := sides.where_answered):
            where_answered |= _differences(model, spared, own)
        falls |= clear_changes(
            side_metrics(sides, choose_class(sides.after), every_class=True), -1, model.whole.questions
        )
        shortage = shortage or shortage_in(model.classes[choose_class(sides.after)], *sides.compared())
        shown = shown if shown and shown.lacks[1].faults else sides
    assert shown
    floored = {(check.class_name, check.metric) for check in floors if check.segment is None}
    unfloored = {key: fall for key, fall in falls.items() if key not in floored}
    return _Comparison(shown, differences, where_answered, unfloored, shortage)


def _differences(model: Model, sides: Sides, floors: list[Check]) -> Iterator[tuple[Check, Difference]]:
    for segment in dict.fromkeys(check.segment for check in floors):
        yield from _in_one_segment(model, sides, [check for check in floors if check.segment == segment])


def _in_one_segment(model: Model, sides: Sides, floors: list[Check]) -> Iterator[tuple[Check, Difference]]:
    old, new = sides.compared(floors[0].segment)
    if not (len(old) and len(new)):
        return
    paired = sides.pairs is not None

    @cache
    def of(scored: int | None) -> Differences:
        """Counts serve every class at once. Only areas need a class's scores."""
        if scored is None:
            return Differences(for_counts(old), for_counts(new), paired=paired)
        return of_one_class(sides.for_areas(scored), scored, floors[0].segment)

    for check in floors:
        index = None if check.class_name is None else model.classes.index(check.class_name)
        yield check, of(index).of(check.metric, 1) if check.metric in AREAS else of(None).of(check.metric, index)


def _about_differences(floors: Sequence[_Floor], sides: Sides) -> str:
    def listed(some: list[_Floor]) -> str:
        def figures(metric: str, found: Difference | None) -> str:
            values = (found.before, found.after) if found and plain(found.change) is not None else ()
            return f" ({' to '.join(metric_value(metric, value) for value in values)})" if values else ""

        names = (
            describe(one.check).replace(" floor", "", 1) + figures(one.check.metric, one.difference) for one in some
        )
        return listing(names, 3)

    subject = f"Compared with {sides.names[0]}, it"
    if worse := [floor for floor in floors if floor.is_worse]:
        return f"{subject} is clearly worse in {listed(worse)}."
    if flattered := [replace(floor, difference=floor.where_answered) for floor in floors if floor.is_flattered]:
        return f"Without the rows that {sides.names[0]} did not answer, it is clearly worse in {listed(flattered)}."
    if short := [floor for floor in floors if floor.falls_short and floor.check.state == "ok"]:
        return f"But over the whole period it is under the floor in {listed(short)}. --from leaves out earlier rows."
    if unclear := [floor for floor in floors if floor.may_hide_a_fall]:
        return f"{subject} may be over {100 * _SMALL_FALL:g} points worse in {listed(unclear)}."
    return f"{subject} is not clearly worse on any metric that has a floor."


def _table(floors: Sequence[_Floor], sides: Sides | None) -> ReportTable:
    def row(floor: _Floor) -> tuple[str | float | None, ...]:
        found = floor.difference
        figures = map(plain, (found.before, found.after, found.low, found.high)) if found else [None] * 4
        return describe(floor.check), floor.check.limit, *figures, floor.outcome

    columns = ("floor", "limit", "before", "after", "95% from", "to", "gate")
    note = f"Before is {sides.names[0]}; after is {sides.names[1]}. The interval is of the difference." if sides else ""
    return ReportTable("floors", "Floors", columns, list(map(row, floors)), note)


def _promotion(model: Model, version: str, sides: Sides, now: int) -> tuple[list[str], str]:
    """Advice, and the `shadow` key in which the version's time as a shadow ends now."""

    def entry(name: str | None, start: int | None, end: int | None) -> str:
        times = {key: wall_clock(time, model.timezone) for key, time in (("from", start), ("until", end)) if time}
        dates = "".join(f', {key}: "{time.removesuffix(" 00:00")}"' for key, time in times.items())
        return f"{{version: {json.dumps(name, ensure_ascii=False)}{dates}}}"

    entries = (
        entry(one.version, one.start, now if one.version == version and one.covers(now) else one.end)
        for one in model.shadow
    )
    advice = [
        f"To promote {version}, put the `shadow` below in place of the present one, with the time at which it goes "
        "live. Keep the entry afterwards, so that its past stays that of a shadow."
    ]
    if sides.of_versions:
        live = sides.before.scope.version
        advice.append(f"If {live} goes on scoring, add {entry(live, now, None)} to the list.")
    return advice, "\n  - ".join(["shadow:", *entries])
