"""What can be behind a fall."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.windows import LATEST, Span


@dataclass(frozen=True, kw_only=True)
class Cause:
    kind: ClassVar[str]
    since: int
    until: int | None = None  # when the rows show that it was undone
    looks_undone: bool = False  # by the newest rows, though `until` is not known
    failed_fix: int | None = None  # the newest of `fixes`, if the rows since then still show the cause
    share: float | None = None  # of the drop. None without one, or if the rows cannot tell

    @property
    def lasts(self) -> bool:
        return self.until is None and not self.looks_undone

    @property
    def is_fault(self) -> bool:
        """Whether it is something to put right."""
        return not (isinstance(self, MovedThreshold) and self.is_meant)

    @property
    def span(self) -> Span:
        return Span(self.since, LATEST if self.until is None else self.until)


@dataclass(frozen=True, kw_only=True)
class DeadScores(Cause):
    kind = "dead_scores"
    words: str


@dataclass(frozen=True, kw_only=True)
class BrokenInput(Cause):
    kind = "input"
    input: ChangedInput


@dataclass(frozen=True, kw_only=True)
class NewVersion(Cause):
    kind = "version"
    version: str
    previous: str
    traffic: float  # its share of the live rows lately, or before it was withdrawn
    beside: str | None  # the version that serves most of the others


@dataclass(frozen=True, kw_only=True)
class MovedThreshold(Cause):
    kind = "threshold"
    old: float  # as logged, like `new`
    new: float
    where: dict[str, str]  # that it applies to, as far as the config says
    value_at_old: float  # of the rate that fell, had the threshold stayed
    is_meant: bool = False  # the config gives it, and it takes no rate under a floor


@dataclass(frozen=True, kw_only=True)
class FallenSegment(Cause):
    kind = "segment"
    where: dict[str, str]
    description: str
    before: float  # the rate there, like `after`
    after: float


@dataclass(frozen=True, kw_only=True)
class ChangedMix(Cause):
    kind = "mix"
    where: dict[str, str]  # the kind of row that grew the most
    description: str
    before: float  # its share of the rows that the rate is of, like `after`
    after: float


@dataclass(frozen=True, kw_only=True)
class FallEverywhere(Cause):
    kind = "everywhere"


# Something that was done or went wrong at a known time. The others only describe a fall.
Event = DeadScores | BrokenInput | NewVersion | MovedThreshold
BY_WORTH = (DeadScores, BrokenInput, NewVersion, MovedThreshold, FallenSegment, ChangedMix, FallEverywhere)


def are_as_meant(causes: Sequence[Cause]) -> bool:
    """Whether a change that was meant is all that there is to a fall."""
    return bool(causes) and not any(cause.is_fault for cause in causes)
