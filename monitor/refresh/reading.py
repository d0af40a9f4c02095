"""One read of a model's sources: of everything, or of what may have changed since the read before."""

from dataclasses import dataclass

import numpy as np

from monitor.engine.examples import examples
from monitor.engine.interface import Engine, Rejections, WindowPlan
from monitor.engine.opening import Portion, Rewritten, open_engine
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.refresh import finality
from monitor.refresh.baseline import partial_windows
from monitor.refresh.listing import Knowledge, Listing
from monitor.tables import Ints, Windows
from monitor.windows import NO_TIME

_RETRIES = 4


@dataclass(frozen=True, eq=False)
class Reading:
    since: int  # NO_TIME: everything was read
    summaries: Windows  # of the windows from `since` on
    pieces: Windows  # the parts of those windows at the ends of the baseline's range
    knowledge: Knowledge
    rows_read: int
    examples: dict[str, str]  # by reason of rejection


def read(listing: Listing, since: int) -> Reading:
    """Reads the windows from `since` on, or from further back if what it finds calls for that."""
    model = listing.model
    since = since if listing.can_be_read_in_part() else NO_TIME
    retries = _RETRIES
    while True:
        portions = listing.portions(since)
        try:
            with open_engine(model, listing.now, *portions) as engine:
                found = _read(engine, listing, portions, since)
        except Rewritten:
            if not retries:
                raise
            listing, retries = Listing.take(model, listing.now, listing.known), retries - 1
            continue
        if isinstance(found, Reading):
            return found
        since = found


def _read(engine: Engine, listing: Listing, portions: tuple[Portion, Portion], since: int) -> Reading | int:
    model, query = listing.model, engine.query
    known = Knowledge() if since == NO_TIME else listing.known
    of_predictions = listing.predictions.serials_of(portions[0].files, not model.predictions.query)
    of_outcomes = listing.outcomes.serials_of(portions[1].files, not (model.outcomes and model.outcomes.query))
    prediction_files = listing.predictions.after_reading(query.predictions, of_predictions)
    outcome_files = listing.outcomes.after_reading(query.outcomes, of_outcomes) if query.outcomes else listing.outcomes

    opened = TimeIndex.take_of(engine, query.predictions.sql, of_predictions, bucket_of(model))
    predictions = prediction_files.updated(known.predictions, opened, of_predictions)
    files, serials = (
        (outcome_files, of_outcomes) if listing.labels_lie_with_outcomes else (prediction_files, of_predictions)
    )
    labels = files.updated(known.labels, _label_census(engine, opened, serials), serials)
    edge = _final_before(engine, listing, predictions, labels)

    if since != NO_TIME:
        arrived = opened.of_files(listing.due_predictions()).seen()
        earliest = min(edge if edge < known.final_before else since, int(arrived.first.min(initial=since)))
        if earliest < since:
            return NO_TIME if earliest == NO_TIME else model.calendar.window_of(earliest)[0]
        if _are_for_older_predictions(engine, listing, of_outcomes):
            return NO_TIME

    counts = engine.survey_ids()
    outcomes = labels.count() if listing.labels_lie_with_outcomes else counts[0]
    unmatched = counts[1] if since == NO_TIME else known.unmatched
    summaries, rejections = engine.summarise(predictions.plan(model, since, edge))
    knowledge = Knowledge(
        now=listing.now,
        prediction_files=prediction_files,
        outcome_files=outcome_files,
        predictions=predictions,
        labels=labels,
        rejections=Rejections.concat([known.rejections.before(since), rejections]),
        outcomes=outcomes,
        unmatched=unmatched,
        final_before=edge,
    )
    return Reading(
        since,
        finality.mark_final(model, summaries, edge),
        read_pieces(engine, since, edge),
        knowledge,
        int(opened.rows.sum()) + counts[0],
        examples(engine, rejections, [file.name for file in portions[0].files], bool(opened.untimed.any())),
    )


def _label_census(engine: Engine, predictions: TimeIndex, serials: Ints) -> TimeIndex:
    query = engine.query
    if query.outcomes is None and not query.model.has_label_times:
        labelled = engine.fetch(f"SELECT count(*) AS n FROM ({query.label_events()}) AS labels")["n"][0]
        if labelled == predictions.rows.sum():  # counting reads no times, so it is far quicker
            return predictions
    return TimeIndex.take_of(engine, query.label_events(), serials, bucket_of(query.model))


def read_pieces(engine: Engine, since: int, edge: int) -> Windows:
    model = engine.query.model
    ranges = [span for span in partial_windows(model) if span[0] >= since and span[1] <= edge]
    plans = [WindowPlan(np.array([start]), np.array([end]), np.zeros(1, np.int64), edge) for start, end in ranges]
    pieces = [Windows.blank(0, len(model.classes)), *(engine.summarise(plan)[0] for plan in plans)]
    return finality.mark_final(model, Windows.concat(pieces), edge)


def _final_before(engine: Engine, listing: Listing, predictions: TimeIndex, labels: TimeIndex) -> int:
    """Half-written files hold finality back: to where their rows end or, if that is unknown, to where it stood."""
    model, query, now = listing.model, engine.query, listing.now
    edges = [finality.final_before(model, now, labels.newest())]
    for source in (query.predictions, query.outcomes):
        if source is None or not source.unsettled:
            continue
        arriving = finality.still_arriving(engine, source)
        if arriving is not None and source is query.outcomes:
            edges.append(finality.final_before(model, now, arriving))
        elif arriving is not None or listing.known.now == NO_TIME:
            edges.append(model.calendar.window_of(arriving or predictions.newest() or now)[0])
        else:
            edges.append(listing.known.final_before)
    return min(edges)


def _are_for_older_predictions(engine: Engine, listing: Listing, serials: Ints) -> bool:
    """Whether most of the new outcomes match no recent prediction, as a file of corrections or of foreign ids would."""
    known, due = listing.known, np.flatnonzero(np.isin(serials, list(listing.due_outcomes())))
    if not len(due) or 2 * known.unmatched > known.outcomes:
        return False
    found = engine.fetch(engine.query.unmatched(f"file IN ({', '.join(map(str, due))})"))
    return bool(2 * found["unmatched"][0] > found["outcomes"][0])
