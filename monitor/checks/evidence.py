"""The interface between the replay and each kind of metric.

An entry is a window, or a group of windows, that counts for a check. A stretch is a run of entries. An entry is settled
if it is final and its labels are representative. In other entries, unlabelled rows count in the model's favour.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from monitor.checks.allowance import Allowance
from monitor.checks.batch import Part
from monitor.checks.entries import Entries
from monitor.checks.running_totals import RunningTotals
from monitor.config import Model
from monitor.stats.variation import Trials
from monitor.tables import Bools, Floats, Ints

ROUNDING = 1e-12  # a value this close to its limit counts as equal to it


@dataclass(frozen=True)
class UsualCases:
    """How often a class occurs in the baseline, and how often it is missed."""

    per_row: float
    missed: float  # the share of cases that were missed


@dataclass(frozen=True)
class Target:
    """The class, metric and limit that one check tests."""

    model: Model
    class_index: int
    metric: str
    limit: float
    is_blind: bool = False  # treat rows as independent: make no allowance for clusters or day-to-day variation
    usual: UsualCases | None = None


@dataclass(frozen=True)
class Reading:
    """What a stretch showed."""

    value: float  # NaN where undefined
    failing: bool  # on the wrong side of the limit, by chance or not
    words: str


class Evidence(ABC):
    """One metric of one class over time, against its limit. A stretch is the entries `first:stop`."""

    longest = 2048  # the most entries in a stretch
    share: float | None = None  # the share of successes that a lower limit requires; None for other limits

    def __init__(self, target: Target, width: int) -> None:
        self.target, self.limit = target, target.limit
        self.totals, self.entries = RunningTotals(width), Entries.none()
        self.allowance = Allowance(target.model, is_blind=target.is_blind)

    def rewind(self, time: int) -> None:
        self.totals.rewind(time)
        self.entries = self.entries.take(slice(len(self.totals)))

    def extend(self, part: Part) -> None:
        entries, terms = self.measure(part)
        self.totals.extend(entries.start, entries.end, terms)
        self.entries = self.entries.followed_by(entries)

    def suspects(self, first: Ints, stop: Ints) -> Bools:
        return self.screen(self.totals.over(first, stop), self.allowance.of(first, stop))

    def trials(self) -> Trials:
        """The trials from which day-to-day variation is estimated: one series for each test of the metric."""
        return self.entries

    def hidden_failures(self, first: int, stop: int) -> dict[str, float]:
        """How many failures a stretch may hide, keyed by the `Check.reason` that they would cause."""
        entries = self.entries
        return {
            "rejected_cases": float(entries.rejected_cases[first:stop].sum()),
            "rejected_labels": float(entries.rejected_labels[first:stop].sum()),
            "uneven_labels": max(float(entries.unreviewed[first:stop].sum()), 0),
        }

    @abstractmethod
    def measure(self, part: Part) -> tuple[Entries, Floats]:
        """The part's entries, and a row of `totals` for each."""

    @abstractmethod
    def screen(self, sums: Floats, inflation: Floats) -> Bools:
        """A quick test of many stretches, at about the 1% level. It must pass every stretch that `raises` would."""

    @abstractmethod
    def raises(self, first: int, stop: int) -> bool: ...

    @abstractmethod
    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        """Whether a stretch since the last alarm shows a recovery. It needs `quiet` settled entries."""

    @abstractmethod
    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        """With `settled`, only settled entries are read."""
