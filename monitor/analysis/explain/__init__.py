"""What changed, when, and how much of the drop is it?

`investigation` finds an `Explanation`; `wording`, `advice` and `figures` present it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from monitor.analysis.asking import with_class_named
from monitor.analysis.caveats import warn_of_selected_labels
from monitor.analysis.explain import figures
from monitor.analysis.explain.advice import advice
from monitor.analysis.explain.causes import Event
from monitor.analysis.explain.explanation import Explanation
from monitor.analysis.explain.falls import finest_calendar
from monitor.analysis.explain.investigation import explain
from monitor.analysis.explain.mistakes import confused_classes, wrong_rows
from monitor.analysis.explain.privacy import without_private_values
from monitor.analysis.explain.rates import Observed
from monitor.analysis.explain.standing import WeakSpot, period_of, weak_spots_of
from monitor.analysis.explain.unsearched import unsearched_columns
from monitor.analysis.explain.wording import verdict, when
from monitor.analysis.finding import Finding
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sampling import warn_of_sampling
from monitor.analysis.shadow_caveats import warn_of_unanswered_rows
from monitor.refresh.verdicts import describe
from monitor.windows import EARLIEST, LATEST
from monitor.wording import listing, plural, stretch_of_time

TITLE = "What changed"


def analyse(
    inquiry: Inquiry, columns: Sequence[str] = (), incident_name: str | None = None, *, lists_rows: bool = True
) -> Finding:
    """Searches the model's segments, its inputs and `columns`; without the last two, those that describe a case.

    `lists_rows` adds the table of wrong rows, whose ids take one more look at the source.
    """
    found = explain(inquiry, columns, incident_name)
    labeled, focus = period_of(found, found.ground.labeled), _focus(found)
    spots, confused = weak_spots_of(found, focus), confused_classes(labeled, focus)
    worded = _in_words(inquiry, found, spots)
    finding = replace(
        worded,
        notes=(*worded.notes, *_not_searched(found)),
        tables=(
            figures.causes_table(found),
            figures.inputs_table(found),
            figures.spots_table(found, spots, many_classes=focus is None),
            *([confused] if found.model.positive_index is None else []),
            *([wrong_rows(labeled, focus, inquiry.result.as_of)] if lists_rows else []),
        ),
        main_table="segments",
        data={
            **_extent(found),
            **figures.figures(found, spots),
            "confused": [dict(zip(confused.columns, row, strict=True)) for row in confused.rows],
        },
    )
    return _with_its_sampling(finding, found)


def analyse_for_http(inquiry: Inquiry, incident_name: str) -> Finding:
    """The same answer with no row, no weak spot, and no value that may be private."""
    found = without_private_values(explain(inquiry, incident_name=incident_name))
    return _with_its_sampling(replace(_in_words(inquiry, found, ()), data=figures.changes(found)), found)


def _with_its_sampling(finding: Finding, found: Explanation) -> Finding:
    is_sampled = found.ground.rows.cases.share < 1
    return warn_of_sampling(finding, period_of(found, found.ground.settled)) if is_sampled else finding


def _focus(found: Explanation) -> int | None:
    """The class that it is about, unless it is about all."""
    is_asked = found.ground.rows.scope.class_name is not None
    return found.class_index if is_asked or found.model.positive_index is not None or found.fall is not None else None


def _in_words(inquiry: Inquiry, found: Explanation, spots: Sequence[WeakSpot]) -> Finding:
    model, scope, focus = found.model, found.ground.rows.scope, _focus(found)
    about = [f"class {model.classes[focus]}"] if focus is not None else []
    about += [f"version {scope.version}"] if scope.version is not None else []
    finding = Finding(
        kind="explain",
        model=model.name,
        class_name=None if focus is None else model.classes[focus],
        title=", for ".join(filter(None, (TITLE, " in ".join(about)))),
        status=found.status,
        verdict=verdict(found),
        advice=advice(found, spots),
        notes=tuple(_notes(inquiry, found)),
        explains_unscored_rows=found.unscored_outage is not None,
    )
    # A broken input, a version or dead scores show without labels, and stay the first thing said.
    if not (found.has_event and finding.status == "act"):
        finding = warn_of_unanswered_rows(finding, model, found.ground.rows.cases, scope)
    if not found.has_event:
        finding = warn_of_selected_labels(finding, found.ground.rows.cases, scope)
    return with_class_named(finding, model, inquiry.scope)


def blames_an_event(finding: Finding) -> bool:
    """Whether dead scores, a broken input, a version or a threshold that was not meant account for most of the drop."""
    kinds = {event.kind for event in get_args(Event)}
    faults = [cause for cause in finding.data.get("causes", ()) if not cause.get("is_meant")]
    return bool(sum(cause["share"] or 0 for cause in faults if cause["kind"] in kinds) > 0.5)


def _extent(found: Explanation) -> dict[str, object]:
    """Of the period's settled rows or, while it has none, of all its rows."""
    settled, rows = period_of(found, found.ground.settled), found.ground.rows
    period = settled or rows.between(rows.scope.start or EARLIEST, LATEST) or replace(rows, offline=True)
    return period.extent() | {"rows": len(settled)}


def _notes(inquiry: Inquiry, found: Explanation) -> Iterator[str]:
    model, columns = found.model, found.columns
    if found.alarm:
        incident = found.alarm.incident
        yield f"Starts from the incident on the {describe(incident, found.alarm.version)}."
    elif not found.causes and inquiry.scope.start is None:
        ended = [one for one in inquiry.result_at_end.versions[0].incidents if one.pages and one.cleared]
        if last := max(ended, key=lambda one: one.raised, default=None):
            start = model.calendar.label(last.since).replace(" ", "T")
            yield f"The last page is over. It began on {when(model, last.since)}: --from {start} explains it."
        elif outage := found.last_outage:
            start = finest_calendar(model).label(outage.since).replace(" ", "T")
            yield f"The scores were dead for a time from {when(model, outage.since)}: --from {start} explains it."
    if (compared := found.compared) and len(compared.contrast.before):
        before, after = compared.contrast.before, compared.contrast.after
        unit = "case" if compared.rate.metric == "recall" else "row"
        weighted = "" if after.sample.cases.rows.weight is None else " Figures are weighted."
        yield f"Compares {plural(len(after), unit)} {_dates(after)} with {len(before):,} {_dates(before)}.{weighted}"
    if found.part.blind:
        yield "Days whose labels hide misses, such as those with labels for flagged rows alone, say nothing of recall."
    if found.is_provisional:
        yield "Labels are still arriving. Hits are often labelled first, so the drop may be larger."
    if columns.searched:
        yield f"Searched {listing(columns.searched, 12)}."
    if columns.left_out:
        yield f"Left out as ids, times, free text or copies of the output: {listing(columns.left_out, 12)}."


def _not_searched(found: Explanation) -> Iterator[str]:
    if names := unsearched_columns(found.model, found.columns):
        yield f"Did not search {listing(names, 12)}. If the cause may lie in one of them, name it with --columns."


def _dates(side: Observed) -> str:
    if side.sample.offline:
        return "of the test set"
    calendar = finest_calendar(side.sample.model)
    return stretch_of_time(
        calendar, calendar.window_of(int(side.time[0]))[0], calendar.window_of(int(side.time[-1]))[1]
    )
