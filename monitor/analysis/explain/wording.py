"""An explanation in words. The first sentence is the answer."""

from collections.abc import Iterator
from dataclasses import replace

from monitor.analysis.explain.causes import (
    BrokenInput,
    Cause,
    ChangedMix,
    DeadScores,
    Event,
    FallenSegment,
    MovedThreshold,
    NewVersion,
)
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.explanation import LARGE_DROP, Explanation, FreshStart
from monitor.analysis.explain.falls import FAIRLY_SURE, SURE, Fall, finest_calendar
from monitor.analysis.explain.incident import Alarm
from monitor.analysis.explain.rates import FEWEST_TRIALS, Rate
from monitor.analysis.explain.shortfalls import RecallUnderFloor
from monitor.config import Model
from monitor.refresh.verdicts import describe
from monitor.windows import DAY
from monitor.wording import capitalised, listing, moment, percent

_PAST = {"is": "was", "has": "had", "holds": "held"}
_SUBJECTS = {
    DeadScores.kind: "the dead scores account",
    BrokenInput.kind: "the broken input accounts",
    NewVersion.kind: "the new version accounts",
    MovedThreshold.kind: "the new threshold accounts",
}


def verdict(found: Explanation) -> str:
    sentences = [*(_of_causes(found) if found.causes else _without_a_cause(found))]
    asked, first = found.input_asked_about, next(iter(found.causes), None)
    if asked and first and not (isinstance(first, BrokenInput) and first.input is asked):
        sentences[:1] = input_message(found.model, asked).removesuffix("."), f"but there is more: {sentences[0]}"
    sentences += (f"from {when(found.model, one.since)}, {one.column} {_state(one)}" for one in found.launches[:1])
    if empty := found.columns.empty:
        sentences.append(f"{_columns(empty)} empty in every row")
    return " ".join(f"{capitalised(sentence)}." for sentence in sentences)


def headline(found: Explanation, cause: Cause) -> str:
    """A few words, without figures or dates."""
    match cause:
        case DeadScores():
            return "the scores went dead"
        case BrokenInput():
            return f"input {cause.input.column} broke{_where(cause.input.segment)}"
        case NewVersion():
            return f"version {cause.version} came in"
        case MovedThreshold():
            return f"{threshold_name(cause)} went from {cause.old:g} to {cause.new:g}"
        case FallenSegment():
            return f"a fall where {cause.description}"
        case ChangedMix():
            return f"a change of mix: more {_members(found)} where {cause.description}"
    return "a fall everywhere"


def input_message(model: Model, one: ChangedInput) -> str:
    effect = (
        f"That moves the model's output by {one.effect:.2g} of its usual spread"
        if one.effect
        else "The model's output does not seem to depend on it"
    )
    ended = "" if one.until is None else f" until {_last_day(model, one.until)}"
    return f"From {when(model, one.since)}{ended}, {one.column} {_state(one)}{_where(one.segment)}. {effect}."


def threshold_name(cause: MovedThreshold) -> str:
    conditions = " and ".join(f"{column} = {value}" for column, value in cause.where.items())
    return f"the threshold where {conditions}" if conditions else "the threshold"


def when(model: Model, time: int) -> str:
    return moment(finest_calendar(model), time)


def _last_day(model: Model, end: int) -> str:
    """Of whole days, the last one and not the one after it."""
    return when(model, end - 1 if model.window.nominal >= DAY else end)


def rate_name(found: Explanation, rate: Rate) -> str:
    name = found.model.classes[rate.class_index]
    names = {"flag_rate": f"the share of rows flagged as {name}", "accuracy": "accuracy"}
    return names.get(rate.metric, f"{rate.metric} of class {name}")


