"""Evidence on recall, precision, specificity and F1: successes out of trials."""

from math import log, nan

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import Batch, Part
from monitor.checks.replay import Evidence, Reading
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, may_raise, too_few
from monitor.stats.counts import as_share, effective_size, from_share
from monitor.tables import Bools, Floats, Ints

ROUNDING = 1e-12  # a value this close to its limit is on it
_RECOVERY = 7  # the log likelihood ratio of "at the floor" to "as bad as in the incident" that clears

# After the settled cases: successes, failures and squared weights, then one more column each.
_HOPEFUL = slice(1, 4)
_DOUBTED = slice(1, 5)  # and the weight counted in the model's favour
_SETTLED = slice(5, 9)  # and the number of windows


def _terms(batch: Batch, metric: str) -> Floats:
    """(N, K, 9) totals terms. Unless a window is settled, each unlabelled row that could be a success is one.

    That bounds the metric whatever arrives later, and so also whatever `unlabeled_as` makes of the rest.
    """
    weights, squares = batch.outcomes, batch.squares
    successes, failures = weights.trials(metric)
    spread = np.add(*squares.trials(metric))
    settled = batch.windows.final[:, None] if metric == "precision" else batch.representative
    side = "pending_unflagged" if metric == "specificity" else "pending_flagged"
    pending, pending_spread = getattr(weights, side) * ~settled, getattr(squares, side) * ~settled
    hopeful = [successes + pending, failures, spread + pending_spread, pending]
    if batch.outcome_weights:  # a row of unknown weight could outweigh any failures
        hopeful = [term * (pending == 0) for term in hopeful]
    cases = effective_size(successes + failures, spread)
    certain = [term * settled for term in (cases, successes, failures, spread, cases > 0)]
    return np.stack([certain[0], *hopeful, *certain[1:]], axis=-1)


def _effective(successes: float, failures: float, squares: float) -> tuple[float, float]:
    """Successes and trials at Kish's effective sample size."""
    scale = (successes + failures) / squares if squares > 0 else 0.0
    return successes * scale, (successes + failures) * scale


class ProportionEvidence(Evidence):
    """Only windows with trials are entries, so a rare class reaches as far back as it needs to."""

    def __init__(self, class_index: int, limit: float, metric: str) -> None:
        super().__init__(class_index, limit, _SETTLED.stop)
        self.metric = metric
        self.share = as_share(metric, limit)

    def extend(self, part: Part) -> None:
        terms = part.batch.shared(_terms, self.metric)[part.positions, self.class_index]
        tried = terms[:, 1] + terms[:, 2] > 0
        self.totals.extend(part.start[tried], part.end[tried], terms[tried])

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        successes, failures, squares = self.totals.over(first, stop, _HOPEFUL).T
        scale = (successes + failures) / np.maximum(squares, 1e-300)
        return may_raise(successes * scale, (successes + failures) * scale, self.share)

    def raises(self, first: int, stop: int) -> bool:
        return too_few(*_effective(*self.totals.over(first, stop, _HOPEFUL).tolist()), self.share, RAISE_LEVEL)

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        if not self._is_settled(stop - 1):
            return False
        for first in firsts:
            if stop - first < quiet:
                continue
            *sums, windows = self.totals.over(first, stop, _SETTLED).tolist()
            successes, size = _effective(*sums)
            if windows < quiet or successes <= size * self.share:
                continue
            before, tried = _effective(*self.totals.over(incident_first, first, _HOPEFUL).tolist())
            bad, failures = min(self.share, (before + 0.5) / (tried + 1)), size - successes
            gain = successes * log(successes / (size * bad))
            gain += failures * log(failures / (size * (1 - bad))) if failures > 0 else 0
            if gain >= _RECOVERY and too_few(failures, size, 1 - self.share, CLEAR_LEVEL):
                return True
        return False

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        successes, failures, squares, extra = self.totals.over(first, stop, _SETTLED if settled else _DOUBTED).tolist()
        share = successes / (successes + failures) if successes + failures > 0 else nan
        value = from_share(self.metric, share)
        words = sentences.proportion(
            self.metric, value, successes, failures, squares, at_best=not settled and extra > 0
        )
        return Reading(value, value < self.limit - ROUNDING, words)

    def _is_settled(self, position: int) -> bool:
        return bool(self.totals.over(position, position + 1, _SETTLED)[-1])


class PlainProportion(ProportionEvidence):
    """Each window against the limit. A provisional one raises only if no label to come could save it."""

    longest = 1

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        successes, failures, _ = self.totals.over(first, stop, _HOPEFUL).T
        return successes < self.share * (successes + failures)  # type: ignore[no-any-return]

    def raises(self, first: int, stop: int) -> bool:
        return self.read(first, stop).failing

    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        return self._is_settled(stop - 1)
