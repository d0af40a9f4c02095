"""Stretches of a period whose labels could hide errors. The rest of a long period must not cover for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from monitor.analysis.caveats import selection_in
from monitor.checks.batch import Batch
from monitor.checks.left_out import left_out
from monitor.checks.standing import FEWEST_CASES
from monitor.refresh.unlabeled_segments import UnlabeledSegments
from monitor.report.audit.data import AuditData
from monitor.report.audit.figures import RECALL_LOST, largest_run
from monitor.stats.sampling import sampling_of
from monitor.windows import WEEK, Span
from monitor.wording import listing, percent, plural

_MATERIAL = 0.1  # of the cases that were seen


@dataclass(frozen=True)
class BlindSpot:
    spans: list[Span]  # oldest first
    what: str  # for the headline, without its dates
    story: str
    advice: str


def blind_spots(evidence: AuditData, classes: list[str]) -> Iterator[BlindSpot]:
    final, whole = evidence.final, evidence.history.versions[0]
    if not len(final):
        return
    weeks = _weeks(evidence)
    if selected := {week: how for week in weeks if (how := selection_in(final.starting_between(*week)))}:
        yield BlindSpot(
            list(selected),
            "only some kinds of rows were labelled in the weeks",
            "Labels that were picked in this way flatter or hide the model's errors.",
            f"Mend the labels of that time: {next(iter(selected.values()))}.",
        )
    floored = {check.segment for check in evidence.result.versions[0].checks if check.segment}
    search = UnlabeledSegments(evidence.result.config, whole, however_small=floored)
    if unlabeled := {week: names for week in weeks if (names := search.during(week))}:
        where = listing(dict.fromkeys(name for names in unlabeled.values() for name in names))
        yield BlindSpot(
            list(unlabeled),
            f"unflagged rows where {where} had next to no labels in the weeks",
            "Misses lie among those rows, so a failure there would not show.",
            f"Find out why labels are missing where {where}, and audit again when they are in.",
        )
    yield from _among_rejected_rows(evidence, classes)


def _weeks(evidence: AuditData) -> list[Span]:
    """Those with final windows. The last takes the days that are left over."""
    final = evidence.final
    first = int(final.start[0])
    starts = first + WEEK * np.unique((final.start - first) // WEEK)
    if len(starts) > 1 and final.end[-1] - starts[-1] < WEEK / 2:
        starts = starts[:-1]
    edges = [*final.start[final.start.searchsorted(starts)].tolist(), int(final.end[-1])]
    return [Span(*pair) for pair in pairwise(edges)]


def _among_rejected_rows(evidence: AuditData, classes: list[str]) -> Iterator[BlindSpot]:
    """For each class, the stretch in which recall would be lowest if all of them were misses."""
    model, final = evidence.result.config, evidence.final
    if not (final.rejected_cases.any() or final.rejected_labels.any()):
        return
    batch = Batch(final, sampling=sampling_of(final))
    hidden = left_out(batch, "recall")
    for name in classes:
        index, floor = model.classes.index(name), model.floors.get(name, {}).get("recall")
        caught, seen = batch.outcomes.true_positive[:, index], batch.outcomes.positives[:, index]
        unseen = hidden.rejected_cases[:, index] + hidden.rejected_labels[:, index]
        if not seen.any():
            continue
        limit = floor.limit if floor else caught.sum() / seen.sum() - RECALL_LOST
        _, run = largest_run(limit * (seen + unseen) - caught)
        rows = int(
            (final.rejected_cases[:, index] + final.confusion.others(final.rejected_labels)[:, index])[run].sum()
        )
        if rows >= FEWEST_CASES and unseen[run].sum() >= _MATERIAL * seen[run].sum():
            at_worst = caught[run].sum() / (seen + unseen)[run].sum()
            yield BlindSpot(
                [Span(int(final.start[run][0]), int(final.end[run][-1]))],
                f"rejected rows may hide misses of class {name}",
                f"{plural(rows, 'row')} of that time could not be used. If they were all missed cases, recall was "
                f"{percent(at_worst)}.",
                "Have those rows mended, then audit again. `recallwatch check` says why they were rejected.",
            )
