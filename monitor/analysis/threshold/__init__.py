"""A threshold that is tried before it is advised. Start at `choice.choose`."""

from contextlib import suppress
from dataclasses import replace

from monitor.analysis.asking import period_of
from monitor.analysis.config_change import ConfigChange, entry_json, written_time
from monitor.analysis.decisions import columns_to_decide
from monitor.analysis.finding import CannotAnalyse, Finding, Scope, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import class_note
from monitor.analysis.sampling import warn_of_sampling
from monitor.analysis.threshold import evidence, words
from monitor.analysis.threshold.choice import Chooser, Tried, choose
from monitor.analysis.threshold.search import Search
from monitor.errors import InputError, suggest
from monitor.tables import Scoring
from monitor.windows import rfc3339

_SCALED_COUNTS = "Flags, misses and costs are scaled up to all rows. Other counts are those of the sample."


def analyse(inquiry: Inquiry, by: str | None = None) -> Finding:
    """With `by`, each value of that segment column may have its own threshold."""
    model, scope = inquiry.model, inquiry.scope
    if model.scoring is Scoring.CONFIDENCE:
        raise CannotAnalyse("`threshold` needs every class's score, and `confidence` gives only the predicted one's.")
    if by is not None and by not in model.segments:
        raise InputError(f"--by: add {by!r} to the `segments` of {model.name} first. {suggest(by, model.segments)}")
    if by is not None and not (model.floors or any(entry.segment == by for entry in model.segment_floors)):
        raise InputError(f"--by sets each value's threshold by its floors, and {model.name} has none for {by!r}.")
    cases = inquiry.cases(columns_to_decide(model), period_of(replace(scope, start=None) if by else scope))
    chooser, advised = choose(inquiry, cases, by)
    finding = warn_of_sampling(_finding(chooser, advised, by), chooser.goal.sample, counts=_SCALED_COUNTS)
    return inquiry.with_caveats(finding, cases)


