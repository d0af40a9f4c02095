"""Falls that breach no floor, but are too large and too long for a period to be called stable."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.config import Model
from monitor.report.audit.data import AuditData
from monitor.report.audit.failures import FIND_THE_CAUSE, Failure, in_that_time, largest_run
from monitor.report.audit.figures import Figure, cases_of, floor_of, in_plain, values_of, whose, yardsticks
from monitor.report.audit.previous import differences_between
from monitor.report.segments import Ranking
from monitor.results import Subject
from monitor.stats.pooling import pool
from monitor.tables import Windows
from monitor.windows import WEEK
from monitor.wording import stretch_of_time

_RECALL_LOST = 0.15
_PRECISION_LEFT = 0.5  # of the baseline's
_MORE_FALSE_ALARMS = 2  # times the baseline's rate; precision also falls when cases merely become rarer
_SEGMENT_LEFT, _SEGMENT_CASES_LOST = 2 / 3, 20


def declines_of(evidence: AuditData, classes: Sequence[int], failures: Sequence[Failure]) -> Iterator[Failure]:
    """From the baseline, in the classes that have no other failure. Recall without a floor has a test of its own."""
    model, whole = evidence.result.config, evidence.result.versions[0]
    failed = {failure.subject.class_name for failure in failures}
    if whole.baseline is None or not len(evidence.final) or None in failed:
        return
    for index in (index for index in classes if model.classes[index] not in failed):
        recall, precision = (
            Subject(kind="drift", class_name=model.classes[index], metric=one) for one in ("recall", "precision")
        )
        for subject in [recall] * bool(floor_of(model, recall)) + [precision]:
            stretch = _declining(model, whole.baseline.total, evidence.final, subject.metric, index)
            if stretch is not None and (figure := Figure.of(model, subject, stretch)):
                when = stretch_of_time(model.calendar, int(stretch.start[0]), int(stretch.end[-1]))
                story = f"{in_that_time(figure, None)} {yardsticks(model, whole, subject)} No alert paged for it."
                yield Failure(subject, f"{whose(subject)} was far under its baseline {when}", story, (FIND_THE_CAUSE,))
                break


def _declining(model: Model, baseline: Windows, final: Windows, metric: str, index: int) -> Windows | None:
    usual = float(values_of(baseline, metric, index)[0])
    limit = usual - _RECALL_LOST if metric == "recall" else usual * _PRECISION_LEFT
    shortfall = ((usual + limit) / 2 - values_of(final, metric, index)) * cases_of(final, metric)[:, index]
    stretch = final.take(largest_run(np.nan_to_num(shortfall))[1])
    if not len(stretch) or stretch.end[-1] - stretch.start[0] < min(WEEK, final.end[-1] - final.start[0]):
        return None
    both = Windows.concat([baseline, pool(stretch)])
    [found] = (one for one in differences_between(model, both, [index]) if one.metric == metric)
    before, now = 1 - values_of(both, "specificity", index)
    is_of_the_model = metric == "recall" or now >= _MORE_FALSE_ALARMS * before
    return stretch if found.change == "worse" and (found.now or 0) <= limit and is_of_the_model else None


def segment_declines(
    model: Model, class_name: str, ranking: Ranking | None, failures: Sequence[Failure]
) -> Iterator[Failure]:
    """Among many segments some look low by chance, so only the deepest fall counts, and only if it is deep."""
    if ranking is None or ranking.all_fell or any(one.subject.class_name in (None, class_name) for one in failures):
        return
    for fall in ranking.fallen[:1]:
        if fall.lost >= _SEGMENT_CASES_LOST and fall.rate <= _SEGMENT_LEFT * fall.usual:
            subject = Subject(kind="drift", class_name=class_name, metric="recall", segment=(fall.column, fall.value))
            story = (
                f"There it caught {in_plain('recall', fall.rate)} cases ({fall.caught:,.0f} of {fall.trials:,.0f}), "
                f"where it usually catches {in_plain('recall', fall.usual)}. No alert paged for it."
            )
            yield Failure(
                subject,
                f"{whose(subject)} fell {stretch_of_time(model.calendar, *fall.span)}",
                story,
                (FIND_THE_CAUSE,),
            )
