"""What to do about an explanation. It names only commands that work for the model and its rows."""

import json
import shlex
from collections.abc import Iterator, Sequence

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
from monitor.analysis.explain.explanation import Explanation
from monitor.analysis.explain.falls import Fall, finest_calendar
from monitor.analysis.explain.rates import FEWEST_TRIALS, evenly
from monitor.analysis.explain.standing import WeakSpot
from monitor.analysis.explain.undone import newest_fix
from monitor.analysis.explain.wording import rate_name, threshold_name, when
from monitor.analysis.measured import ClassMetrics, against_rest
from monitor.analysis.sample import Sample
from monitor.analysis.stability.diagnosis import RANKING_DROP
from monitor.windows import ALL_TIME, LATEST, Span
from monitor.wording import capitalised, percent, stretch_of_time

_CASES_FOR_A_COMMAND = 50
_WINDOWS_FOR_A_COMMAND = 4
_MOST_ROWS = 200_000
_WORTH_MENDING = 0.1  # of the errors
_RECORD_THE_FIX = (
    "Once a fix is live, add its time to `fixes` in the config, so that the checks start afresh. "
    "That closes every open incident of the model, whatever its cause."
)
_PLURALS = {"miss": "misses", "false_alarm": "false alarms", "error": "errors"}


def advice(found: Explanation, spots: Sequence[WeakSpot]) -> tuple[str, ...]:
    causes = [cause for cause in found.faults[:3] if cause is found.faults[0] or cause.share != 0]
    if (fix := _untested_fix(found)) is not None:  # the rows show at once whether these have ended
        causes = [cause for cause in causes if isinstance(cause, Event)]
    steps = [step for cause in causes for step in _for(found, cause)]
    if found.faults and (asked := found.input_asked_about):
        own = [cause for cause in found.causes if isinstance(cause, BrokenInput) and cause.input is asked]
        steps[:0] = _for_input(found, own[0]) if own else [_for_harmless_input(found, asked)]
    if found.fall and not found.has_event:
        steps[:0] = _to_the_spared_version(found, found.fall)
    lasts = any(cause.lasts for cause in causes)
    if not found.faults:
        steps += _without_a_fault(found)
    elif fix is not None and not lasts:
        steps.append(
            f"`fixes` has a fix on {when(found.model, fix)}. The labels from then on will show whether it worked."
        )
    elif fix is not None:
        steps.insert(0, f"`fixes` has a fix on {when(found.model, fix)}, but the rows do not yet show that it worked.")
    elif found.status == "act" and _needs_a_fresh_start(found, lasts=lasts):
        steps.append(_RECORD_THE_FIX)
    for spot in (spot for spot in spots[:1] if not found.faults and spot.excess_share >= _WORTH_MENDING):
        errors = _PLURALS[spot.kind] + (
            "" if spot.class_index is None else f" of class {found.model.classes[spot.class_index]}"
        )
        steps.append(
            f"The model is weak where {spot.description}. If training cases or a feature brought it level "
            f"with the rest, {spot.excess_share:.0%} of the {errors} would go."
        )
    return tuple(dict.fromkeys(steps))


def _to_the_spared_version(found: Explanation, fall: Fall) -> Iterator[str]:
    """Its lack of an incident may only be a lack of cases, so it is compared first."""
    if (other := found.spared_version) is None or fall.until is not None:
        return
    command = _command(found, "compare", fall.span, "--against-version", other)
    check = f"{command} says" if command else "Once more labels are final, `recallwatch compare` will say"
    yield (
        f"Version {other} serves too, and has no such incident. {check} whether it does better. "
        "If so, send the rows there."
    )


def _needs_a_fresh_start(found: Explanation, *, lasts: bool) -> bool:
    """An input's ticket needs none: it clears when the input is sound, and `accepted_inputs` closes it alone."""
    if found.alarm and found.alarm.is_history:
        return False
    if found.fall is not None:
        return found.fall.until is None
    return lasts and not all(isinstance(cause, BrokenInput) for cause in found.causes)


def _untested_fix(found: Explanation) -> int | None:
    """One that has come since the causes did, and that the rows are too early to judge."""
    fix = newest_fix(found.ground.rows, max((cause.since for cause in found.faults), default=LATEST))
    if fix is None or any(cause.failed_fix for cause in found.causes):
        return None
    is_tested = found.fall is not None and len(found.fall.contrast.after.between(fix)) >= FEWEST_TRIALS
    return None if is_tested else fix