def _of_causes(found: Explanation) -> Iterator[str]:
    first, *others = found.causes
    fall, model = found.fall, found.model
    if fall is None:
        yield _event(model, first, headline(found, first))
        yield from _around_a_break(found)
        yield from _failed_fix(found)
        yield from (f"also, {_event(model, cause, headline(found, cause))}" for cause in others[:1])
        return
    if not found.faults and found.alarm and found.has_firm_alarm:
        yield f"the ticket on the {describe(found.alarm.incident, found.alarm.version)} calls for action"
        yield "apart from that, there is a change that was meant"
    fell, own = _fell(found, fall, first), replace(fall, since=first.since, until=first.until)
    match first:
        case DeadScores() | BrokenInput() | NewVersion() | MovedThreshold():
            yield _event(model, first, headline(found, first))
            yield fell
            if first.share is not None:
                yield _share_of_event(found, first)
        case FallenSegment() if found.segment and first.where == dict([found.segment]):
            yield f"{fell}, while the other rows held"
        case FallenSegment():
            change = f"from {percent(first.before)} to {percent(first.after)}"
            yield f"{rate_name(found, fall.rate)} fell where {first.description}, {change}, {_dates(model, own)}"
            went = _change(fall) if own.span == fall.span else f"{_change(fall)} {_dates(model, fall)}"
            yield f"in {_among(found)} it went {went}, and that segment accounts for {_part(first.share)}"
        case ChangedMix():
            yield (
                f"the mix changed {_dates(model, own)}: {_members(found)} where {first.description} went from "
                f"{percent(first.before)} of all to {percent(first.after)}"
            )
            yield _fell(found, fall, first, is_dated=own.span != fall.span)
            yield f"the change of mix accounts for {_part(first.share)}"
        case _:
            yield f"{fell}, everywhere"
            yield _nothing_accounts(found)
    if fall.asked_from > fall.since:
        yield f"the figures since then are of the period asked about, from {when(model, fall.asked_from)}"
    if rival := found.rival:
        how = "misses were taken for" if fall.rate.metric == "recall" else "false alarms belong to"
        yield f"{rival.share:.0%} of the extra {how} class {rival.name}"
    yield from _failed_fix(found)
    for cause in [cause for cause in others if cause not in _inseparable_from(found, first)][:3]:
        if isinstance(cause, Event):
            part = f", which accounts for {_part(cause.share)}" if cause.share else ""
            yield f"also, {headline(found, cause)} on {when(model, cause.since)}{part}"
        else:
            yield f"{headline(found, cause)} accounts for {_part(cause.share)}"
    for one in [one for one in found.harmless_inputs if one is not found.input_asked_about][:1]:
        yield f"input {one.column} broke on {when(model, one.since)}, but the output does not seem to depend on it"
    if not fall.rate.needs_labels:
        yield "labels cannot yet show what that does to recall"
    if not all(cause.is_fault for cause in found.causes):
        yield from _of_what_was_meant(found, fall)


def _of_what_was_meant(found: Explanation, fall: Fall) -> Iterator[str]:
    """With whatever keeps the answer from being `fine`."""
    holds = fall.rate.needs_labels and not (found.is_provisional or found.shortfall)
    yield "the config gives that threshold" + ", and the floors hold under it" * holds
    if found.shortfall:
        yield from _of_a_shortfall(found, found.shortfall)
    if found.new_flags and fall.rate.needs_labels:
        yield _of_new_flags(found, found.new_flags)
    if found.untried:
        yield _of_a_fresh_start(found, found.untried)
    if not found.faults and (since := found.part.blind_since):
        yield f"the labels from {when(found.model, since)} on hide misses"


def _failed_fix(found: Explanation) -> Iterator[str]:
    for cause in [cause for cause in found.causes if cause.share != 0][:1]:
        if cause.failed_fix is None:
            return
        still = "the scores are still dead"
        if isinstance(cause, BrokenInput):
            still = f"{cause.input.column} is still broken in the newest rows"
        elif found.fall and not isinstance(cause, DeadScores):
            still = f"{rate_name(found, found.fall.rate)} is still down"
        yield f"the fix of {when(found.model, cause.failed_fix)} did not work: {still}"


def _share_of_event(found: Explanation, event: Cause) -> str:
    """An event is charged with all that its rows lost, so this says when that may be too much."""
    part = _part(event.share)
    if others := _inseparable_from(found, event):
        also = listing(headline(found, other) for other in others)
        return f"{also} at the same time. The rows cannot tell them apart: together they account for {part}"
    if isinstance(event, BrokenInput) and found.is_too_weak(event):
        return "the scores moved much further than this input used to move them, so it may not be the only cause"
    return f"{_SUBJECTS[event.kind]} for {part}"