def _finding(chooser: Chooser, advised: Tried | None, by: str | None) -> Finding:
    model, goal, replay = chooser.model, chooser.goal, chooser.replay
    tried = advised or chooser.attempt(search := chooser.searching(by), search.closest())
    keeps_present = advised is not None and chooser.is_no_gain(advised)
    # The figures are of what is advised or, if nothing is, of the nearest.
    search, step, value, alerts = tried.search, tried.step, tried.value, tried.alerts
    if keeps_present and chooser.present_value is not None and not tried.changes_nothing:
        search, step, value, alerts = chooser.present, 0, chooser.present_value, chooser.present_alerts
    predicted = search.sweep.predicted(step)
    earlier, later = (evidence.outcome(goal, predicted, later=is_later) for is_later in (False, True))
    as_run = evidence.outcome(goal, goal.sample.rows.predicted, later=True)

    change, opened, beside = ConfigChange(model.whole, chooser.start), [], []
    status: Status = "act"
    other_way = [] if advised else _other_ways_to_ask(chooser, tried.search, by)
    if keeps_present:
        change = replace(change, is_fix=replay.has_open_page and chooser.start not in model.fixes)
        status, advice = "fine", ["Keep the threshold as it is.", *words.fix(change, goal)]
    elif other_way:
        status, advice = "unknown" if chooser.present_keeps_floors else "act", other_way
    elif advised or (tried.is_a_stopgap and not chooser.present_keeps_floors):
        entries = tried.entries if model.threshold or not model.predictions.predicted else []
        change = replace(change, thresholds=entries, is_fix=replay.has_open_page)
        lasting = None if change.is_fix else replay.as_run  # a fix ends today's tickets, which then open anew
        opened = alerts.tickets_left_open(unless_in=lasting)
        beside = alerts.incidents_beside(opened, unless_in=lasting)
        advice = [
            f"{words.what_to_change(chooser, tried, change)} {words.effect(goal, later, as_run)}",
            *words.warnings(chooser, tried),
            *words.fix(change, goal),
            *words.tickets(change, opened, beside),
        ]
    elif chooser.present_keeps_floors:
        status, advice = "unknown", [words.LEAVE]
    else:
        advice = [words.retrain(chooser)]
    if advised:
        price = words.steep_price(later, as_run)
        verdict = words.no_gain(chooser, price) if keeps_present else words.holds(chooser, advised, price)
    else:
        verdict = f"{words.none_holds(chooser, tried, has_other_way=bool(other_way))} {words.nearest(chooser, tried)}"

    if fault := words.mend_first(replay.inquiry.result_at_end, goal.sample.scope.version):
        status, verdict, advice = "act", f"{fault.verdict} {verdict}", [fault.advice, *advice]
    hindsight, folds, name = evidence.hindsight(chooser), evidence.over_folds(chooser), model.classes[goal.measured]
    return Finding(
        kind="threshold",
        model=model.name,
        class_name=name,
        title=f"Threshold for class {name}",
        status=status,
        verdict=verdict,
        advice=(*advice, *words.area_advice(goal)),
        config=change.lines,
        notes=(
            *goal.sample.describe(),
            *class_note(goal.sample, goal.measured),
            *words.notes(chooser, tried, hindsight),
        ),
        tables=(
            evidence.outcome_table(goal, value, earlier, later, as_run),
            evidence.floor_table(search, step),
            evidence.replay_table(chooser, alerts),
            evidence.fold_table(folds),
        ),
        charts=(evidence.chart(chooser, tried),),
        data={
            "threshold": value if advised else None,
            "threshold_with_margin": value if advised else None,
            "nearest": None if advised else value,
            "reachable": advised is not None,
            "confirmed": advised is not None,
            "objective": "cost" if goal.costs else "f1",
            **change.as_json(),
            "replay": {
                "from": rfc3339(replay.span.start),
                "to": rfc3339(replay.span.end),
                "thresholds": [] if keeps_present else [entry_json(model, entry) for entry in tried.entries],
                **evidence.alerts_json(alerts),
                "as_run": evidence.alerts_json(replay.as_run),
            },
            "tickets": list(map(evidence.incident_json, opened)),
            "other_incidents": list(map(evidence.incident_json, beside)),
            "floors": evidence.floors_json(search, step),
            "conflicts": [] if advised else [one.demand.as_json() for one in search.conflict()],
            "chosen_on": earlier,
            "confirmed_on": later,
            "current": as_run,
            "more_flagged": later["flagged"] - as_run["flagged"],
            "still_missed": later["missed"],
            "hindsight": hindsight,
            "folds": folds,
        },
    )


def _other_ways_to_ask(chooser: Chooser, search: Search, by: str | None) -> list[str]:
    """One is suggested only once it is known to give a threshold."""
    model, inquiry, conflict = chooser.model, chooser.replay.inquiry, search.conflict()

    def holds_for(scope: Scope) -> bool:
        with suppress(CannotAnalyse):
            _, advised = choose(replace(inquiry, asked=scope), chooser.goal.sample.cases, by)
            return advised is not None
        return False

    for column in dict.fromkeys(one.demand.segment[0] for one in conflict if one.demand.segment and by is None):
        if chooser.holding(column):
            return [words.ask_again(f"A threshold for each value of {column} holds", "--by", column)]
    for name in dict.fromkeys(one.demand.class_name for one in conflict if model.positive_index is None):
        if name and name != model.classes[chooser.goal.scored] and holds_for(replace(inquiry.scope, class_name=name)):
            return [words.ask_again(f"A threshold on the score of class {name} holds", "--class", name)]
    if newest := [one.margin.seasons[-1].start for one in conflict if len(one.margin.seasons) > 1]:
        start = model.calendar.window_of(max(newest) - 1)[1]
        if holds_for(replace(inquiry.scope, start=start)):
            fact = "One holds on the newest windows alone, if the earlier ones will not come again"
            return [words.ask_again(fact, "--from", written_time(model, start))]
    return []