def _for(found: Explanation, cause: Cause) -> Iterator[str]:
    model, fall = found.model, found.fall
    since = when(model, cause.since)
    match cause:
        case DeadScores(until=int()):
            yield f"The scores vary again. Score the rows {_days(found, cause)} once more."
        case DeadScores(looks_undone=True):
            yield f"The newest scores vary again. Score the rows that had dead ones, from {since} on, once more."
        case DeadScores():
            if not any(isinstance(other, BrokenInput) for other in found.causes):
                yield f"Check what serves the model, and roll back what was deployed on {since}. No threshold can help."
        case BrokenInput():
            yield from _for_input(found, cause)
        case NewVersion(until=int(until)):
            yield f"Version {cause.version} has been out of use since {when(model, until)}. Keep it out."
        case NewVersion():
            is_shadow = model.is_shadow(cause.version, int(found.ground.rows.cases.rows.time[-1]))
            undo = f"Do not promote {cause.version}" if is_shadow else f"Roll back to version {cause.previous}"
            if cause.beside and not is_shadow:
                undo = f"Take {cause.version} out of the split: send its {cause.traffic:.0%} of rows to {cause.beside}"
            yield undo + (
                "." if fall and fall.rate.needs_labels else f", unless {cause.version} is meant to flag less."
            )
        case MovedThreshold(until=int(until)):
            yield f"{capitalised(threshold_name(cause))} was changed again on {when(model, until)}. Leave it as it is."
        case MovedThreshold() if fall:
            restored = f"{rate_name(found, fall.rate)} would have been {percent(cause.value_at_old)}"
            yield f"Put {threshold_name(cause)} back to {cause.old:g}. With that, {restored}."
        case _ if fall and not fall.rate.needs_labels:
            where = f" where {cause.description}" if isinstance(cause, FallenSegment | ChangedMix) else ""
            yield (
                f"Find out what changed{where} on {since}. Either there are fewer cases, or the model now misses them: "
                "have some rows labelled that it did not flag."
            )
        case _ if fall and fall.contrast.before.sample.offline:
            yield "Check that the inputs are made as they were for the test set, and that it is like production."
            yield _retune_or_retrain(found, fall, {})
        case FallenSegment() if fall:
            yield f"Check the inputs and labels where {cause.description}, and what changed there on {since}."
            yield _retune_or_retrain(found, fall, cause.where)
        case ChangedMix() if fall:
            yield (
                f"Check that the rise in rows where {cause.description} is real. If what feeds that column changed on "
                f"{since}, mend that."
            )
            yield _retune_or_retrain(found, fall, cause.where)
        case _ if fall:
            if rival := found.rival:
                yield (
                    f"Read some rows that confuse {model.classes[fall.rate.class_index]} with {rival.name}, "
                    "which --rows writes, and check whether either class has changed its meaning."
                )
            yield f"Look for what changed on {since} outside the log: an input that is not logged, or the labels."
            yield _retune_or_retrain(found, fall, {})


def _for_input(found: Explanation, cause: BrokenInput) -> Iterator[str]:
    broken, model = cause.input, found.model
    column, since = broken.column, when(model, broken.since)
    if broken.until is not None:
        yield f"{column} is sound again. Score the rows {_days(found, cause)} once more."
    elif cause.looks_undone:
        yield f"{column} looks sound again in the newest rows. Score the broken rows, from {since} on, once more."
    elif broken.accepted is not None:
        yield (
            f"The change in {column} is in `accepted_inputs`, which closes its ticket and mends nothing. "
            f"Retrain on rows from {since} on, or undo the change."
        )
    elif broken.change == "category":
        accept = f", and {_acceptance(found, column)}" * _is_watched(found, column)
        yield (
            f"If the new values of {column} are old ones renamed, map them back, or roll back what changed on {since}. "
            f"If they are truly new, retrain with them{accept}."
        )
    else:
        yield f"Mend {column} where it is made, or roll back what changed it on {since}. Then score its rows again."
        if _is_watched(found, column):
            yield f"If the change is meant, make sure that the model expects it, and {_acceptance(found, column)}."
    if not _is_watched(found, column):
        yield f"Add {column} to `inputs` in the config, so that its next break opens a ticket."


def _days(found: Explanation, ended: Cause) -> str:
    return stretch_of_time(finest_calendar(found.model), *ended.span)


def _for_harmless_input(found: Explanation, changed: ChangedInput) -> str:
    column = changed.column
    has_ticket = changed.until is None and changed.accepted is None and _is_watched(found, column)
    return f"Tell the owners of {column}." + f" If the change is meant, {_acceptance(found, column)}." * has_ticket


def _is_watched(found: Explanation, column: str) -> bool:
    return found.model.inputs == "auto" or column in found.model.inputs


def _acceptance(found: Explanation, column: str) -> str:
    times = (*found.model.accepted_inputs.get(column, ()), int(found.ground.rows.cases.rows.time[-1]))
    labels = ", ".join(finest_calendar(found.model).label(time).replace(" ", "T") for time in times)
    setting = f"accepted_inputs: {{{json.dumps(column)}: {f'[{labels}]' if times[1:] else labels}}}"
    return f"add `{setting}` to the config, which closes this input's ticket alone"