def _inseparable_from(found: Explanation, event: Cause) -> list[Cause]:
    """Those that came with it, and whose rows it has taken."""
    if not (isinstance(event, Event) and event.share):
        return []
    others = (one for one in found.causes if isinstance(one, Event) and one.share is None)
    return [one for one in others if abs(one.since - event.since) <= DAY]


def _event(model: Model, cause: Cause, what: str) -> str:
    dated = f"{what} on {when(model, cause.since)}"
    ended = "" if cause.until is None else f", until {_last_day(model, cause.until)}"
    match cause:
        case DeadScores(until=int(end)) if _last_day(model, end) == when(model, cause.since):
            return f"{dated}, for that day alone: {cause.words}"
        case DeadScores():
            return f"{dated}{ended}: {cause.words}"
        case BrokenInput():
            until = cause.input.until
            return (
                dated + (": it " if until is None else f". Until {_last_day(model, until)}, it ") + _state(cause.input)
            )
        case NewVersion(beside=None):
            return f"{dated}, in place of {cause.previous}{ended}"
        case NewVersion(traffic=0):
            return f"{dated}, beside {cause.beside}{ended}"
        case NewVersion():
            serves = "serves" if cause.until is None else "served"
            return f"{dated}{ended}, and {serves} {cause.traffic:.0%} of rows beside {cause.beside}"
    return dated + ended


def _state(one: ChangedInput) -> str:
    verb, rest = one.words.split(" ", 1)
    return one.words if one.until is None else f"{_PAST.get(verb, verb)} {rest}"


def _fell(found: Explanation, fall: Fall, cause: Cause, *, is_dated: bool = True) -> str:
    """Dated, unless it came with its cause and has not ended."""
    is_named = isinstance(cause, Event)
    is_told = not is_dated or (is_named and abs(cause.since - fall.since) < DAY and fall.until is None)
    where = _where(found.segment)
    if version := found.ground.rows.scope.version:
        where += " in its rows" if isinstance(cause, NewVersion) else f" in version {version}"
    words = f"{rate_name(found, fall.rate)} fell{where} {_change(fall)}"
    if found.is_provisional:
        words = f"by the labels so far, {words}"
    return words if is_told else f"{words} {_dates(found.model, fall)}"


def _change(fall: Fall) -> str:
    before, after = percent(fall.contrast.before.value), percent(fall.contrast.after.value)
    return f"from {before}{'' if fall.is_dated else ' in the baseline'} to {after}"


def _dates(model: Model, fall: Fall) -> str:
    if fall.until is not None:
        first, last = when(model, fall.since), _last_day(model, fall.until)
        return f"on {first} alone" if first == last else f"between {first} and {last}"
    return f"{'on' if fall.is_dated else 'since'} {when(model, fall.since)}"


def _part(share: float | None) -> str:
    if share is None or share < 0.01:
        return "little or none of the drop"
    return "all of the drop" if share > 0.995 else f"{share:.0%} of the drop"


def _where(segment: tuple[str, str] | None) -> str:
    return "" if segment is None else f" where {' = '.join(segment)}"


def _among(found: Explanation) -> str:
    return "all rows" if found.segment is None else " = ".join(found.segment)


def _members(found: Explanation) -> str:
    return "cases" if found.fall and found.fall.rate.metric == "recall" else "rows"


def _nothing_accounts(found: Explanation) -> str:
    drifted = [one.column for one in found.inputs if one.effect and not one.is_broken]
    if drifted:
        return f"the model leans on {listing(drifted)}, which drifted"
    if not found.columns.searched:
        return "the log has no column that could show why"
    return "no input, version, threshold, segment or change of mix in the log accounts for it"


def _around_a_break(found: Explanation) -> Iterator[str]:
    if found.flags:
        flags = found.flags.contrast
        then = "since then {} of rows are" if found.flags.until is None else "in that time {} of rows were"
        yield f"{then.format(percent(flags.after.value))} flagged, against {percent(flags.before.value)}"
        yield _of_recall(found) if found.recall else "labels cannot yet show what that does to recall"


