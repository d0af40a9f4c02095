"""Dates a fall by rows that show it more sharply than its rate does: the scores, or the rows of its cause."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.analysis.explain.causes import Cause, ChangedMix, FallenSegment
from monitor.analysis.explain.falls import FAIRLY_SURE, SURE, Fall, onset_of
from monitor.analysis.explain.rates import Contrast, Observed, Rate, model_output
from monitor.analysis.sample import Sample
from monitor.windows import EARLIEST, LATEST, WEEK, Span

_NEAR = 2 * WEEK
_PLAIN_STEP = 0.1  # in the share of scores that are over their median


def dated_by_the_scores(fall: Fall, rows: Sample) -> Fall:
    """If the scores of all rows stepped at about its start. They are many more than the cases."""
    if not (fall.is_dated and rows.cases.rows.ranks_every_class):
        return fall
    near = rows.between(fall.since - _NEAR, min(fall.since + _NEAR, fall.span.end))
    every = Rate("flag_rate", fall.rate.class_index).observe(near).thinned()
    if not len(every):
        return fall
    high = _over_the_median(every, fall.rate.class_index)
    since = onset_of(high)
    step = Contrast(high.between(EARLIEST, since), high.between(since))
    if abs(step.drop) >= _PLAIN_STEP and abs(step.sureness) >= SURE and fall.may_have_begun(since):
        return _moved(fall, Span(since, fall.span.end))
    return fall


def scores_stepped(around: Contrast, class_index: int) -> bool:
    high = _over_the_median(around.before.followed_by(around.after), class_index)
    cut = len(around.before)
    return abs(Contrast(high.take(slice(cut)), high.take(slice(cut, None))).drop) >= _PLAIN_STEP


def _over_the_median(rows: Observed, class_index: int) -> Observed:
    output = model_output(rows.sample, class_index)
    return replace(rows, success=output > np.median(output))


def dated_by_its_causes(fall: Fall, causes: Sequence[Cause]) -> Fall:
    """From the first to the last, if segments and changes of mix are all that accounts for it."""
    spans = [cause.span for cause in causes if cause.share]
    if not spans or not all(isinstance(cause, FallenSegment | ChangedMix) for cause in causes if cause.share):
        return fall
    return _moved(fall, Span(min(span.start for span in spans), max(span.end for span in spans)))


def aftermath(fall: Fall) -> Observed:
    """The first rows after its end."""
    if fall.until is None:
        return fall.history.take(slice(0))
    return fall.history.between(fall.until, fall.until + _NEAR).thinned()


def own_fall(fall: Fall, own: Contrast, later: Observed) -> Fall:
    """That of a cause's own rows, which date it better than all rows do if they run on without a gap."""
    undated = replace(fall, contrast=own)
    if not fall.is_dated or fall.asked_from > fall.since:
        return undated
    rows = own.before.followed_by(own.after)
    since, end, rows = onset_of(rows), fall.span.end, rows.followed_by(later)
    if end < LATEST:
        back = onset_of(rows.between(since))
        if -Contrast(rows.between(since, back), rows.between(back)).sureness >= FAIRLY_SURE:
            end = back
    return _moved(replace(undated, history=rows), Span(since, end))


def _moved(fall: Fall, span: Span) -> Fall:
    """Unless no fall would be left."""
    if span == fall.span:
        return fall
    moved = fall.over(span)
    return moved if moved.contrast.sureness > 0 else fall