def _retune_or_retrain(found: Explanation, fall: Fall, where: dict[str, str]) -> str:
    """A threshold can only bring back what the scores still tell apart."""
    model, index = found.model, fall.rate.class_index
    by = next((column for column in where if column in model.segments), None)
    retrain = f"If the inputs and labels are sound, retrain on rows from {when(model, fall.since)} on."
    if fall.until is not None:
        ended = when(model, fall.until)
        return f"It ended on {ended}. Unless a fix went live then, expect it again, and retrain with those rows."
    if not found.ground.rows.cases.rows.ranks_every_class:
        return retrain
    part, segment = found.part, found.segment
    if by is not None and len(where) == 1:
        part, segment = found.ground.within((by, where[by])), (by, where[by])
    scores = f"Where {' = '.join(segment)}, the scores" if segment else "Over all rows, the scores"
    spans = Span(int(fall.contrast.before.time[0]), fall.since), fall.span
    before, after = (_ranking(part.settled.between(*span), index) for span in spans)
    if before is not None and after is not None and after < before - RANKING_DROP:
        return (
            f"{retrain} {scores} now rank worse (ROC-AUC from {before:.2f} to {after:.2f}), which no threshold mends."
        )
    command = _command(found, "threshold", fall.span, *(("--by", by) if by else ()))
    if command is None:
        return "Once more windows are final, ask again: a new threshold may do, or the model may need retraining."
    held = f" {scores} rank as well as before (ROC-AUC {after:.2f})." if before and after else ""
    result = "a threshold for that segment" if by else "a new threshold"
    return f"If the inputs and labels are sound, {command} finds {result}.{held}"


def _ranking(sample: Sample, class_index: int) -> float | None:
    sample = sample.take(evenly(len(sample), _MOST_ROWS))
    if not _CASES_FOR_A_COMMAND <= sample.count(class_index) < len(sample):
        return None
    return ClassMetrics.of(against_rest(sample.rows, class_index, scores=True))["roc_auc"]


def _without_a_fault(found: Explanation) -> Iterator[str]:
    incident = found.alarm.incident if found.alarm and found.has_firm_alarm else None
    if found.unscored_outage:
        yield from _for(found, found.unscored_outage)
    yield from (_for_harmless_input(found, one) for one in found.harmless_inputs[:2])
    if incident and incident.metric in ("calibration", "ece", "brier"):
        if command := _command(found, "calibrate", Span(incident.since, LATEST)):
            yield f"{command} shows how far the scores are off, and fits a map that mends them."
    elif incident and incident.kind == "floor":
        can_retune = found.ground.rows.cases.rows.ranks_every_class
        command = _command(found, "threshold", ALL_TIME) if can_retune else None
        retune = f"{command} says whether another threshold keeps the floor. If none does, t" if command else "T"
        yield f"{retune}rain a better model, or agree on a floor that this one can meet."
    elif incident and incident.kind == "dips":
        yield "Give --from and --to around one dip, to see what differs then."
    elif incident and incident.kind != "input":
        yield "Give an earlier --from, or more columns with --columns."
    elif found.fall and not found.fall.rate.needs_labels:
        yield "Wait for labels to show that the floors hold, or get some sooner with `recallwatch sample`."
    elif found.new_flags:
        yield f"Find out what changed on {when(found.model, found.new_flags.since)}, and have some newer rows labelled."
    elif found.untried:
        yield "Wait for labels, or get some sooner: `recallwatch sample` picks rows to review."
    elif found.part.blind_since:
        yield "Have some rows labelled that the model did not flag: `recallwatch sample` picks rows to review."
    elif found.shortfall:
        yield "Do not count on the floor. Wait for more labels, or get some sooner with `recallwatch sample`."
    elif found.status == "unknown":
        yield "Wait for more labels, or widen --from and --to."
    if not found.columns.searched:
        yield "Log the model's inputs beside each prediction, so that a change can be traced to one."


def _command(found: Explanation, name: str, span: Span, *flags: str) -> str | None:
    """None unless the period has enough cases in final windows for the command to work."""
    model, rows = found.model, found.ground.labeled.between(*span)
    rows, calendar = rows.take(rows.pick(rows.cases.final)), finest_calendar(model)
    if rows.count(found.class_index) < _CASES_FOR_A_COMMAND:
        return None
    if rows.span[1] - rows.span[0] < _WINDOWS_FOR_A_COMMAND * model.window.nominal:
        return None
    end = span.end if span.end < LATEST else rows.scope.end
    options = {
        "--model": model.name,
        "--class": None if model.whole.positive_index == found.class_index else model.classes[found.class_index],
        "--version": rows.scope.version,
        "--from": None if span == ALL_TIME else calendar.label(span.start).replace(" ", "T"),
        "--to": end and calendar.label(end).replace(" ", "T"),
    }
    words = [word for flag, value in options.items() if value for word in (flag, value)]
    return f"`recallwatch {name} CONFIG {shlex.join([*words, *flags])}`"