def _of_recall(found: Explanation) -> str:
    assert found.recall
    contrast, name = found.recall.contrast, rate_name(found, found.recall.rate)
    figures = f"{percent(contrast.after.value)} {_since(found.model, found.recall)}, against {_earlier(found.recall)}"
    if found.recall_may_have_fallen:
        return f"{name} may have fallen, but its cases are too few to be sure: {figures}"
    if found.keeps_floor and contrast.sureness >= SURE:
        return f"{name} is lower, but over its floor: {figures}"
    if found.could_hide_a_large_fall:
        return f"{name} has too few cases to rule out a fall of {100 * LARGE_DROP:.0f} points: {figures}"
    return f"{name} has not clearly fallen: {figures}"


def _of_a_shortfall(found: Explanation, shortfall: RecallUnderFloor) -> Iterator[str]:
    recall, contrast = shortfall.recall, shortfall.recall.contrast
    name = rate_name(found, recall.rate) + _where(shortfall.segment)
    figures = f"{percent(contrast.after.value)} {_since(found.model, recall)}"
    if len(contrast.before) >= FEWEST_TRIALS:
        figures += f", against {_earlier(recall)}"
    yield f"{name} is under its floor of {percent(shortfall.floor)}: {figures}"
    if contrast.sureness >= FAIRLY_SURE:
        yield "it may have fallen, but the cases are too few to be sure"
    else:
        yield "these rows do not show when it fell, or whether it did"


def _since(model: Model, recall: Fall) -> str:
    """The dates of the rows that its figure is of."""
    return _dates(model, replace(recall, since=recall.asked_from, is_dated=False))


def _earlier(recall: Fall) -> str:
    return f"{percent(recall.contrast.before.value)} {'before' if recall.is_dated else 'in the baseline'}"


def _without_a_cause(found: Explanation) -> Iterator[str]:
    harmless = found.harmless_inputs
    for one in harmless[:2]:
        yield f"input {one.column} broke on {when(found.model, one.since)}: it {_state(one)}"
    if harmless:
        yield f"the model's output does not seem to depend on {'them' if harmless[1:] else 'it'}"
    if found.alarm and found.has_firm_alarm and found.alarm.incident.kind != "input":
        yield _of_an_alarm(found.alarm)
    elif found.status == "fine" and not harmless:
        yield "nothing changed" + " that calls for action" * bool(
            found.launches or (found.recall and found.recall.contrast.sureness >= SURE)
        )
    if found.new_flags:
        yield _of_new_flags(found, found.new_flags)
    if found.shortfall:
        yield from _of_a_shortfall(found, found.shortfall)
    elif found.recall:
        yield _of_recall(found)
    elif found.untried:
        yield _of_a_fresh_start(found, found.untried)
        if found.flags and not found.new_flags:
            flags = found.flags.contrast
            yield f"it flags {percent(flags.after.value)} of rows, against {percent(flags.before.value)} before"
    else:
        yield f"too few cases of class {found.model.classes[found.class_index]} are labelled to say whether recall fell"
        if found.flags and not (harmless or found.has_firm_alarm or found.new_flags):
            yield "no broken input was found, and " * bool(found.columns.inputs) + "the flags have not thinned out"
    if since := found.part.blind_since:
        yield f"the labels from {when(found.model, since)} on hide misses"
    if found.alarm and not found.has_firm_alarm:
        yield f"the rows do not bear out the ticket on the {describe(found.alarm.incident, found.alarm.version)}"
    if found.recall and (since := found.ground.unsettled_since):
        yield f"labels from {when(found.model, since)} on are still to come"


def _of_new_flags(found: Explanation, new: Fall) -> str:
    went = f"{rate_name(found, new.rate)} went {_change(new)} {_dates(found.model, new)}"
    return f"{went}, and labels cannot yet show why"


def _of_a_fresh_start(found: Explanation, start: FreshStart) -> str:
    what = "a fix went live" if start.version is None else f"version {start.version} came in"
    return f"{what} on {when(found.model, start.time)}, and too few cases are labelled since to know its recall"


def _of_an_alarm(alarm: Alarm) -> str:
    subject = describe(alarm.incident, alarm.version)
    if alarm.incident.kind == "floor":
        return f"the model is under its floor ({subject}), but no change accounts for that"
    return f"no change in the log accounts for the ticket on the {subject}: {alarm.incident.message}"


def _columns(names: tuple[str, ...]) -> str:
    return f"the columns {listing(names)} are" if names[1:] else f"the column {names[0]} is"
