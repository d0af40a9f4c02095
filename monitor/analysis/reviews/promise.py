"""The interval on recall that a draw is expected to buy, by the rule that `evaluate` will use."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.reviews.candidates import Candidates
from monitor.analysis.reviews.drawing import Draw
from monitor.analysis.reviews.odds import ClassOdds
from monitor.analysis.threads import in_pieces
from monitor.stats.counts import weight_of_a_miss
from monitor.stats.intervals import proportion_interval
from monitor.tables import Bools, Floats, Ints


@dataclass(frozen=True)
class Promise:
    class_name: str
    recall: float
    lower: float
    upper: float
    effective_cases: float
    is_a_guess: bool  # no label shows how many cases lie among unflagged rows


def promise_of(candidates: Candidates, drawn: Draw, odds: ClassOdds) -> Promise:
    """For the time from the pool's first row to its last."""
    time, pool = candidates.time, drawn.pool
    is_known = candidates.is_labelled & (time >= time[pool[0]]) & (time <= time[pool[-1]])
    is_known[pool] = False
    known, own = np.flatnonzero(is_known), candidates.own_weight

    def sums(rows: Ints, size: Floats, weight: Floats, is_case: Floats | Bools) -> Floats:
        """`size` is what each row is expected to add, and `weight` what it weighs if it gets a label."""
        cases, is_flagged = size * is_case, odds.is_flagged[rows]
        parts = np.stack((cases * is_flagged, cases * ~is_flagged, (size - cases) * ~is_flagged))
        return np.column_stack((parts.sum(axis=1), parts @ weight))

    def of_known(some: slice) -> Floats:
        rows = known[some]
        size = own[rows] * candidates.label_weight[rows]
        # The rows that are not held have their own labels, so an ordinary label does not stand for them.
        return sums(
            rows, size, size * np.where(candidates.is_review[rows], 1, candidates.labelled_share), odds.is_case[rows]
        )

    def of_pool(some: slice) -> Floats:
        rows = pool[some]
        return sums(rows, own[rows], own[rows] / drawn.chance[some], odds.probability(rows))

    every = np.sum([*in_pieces(of_known, len(known)), *in_pieces(of_pool, len(pool))], axis=0)[..., None]
    (caught, caught_squares), (missed, missed_squares), (passed, passed_squares) = every
    of_a_miss = weight_of_a_miss(missed, missed_squares, passed_squares / np.maximum(passed, 1e-300))
    total = np.maximum(caught + missed, 1e-300)
    effective = total / np.fmax(of_a_miss, np.maximum(caught_squares + missed_squares, 1e-300) / total)
    lower, upper = proportion_interval(caught / total, effective)
    return Promise(
        odds.name, (caught / total).item(), lower.item(), upper.item(), effective.item(), odds.miss_factor is None
    )
