"""Evidence on recall, precision, specificity and F1: successes out of trials."""

from math import log, nan
from typing import Any, NamedTuple

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import Batch, Part
from monitor.checks.entries import Entries
from monitor.checks.evidence import ROUNDING, Evidence, Reading, Target
from monitor.checks.left_out import left_out
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, may_raise, too_few
from monitor.stats.counts import as_share, effective_size, from_share
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats

_RECOVERY = 7  # to clear, the log likelihood ratio of the rate seen to the incident's rate must reach this
# Fractions of the baseline's miss rate. Under them, misses may be going unreported, so any shortfall of cases counts as
# misses: under _VANISHED when saying `ok`, and under _THIN when clearing an incident.
_VANISHED, _THIN = 1 / 3, 2 / 3
_UNREPORTED_LEVEL = 1e-3


class _Terms(NamedTuple):
    """Sums of weights, as numbers or arrays.

    In a window that is not settled, each unlabelled row that could be a success counts as one. This gives an upper
    bound on the metric, whatever labels arrive and whatever `unlabeled_as` assumes.
    """

    successes: Any
    failures: Any
    squares: Any
    hoped_for: Any  # unlabelled rows that were counted as successes
    settled_successes: Any
    settled_failures: Any
    settled_squares: Any
    settled_windows: Any
    rejected: Any  # with `unreviewed`, the failures that may hide among rows that were left out
    unreviewed: Any
    vouching_windows: Any  # settled ones in which a failure would have been seen
    settled_rows: Any  # labelled or not

    def at_best(self, inflation: Any) -> tuple[Any, Any]:
        """Successes and trials at their effective size. Failures are discounted if they were labelled more often."""
        trials = self.successes + self.failures
        size = _size(trials, self.squares * inflation)
        spared = (self.unreviewed - abs(self.unreviewed)) / 2
        return size * self.successes / (trials + spared + 1e-300), size

    def at_worst(self, inflation: float, unreported: float) -> tuple[float, float]:
        """Successes and trials of the settled windows only, counting every hidden failure."""
        trials = self.settled_successes + self.settled_failures
        size = _size(trials, self.settled_squares * inflation)
        return size * self.settled_successes / (
            trials + self.rejected + max(self.unreviewed, 0) + unreported + 1e-300
        ), size


def _size(weight: Any, squares: Any) -> Any:
    """`effective_size`, but quick on plain numbers too."""
    return weight * weight * (squares > 0) / (squares + 1e-300)


def _terms(batch: Batch, metric: str) -> Floats:
    """(N, K, _Terms)"""
    weights, squares, hidden = batch.outcomes, batch.squares, batch.shared(left_out, metric)
    successes, failures = weights.trials(metric)
    spread = np.add(*squares.trials(metric))
    settled = batch.windows.final[:, None] if metric == "precision" else batch.representative
    shows_failures = batch.shows_misses | (metric in ("precision", "specificity"))
    if metric == "accuracy":
        settled, shows_failures = (np.asarray(each.all(axis=1, keepdims=True)) for each in (settled, shows_failures))
    (may_succeed, _), (their_squares, _) = weights.pending(metric), squares.pending(metric)
    pending, pending_spread = may_succeed * ~settled, their_squares * ~settled
    is_bounded = (pending == 0) | (not batch.outcome_weights)  # a row of unknown weight could outweigh any failures
    has_trials = settled & (successes + failures > 0)
    terms = _Terms(
        successes=(successes + pending) * is_bounded,
        failures=failures * is_bounded,
        squares=(np.add(*batch.seen_squares.trials(metric)) + pending_spread) * is_bounded,
        hoped_for=pending * is_bounded,
        settled_successes=successes * settled,
        settled_failures=failures * settled,
        settled_squares=spread * settled,
        settled_windows=has_trials,
        rejected=(hidden.rejected_cases + hidden.rejected_labels) * is_bounded,
        unreviewed=hidden.unreviewed,
        vouching_windows=has_trials & shows_failures,
        settled_rows=batch.windows.confusion.total(batch.windows.predicted) * has_trials,
    )
    return np.stack(terms, axis=-1)


