"""The interval on recall that a draw is expected to buy, by the rule that `evaluate` will use."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.reviews.candidates import Candidates
from monitor.analysis.reviews.drawing import Draw
from monitor.analysis.reviews.odds import ClassOdds
from monitor.stats.counts import weight_of_a_miss
from monitor.stats.intervals import proportion_interval
from monitor.tables import Floats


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
    time = candidates.time
    is_known = candidates.is_labelled & (time >= time[drawn.pool[0]]) & (time <= time[drawn.pool[-1]])
    is_known[drawn.pool] = False
    # What each row is expected to add, and what it weighs if it gets a label.
    size, label_weight = candidates.own_weight * candidates.label_weight * is_known, candidates.label_weight.copy()
    size[drawn.pool], label_weight[drawn.pool] = candidates.own_weight[drawn.pool], 1 / drawn.chance
    weight = candidates.own_weight * label_weight
    cases = size * np.where(is_known, odds.is_case, odds.probability)

    def sums(part: Floats) -> tuple[Floats, Floats]:
        return np.array([part.sum()]), np.array([part @ weight])

    (caught, caught_squares), (missed, missed_squares) = sums(cases * odds.is_flagged), sums(cases * ~odds.is_flagged)
    passed, passed_squares = sums((size - cases) * ~odds.is_flagged)
    of_a_miss = weight_of_a_miss(missed, missed_squares, passed_squares / np.maximum(passed, 1e-300))
    total = np.maximum(caught + missed, 1e-300)
    effective = total / np.fmax(of_a_miss, np.maximum(caught_squares + missed_squares, 1e-300) / total)
    lower, upper = proportion_interval(caught / total, effective)
    return Promise(
        odds.name, (caught / total).item(), lower.item(), upper.item(), effective.item(), odds.miss_factor is None
    )
