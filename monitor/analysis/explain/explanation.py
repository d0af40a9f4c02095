"""What changed, when, and how much of the drop it is. These are the facts alone: `wording` puts them in words."""

import math
from dataclasses import dataclass
from functools import cached_property

from monitor.analysis.explain.causes import (
    BrokenInput,
    Cause,
    DeadScores,
    Event,
    MovedThreshold,
    are_as_meant,
)
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.columns import Columns
from monitor.analysis.explain.falls import FAIRLY_SURE, SURE, Fall
from monitor.analysis.explain.ground import Ground
from monitor.analysis.explain.incident import Alarm
from monitor.analysis.explain.meant import is_launch
from monitor.analysis.explain.mistakes import Rival, rival_in
from monitor.analysis.explain.rates import model_output
from monitor.analysis.explain.shortfalls import RecallUnderFloor
from monitor.analysis.finding import Status
from monitor.config import Model
from monitor.windows import WEEK

# Fewer flags may be fewer cases, or a more precise version. With less than this share left, that is unlikely.
_FLAGS_LEFT_BY_FEWER_CASES, _FLAGS_LEFT_BY_A_BAD_VERSION = 1 / 3, 2 / 3
_WORRYING_DROP, LARGE_DROP = 0.1, 0.2
_BY_CHANCE = 2  # standard errors
_WEAK_EFFECT, _FAR_MORE = 0.25, 3  # standard deviations of the output, and times as far


@dataclass(frozen=True)
class FreshStart:
    """What came before it does not vouch for the model any more."""

    time: int
    version: str | None  # that came in; None for one of `fixes`


@dataclass(frozen=True, eq=False)
class Explanation:
    ground: Ground  # of the version that it is about, in every segment
    part: Ground  # its rows in `segment`
    columns: Columns
    class_index: int
    segment: tuple[str, str] | None  # that the figures below are of
    alarm: Alarm | None
    spared_version: str | None  # one that serves beside the alarm's version, and has no such incident
    fall: Fall | None  # only a real one
    recall: Fall | None  # by settled labels, around the fall or the break, or else lately; None with too few cases
    flags: Fall | None  # the share of rows flagged, around the fall or the break
    causes: tuple[Cause, ...]  # the one to start from comes first
    inputs: tuple[ChangedInput, ...]  # the likeliest cause first
    last_outage: DeadScores | None  # whether or not it is a cause
    shortfall: RecallUnderFloor | None  # only without a fault or a firm alarm
    untried: FreshStart | None  # the newest, while too few cases have been labelled since
    new_flags: Fall | None  # a plain change, up or down, in the flags of the days that wait for labels

    @property
    def model(self) -> Model:
        return self.ground.rows.model

    @property
    def compared(self) -> Fall | None:
        """The comparison that the answer quotes."""
        return self.fall or (self.shortfall.recall if self.shortfall else self.recall)

    @property
    def has_event(self) -> bool:
        return any(isinstance(cause, Event) for cause in self.causes)

    @cached_property
    def rival(self) -> Rival | None:
        return None if self.fall is None else rival_in(self.fall)

    @property
    def input_asked_about(self) -> ChangedInput | None:
        """That of the ticket which was named."""
        alarm = self.alarm
        return next(filter(alarm.is_on, self.inputs), None) if alarm and alarm.is_named else None

    @property
    def harmless_inputs(self) -> list[ChangedInput]:
        """Those that broke without moving the output. The one asked about comes first."""
        harmless = [one for one in self.inputs if one.is_broken and not one.effect and one not in self.launches]
        return sorted(harmless, key=lambda one: one is not self.input_asked_about)

    @property
    def launches(self) -> list[ChangedInput]:
        """New values of segments that account for no part of a drop."""
        charged = [cause.input for cause in self.causes if isinstance(cause, BrokenInput)]
        return [one for one in self.inputs if is_launch(self.model, one) and one not in charged]

    @property
    def faults(self) -> list[Cause]:
        return [cause for cause in self.causes if cause.is_fault]

    def is_too_weak(self, cause: BrokenInput) -> bool:
        """Whether the output of all rows moved far more with its break than the model's use of it accounts for."""
        if cause.input.segment or cause.input.change == "category" or cause.input.effect > _WEAK_EFFECT:
            return False
        spans = (cause.since - 4 * WEEK, cause.since), (cause.since, min(cause.since + WEEK, cause.span.end))
        before, after = (model_output(self.ground.rows.between(*span), self.class_index) for span in spans)
        if not (len(before) and len(after)):
            return False
        return bool(abs(after.mean() - before.mean()) > _FAR_MORE * cause.input.effect * before.std())

    @property
    def unscored_outage(self) -> DeadScores | None:
        """The one that left rows without a score, if it is a cause or so recent that they still count as rejected."""
        cases, outage = self.ground.rows.cases, self.last_outage
        if outage is None or cases.unscored is None or not outage.span.holds(cases.unscored.rows.time).any():
            return None
        is_recent = outage.span.end > self.ground.rows.span[1] - 4 * WEEK
        return outage if is_recent or any(isinstance(one, DeadScores) for one in self.causes) else None

    @property
    def has_firm_alarm(self) -> bool:
        if self.alarm is None or not self.alarm.is_firm:
            return False
        # Other flags are what a new threshold is for.
        return not (self.alarm.incident.metric == "flag_rate" and are_as_meant(self.causes))

    @property
    def status(self) -> Status:
        if self.has_firm_alarm or any(
            isinstance(one, DeadScores | BrokenInput | MovedThreshold) for one in self.faults
        ):
            return "act"
        if self.fall is not None and are_as_meant(self.causes):
            is_seen = self.fall.rate.needs_labels and not self.is_provisional and self.part.blind_since is None
            return "fine" if is_seen and not (self.shortfall or self.untried or self.new_flags) else "unknown"
        if self.fall is not None:
            left = self.fall.contrast.after.value / self.fall.contrast.before.value
            is_alarming = left < (_FLAGS_LEFT_BY_A_BAD_VERSION if self.has_event else _FLAGS_LEFT_BY_FEWER_CASES)
            return "act" if self.fall.rate.needs_labels or is_alarming else "unknown"
        is_unseen = self.recall is None or self.part.blind_since is not None or self.could_hide_a_large_fall
        return "unknown" if is_unseen or self.shortfall or self.recall_may_have_fallen or self.new_flags else "fine"

    @property
    def could_hide_a_large_fall(self) -> bool:
        """One that is plain to see, and ends over the floor, is not hidden."""
        if self.recall is None or (self.keeps_floor and self.recall.contrast.sureness >= SURE):
            return False
        contrast = self.recall.contrast
        return max(contrast.drop, 0) + _BY_CHANCE * math.sqrt(contrast.variance) >= LARGE_DROP

    @property
    def recall_may_have_fallen(self) -> bool:
        contrast = self.recall and self.recall.contrast
        return bool(
            contrast and contrast.drop > _WORRYING_DROP and contrast.sureness > FAIRLY_SURE and not self.keeps_floor
        )

    @property
    def keeps_floor(self) -> bool:
        return self.recall is not None and self.recall.contrast.after.value >= self.recall.rate.floor_in(self.model) > 0

    @property
    def is_provisional(self) -> bool:
        """Whether the fall is of labels that are still arriving."""
        since = self.ground.unsettled_since
        return bool(self.fall and self.fall.rate.needs_labels and since and self.fall.contrast.after.time[-1] >= since)
