"""What recallwatch concludes about a model: baselines, checks, incidents and the condition of its data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from monitor.segments import Segments
from monitor.stats.profiles import Profiles
from monitor.tables import Windows
from monitor.windows import EARLIEST

Kind = Literal["floor", "drift", "ceiling", "dips", "output", "input"]
WITHOUT_LABELS: tuple[Kind, ...] = ("output", "input")
State = Literal["breach", "unknown", "below", "ok"]
STATES: tuple[State, ...] = ("breach", "unknown", "below", "ok")  # worst first
Side = Literal["predictions", "outcomes"]
EventKind = Literal["raised", "cleared", "revised", "config", "expiry", "correction", "outage", "row_store"]
RevisionCause = Literal["data", "config", "rebuild"]

REJECTED_SHARE_LIMIT = 0.01
DEAD_SCORES = "dead_scores"


@dataclass(frozen=True, eq=False)
class Baseline:
    """The reference that drift is measured against. A held-out test set is one summary, with no start or end."""

    start: int | None
    end: int | None
    windows: Windows  # final, unsegmented, oldest first
    total: Windows  # one summary: `windows` pooled
    pool_segments: Callable[[], Windows]

    @cached_property
    def segments(self) -> Windows:
        """One pooled summary per segment value."""
        return self.pool_segments()


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a check or an incident is about."""

    kind: Kind
    class_name: str | None  # None for a metric of all classes, such as accuracy
    metric: str
    segment: tuple[str, str] | None = None  # column and value
    column: str | None = None  # of the kind `input`

    @property
    def about(self) -> "Subject":
        """Equal for a check and its incidents."""
        return Subject(
            kind=self.kind, class_name=self.class_name, metric=self.metric, segment=self.segment, column=self.column
        )

    @property
    def pages(self) -> bool:
        """Whether a breach pages. All others open a ticket."""
        return self.kind == "floor" or self.metric == DEAD_SCORES


@dataclass(frozen=True, kw_only=True)
class Check(Subject):
    limit: float | None  # None while a drift limit has no baseline
    state: State
    value: float | None = None  # the metric over the stretch that decided the state
    reason: str | None = None  # why it is unknown, as a fixed code such as "no_evidence"
    message: str = ""  # what was seen, in a sentence
    since: int | None = None  # the start of that stretch
    until: int | None = None  # its end
    provisional: bool = False  # some of it still waits for labels
    pattern: str | None = None  # of dips: when they come, such as "every Monday"
    is_warning: bool = False  # `below` by clearly more than chance, but no alert has been raised yet


@dataclass(frozen=True, kw_only=True)
class Incident(Subject):
    limit: float | None
    since: int  # the start of the stretch that raised it
    raised: int  # the end of the window that decided it, like `cleared`
    last_alarm: int
    cleared: int | None
    message: str  # while it is open, with the present figures


@dataclass(frozen=True)
class LabelStall:
    """Labels have stopped for the rows predicted as one class, and go on for others."""

    predicted: str
    newest_label: int


@dataclass(frozen=True)
class InputStanding:
    column: str
    empty_share: float | None  # of the newest rows
    drift: float | None  # of the newest week from the baseline, from 0 to 1


@dataclass(frozen=True, eq=False)
class VersionResult:
    """The results of one version of a model, or of all versions together (`version` None)."""

    version: str | None
    windows: Windows  # unsegmented, oldest first; only windows with rows. The newest may still be open.
    segments: Segments
    baseline: Baseline | None
    checks: tuple[Check, ...]
    incidents: tuple[Incident, ...]
    retired: bool = False  # a retired version has no gauges or alerts, and does not affect the exit status
    shadow: bool = False  # scores but does not decide: it has gauges, but no alert and no say in the exit status
    stalls: tuple[LabelStall, ...] = ()  # only of all versions together
    profiles: Mapping[str, Profiles] = field(default_factory=dict)  # by input; only of all versions together
    inputs: tuple[InputStanding, ...] = ()  # likewise; broken ones first, then by their drift
    unwidened: "VersionResult | None" = None  # with the summaries as they were judged, before intervals were widened


@dataclass(frozen=True)
class Outage:
    """A source has lost rows in a way that is neither expiry nor a correction, so the results are frozen."""

    source: Side
    reason: Literal["empty", "shrunk", "went_back"]
    since: int
    message: str


@dataclass(frozen=True)
class DataQuality:
    """What the last read showed about the sources."""

    newest_prediction: int | None = None
    newest_label: int | None = None  # a label time or, without those, the time of the newest labelled prediction
    longest_label_gap: int = 0
    rows_read: int = 0  # by the last refresh alone
    unmatched_outcomes: int = 0
    outcomes: int = 0
    rejected: Mapping[str, int] = field(default_factory=dict)  # by reason, over all rows read
    rejected_share: float = 0.0  # of the rows in the newest 28 days
    stranded_windows: int = 0  # newer than every final window, and unable to become final: their rows are gone
    outage: Outage | None = None
    row_store_fault: str | None = None  # why the row store could not be used; safe to show over HTTP
    row_store_lost: int | None = None  # when files of the row store were last found missing or damaged


@dataclass(frozen=True)
class Health:
    """How a model's refreshes are going in this process."""

    source_up: bool = True
    is_starting: bool = False  # no read has ended yet, so the source is not known to be up
    state_up: bool = True  # the last results were stored
    error: str | None = None  # safe to show over HTTP
    last_success: int | None = None
    refresh_seconds: float | None = None
    refreshing_since: int | None = None
    audit_ok: bool | None = None  # None until a scheduled audit has run
    audit_last_success: int | None = None
    audit_due: int | None = None  # when the oldest audit still unwritten fell due


@dataclass(frozen=True)
class Event:
    """An entry of the append-only log. It records what happened at the time, and later labels do not change it."""

    time: int
    model: str
    kind: EventKind
    message: str
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Record:
    """All that is stored about a model. Checks and incidents follow from it, the config and the clock."""

    as_of: int
    windows: Windows  # unsegmented, of every version, ordered by start
    segments: Segments
    reference: Windows  # baseline summaries that are not whole windows: a test set, or the ends of a range
    basis: str  # a digest of the config that `reference` was read under
    quality: DataQuality
    checkpoint: bytes | None = None  # what has been read of the sources, in a format that belongs to the refresh
    profiles: Mapping[str, Profiles] = field(default_factory=dict)  # by input, of all live rows

    def until(self, end: int) -> "Record":
        """With only the windows that have ended by then."""
        windows = self.windows.where(self.windows.end <= end)
        segments = self.segments.between(EARLIEST, windows.end.max(initial=EARLIEST))
        profiles = {name: one.take(one.end <= end) for name, one in self.profiles.items()}
        return replace(self, windows=windows, segments=segments, profiles=profiles)