class ProportionEvidence(Evidence):
    """Only windows with trials are entries, so a rare class reaches as far back as it needs to."""

    share: float

    def __init__(self, target: Target) -> None:
        super().__init__(target, len(_Terms._fields))
        self.share = as_share(target.metric, target.limit)

    def measure(self, part: Part) -> tuple[Entries, Floats]:
        batch, metric, index = part.batch, self.target.metric, self.target.class_index
        every = _Terms(*batch.shared(_terms, metric)[part.positions, index].T)
        positions = part.positions[every.successes + every.failures + every.rejected > 0]
        at = positions, index
        terms, hidden = _Terms(*batch.shared(_terms, metric)[at].T), batch.shared(left_out, metric)
        trials = terms.successes + terms.failures
        scale = np.where(
            trials > 0, ratio(trials, terms.squares), ratio(np.ones(len(trials)), batch.row_weight[positions])
        )
        entries = Entries(
            start=batch.windows.start[positions],
            end=batch.windows.end[positions],
            successes=terms.successes * scale,
            size=trials * scale,
            settled=terms.settled_windows > 0,
            by_hour=batch.shared(Batch.by_hour, metric)[at],
            cases=effective_size(terms.settled_successes + terms.settled_failures, terms.settled_squares),
            final=batch.windows.final[positions],
            rejected_cases=hidden.rejected_cases[at] * scale,
            rejected_labels=hidden.rejected_labels[at] * scale,
            unreviewed=hidden.unreviewed[at] * scale,
        )
        return entries, np.column_stack(terms)

    def screen(self, sums: Floats, inflation: Floats) -> Bools:
        return may_raise(*_Terms(*sums.T).at_best(inflation), self.share)

    def raises(self, first: int, stop: int) -> bool:
        terms = self._over(first, stop)
        if not too_few(*terms.at_best(1), self.share, RAISE_LEVEL):  # most stop here, before the costlier allowance
            return False
        return too_few(*terms.at_best(float(self.allowance.of(first, stop))), self.share, RAISE_LEVEL)

    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        terms = self._over(first, stop)
        if terms.settled_windows < quiet or not self._over(stop - 1, stop).vouching_windows:
            return False
        is_thin = any(self._has_few_misses(some, _THIN) for some in (terms, self._over(stop - quiet, stop)))
        successes, size = terms.at_worst(float(self.allowance.of(first, stop)), self._absent(terms) * is_thin)
        if successes <= size * self.share:
            return False
        before, tried = self._over(incident_first, first).at_best(1)
        bad, failures = min(self.share, (before + 0.5) / (tried + 1)), size - successes
        gain = successes * log(successes / (size * bad))
        gain += failures * log(failures / (size * (1 - bad))) if failures > 0 else 0
        return gain >= _RECOVERY and too_few(failures, size, 1 - self.share, CLEAR_LEVEL)

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        terms, target = self._over(first, stop), self.target
        successes, failures, squares = terms.successes, terms.failures, terms.squares
        if settled:
            successes, failures, squares = terms.settled_successes, terms.settled_failures, terms.settled_squares
        value = from_share(target.metric, successes / (successes + failures) if successes + failures > 0 else nan)
        if target.model.has_weights:
            words = sentences.weighted(target.metric, value, (successes + failures) ** 2 / max(squares, 1e-300))
        else:
            words = sentences.counted(target.metric, value, target.limit, successes, failures)
        if not settled and terms.hoped_for > 0:
            seen = successes - terms.hoped_for
            so_far = from_share(target.metric, max(seen, 0) / (seen + failures)) if seen + failures > 0.5 else None
            words = sentences.at_best(target.metric, words, so_far)
        return Reading(value, value < self.limit - ROUNDING, words)

    def hidden_failures(self, first: int, stop: int) -> dict[str, float]:
        """Adds unreported misses.

        If misses vanish, the model may have improved. If as many cases vanish, it has not.
        """
        terms, usual, unreported = self._over(first, stop), self.target.usual, 0.0
        if usual and self._has_few_misses(terms, _VANISHED):
            trials = terms.settled_successes + terms.settled_failures
            scale, inflation = trials / max(terms.settled_squares, 1e-300), float(self.allowance.of(first, stop))
            if too_few(
                terms.settled_failures * scale / inflation, trials * scale / inflation, usual.missed, _UNREPORTED_LEVEL
            ):
                unreported = self._absent(terms) * scale
        return super().hidden_failures(first, stop) | {"unreported_misses": unreported}

    def _has_few_misses(self, terms: _Terms, part: float) -> bool:
        usual, cases = self.target.usual, terms.settled_successes + terms.settled_failures
        return usual is not None and bool(terms.settled_failures < part * usual.missed * cases)

    def _absent(self, terms: _Terms) -> float:
        """How many more cases, by weight, these rows would hold at the baseline's prevalence."""
        expected = terms.settled_rows * self.target.usual.per_row if self.target.usual else 0
        return float(max(expected - terms.settled_successes - terms.settled_failures, 0))

    def _over(self, first: int, stop: int) -> _Terms:
        return _Terms(*self.totals.over(first, stop).tolist())


class PlainProportion(ProportionEvidence):
    """Each window against the limit. A provisional one raises only if no label to come could save it."""

    longest = 1

    def screen(self, sums: Floats, inflation: Floats) -> Bools:
        terms = _Terms(*sums.T)
        return np.asarray(terms.successes < self.share * (terms.successes + terms.failures))

    def raises(self, first: int, stop: int) -> bool:
        return self.read(first, stop).failing

    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        terms = self._over(first, stop)
        successes, size = terms.at_worst(1, self._absent(terms) * self._has_few_misses(terms, _VANISHED))
        return terms.vouching_windows > 0 and successes >= (self.share - ROUNDING) * size
