"""The state of a check that has no open incident: `ok` if recent evidence supports it, else `below` or `unknown`."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from monitor.checks.entries import Entries
from monitor.checks.evidence import ROUNDING, Evidence, Reading
from monitor.checks.replay import look_backs
from monitor.checks.tails import RAISE_LEVEL, too_few
from monitor.results import State
from monitor.stats.counts import as_share, from_share
from monitor.windows import DAY

FEWEST_CASES = 20
_STEADY_CASES = 600  # at a recall of 0.85 their standard error is 1.5 points
_STEADY_WITHIN = 91 * DAY
_CASES_AT_ANY_AGE = 100
_SUSPECT_LEVEL = 0.01
_MATERIAL = 0.1  # hidden failures under this share of the failures that the limit allows are ignored
_RHYTHM = 28 * DAY  # the span from which a class's usual gaps between cases are learnt
_SILENCES = 10  # a gap this many times the mean gap occurs by chance once in 20,000


@dataclass(frozen=True)
class Standing:
    state: State
    reason: str | None = None
    stretch: range | None = None  # the entries that `reading` is of
    reading: Reading | None = None
    at_worst: float | None = None  # the metric's value if all the rows that were left out were failures


@dataclass(frozen=True)
class Recency:
    """How far the clock is ahead of a series of windows."""

    without_rows: int  # the time since its newest closed window ended
    final_by: int  # windows up to here should be final by now


@dataclass(frozen=True)
class _Hidden:
    failures: float
    reason: str  # the reason behind most of them


def standing_of(evidence: Evidence, fresh: int, cut: int, recency: Recency | None, *, shows_dips: bool) -> Standing:
    """Entries before `fresh` are ignored. Those before `cut` belong to an incident that has cleared."""
    entries = evidence.entries
    if not len(measured := fresh + np.flatnonzero(entries.cases[fresh:])):
        return Standing("unknown", "no_evidence")
    earliest, stop = max(cut, int(measured[0])), int(measured[-1]) + 1
    steady = range(stop - 1 if evidence.longest == 1 else _steady_first(evidence, min(earliest, stop - 1), stop), stop)
    reading = evidence.read(steady.start, stop, settled=True)
    if isnan(reading.value):
        return Standing("unknown", "no_evidence")
    newest, newest_final = (_ending_at(evidence, cut, end) if shows_dips else [] for end in (len(entries), stop))
    if doubt := _doubt(evidence, steady, reading, newest):
        return doubt
    if entries.cases[fresh:].sum() < FEWEST_CASES - 1e-6:
        return Standing("unknown", "too_few_cases", steady, reading)
    if recency and _is_old(entries.take(measured), recency, evidence.target.model.patience):
        return Standing("unknown", "old_evidence", steady, reading)
    if reading.failing:
        return Standing("below", None, steady, reading)
    # Unlabelled rows count as successes, which could hide a dip in earlier final windows. So also test the stretches
    # that end at the newest final window.
    for stretch in dict.fromkeys((*newest, *newest_final)):
        if _dips(evidence, stretch) and (dip := evidence.read(stretch.start, stretch.stop)).failing:
            return Standing("below", None, stretch, dip)
    return Standing("ok", None, steady, reading)


def _ending_at(evidence: Evidence, cut: int, stop: int) -> list[range]:
    firsts = look_backs(cut, stop, evidence.longest) if evidence.longest > 1 and cut < stop else []
    return [range(first, stop) for first in firsts]


def _steady_first(evidence: Evidence, cut: int, stop: int) -> int:
    """The start of the newest stretch with enough cases for a stable value.

    It aims for 600 cases within 91 days, and reaches further back only to get 100.
    """
    entries = evidence.entries
    cases = np.cumsum((entries.cases / evidence.allowance.of_each())[cut:stop][::-1])
    enough, least = stop - 1 - cases.searchsorted([_STEADY_CASES - 1e-6, _CASES_AT_ANY_AGE - 1e-6])
    lately = entries.start.searchsorted(entries.end[stop - 1] - _STEADY_WITHIN)
    return int(max(enough, min(least, lately), cut))


def _dips(evidence: Evidence, stretch: range, hidden: float = 0) -> bool:
    """Whether the stretch would page if its rows were independent, or is significant at 1% with the allowance."""
    assert evidence.share is not None
    successes, size = _totals(evidence.entries, stretch)
    size += hidden
    if not too_few(successes, size, evidence.share, _SUSPECT_LEVEL):
        return False
    inflation = float(evidence.allowance.of(stretch.start, stretch.stop))
    return too_few(successes, size, evidence.share, RAISE_LEVEL) or too_few(
        successes / inflation, size / inflation, evidence.share, _SUSPECT_LEVEL
    )


def _doubt(evidence: Evidence, steady: range, reading: Reading, newest: list[range]) -> Standing | None:
    """An `unknown` standing, if the rows that were left out could put the metric on the wrong side of its limit."""
    entries, metric, share = evidence.entries, evidence.target.metric, evidence.share
    cases = float(entries.cases[steady.start : steady.stop].sum())
    if hidden := _hidden(evidence, steady, cases):
        if share is None:
            return Standing("unknown", hidden.reason, steady, reading)
        at_worst = as_share(metric, reading.value) * cases / (cases + hidden.failures)
        if at_worst < share - ROUNDING:
            return Standing("unknown", hidden.reason, steady, reading, from_share(metric, at_worst))
    for stretch in newest:
        successes, size = _totals(entries, stretch)
        if (hidden := _hidden(evidence, stretch, size)) and _dips(evidence, stretch, hidden.failures):
            at_worst = from_share(metric, successes / (size + hidden.failures))
            shown = (stretch, evidence.read(stretch.start, stretch.stop)) if size else (steady, reading)
            return Standing("unknown", hidden.reason, *shown, at_worst)
    return None


def _hidden(evidence: Evidence, stretch: range, size: float) -> _Hidden | None:
    """The hidden failures of a stretch, or None if they are negligible among `size` trials."""
    by_reason = evidence.hidden_failures(stretch.start, stretch.stop)
    failures, allowed = sum(by_reason.values()), size * (1 - (evidence.share or 0))
    return _Hidden(failures, max(by_reason, key=by_reason.__getitem__)) if failures > _MATERIAL * allowed else None


def _totals(entries: Entries, stretch: range) -> tuple[float, float]:
    some = slice(stretch.start, stretch.stop)
    return float(entries.successes[some].sum()), float(entries.size[some].sum())


def _is_old(measured: Entries, recency: Recency, patience: int) -> bool:
    """Whether there is an unusually long gap among the newest 20 cases, or after them."""
    count = len(measured)
    needed = count - 1 - int(np.cumsum(measured.cases[::-1]).searchsorted(FEWEST_CASES - 1e-6))
    first = max(min(int(measured.start.searchsorted(measured.end[-1] - _RHYTHM)), count - FEWEST_CASES, needed), 0)
    silences = np.append(measured.start[first + 1 :], max(recency.final_by, measured.end[-1])) - measured.end[first:]
    longest = needed - first + int(silences[needed - first :].argmax())
    usual = np.delete(silences, longest) if len(silences) > 1 else np.zeros(1)
    allowed = max(patience, 2 * usual.max(), _SILENCES * usual.mean())
    return bool(max(silences[longest], recency.without_rows) > allowed)
