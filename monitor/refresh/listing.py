"""What may have changed in a model's sources since they were last read."""

from dataclasses import dataclass, field

from monitor.config import Model
from monitor.engine.interface import Rejections
from monitor.engine.opening import Portion, files_of
from monitor.engine.time_index import TimeIndex
from monitor.refresh.manifest import Manifest
from monitor.windows import DAY, HOUR, NO_TIME

# Sources this small are quick to read whole, which shows even the latest of corrections at once.
_SMALL_ROWS, _SMALL_FILES = 50_000, 40
_CLOCK_SKEW = DAY  # a label's time may be a mere date, and so lie before its prediction
_RETRY_SPAN = HOUR  # how far before its first window a read looks for the ids that it may repeat


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What is known about the sources as a whole. It lives in memory only, so a restart reads everything."""

    now: int = NO_TIME
    prediction_files: Manifest = field(default_factory=Manifest)
    outcome_files: Manifest = field(default_factory=Manifest)
    predictions: TimeIndex = field(default_factory=TimeIndex)
    labels: TimeIndex = field(default_factory=TimeIndex)
    rejections: Rejections = field(default_factory=lambda: Rejections.concat([]))
    outcomes: int = 0
    unmatched: int = 0  # as of the last whole read, since any prediction might match
    final_before: int = NO_TIME


@dataclass(frozen=True, eq=False)
class Listing:
    """The files that the sources have now, set against an earlier read."""

    model: Model
    now: int
    known: Knowledge
    predictions: Manifest
    outcomes: Manifest

    @classmethod
    def take(cls, model: Model, now: int, known: Knowledge) -> "Listing":
        predictions = known.prediction_files.listing(files_of(model, "predictions", model.predictions))
        outcomes = known.outcome_files.listing(files_of(model, "outcomes", model.outcomes))
        return cls(model, now, known, predictions, outcomes)

    @property
    def labels_lie_with_outcomes(self) -> bool:
        """Whether the census of labels is by outcome file, and not by prediction file."""
        return bool(self.model.outcomes and self.model.outcomes.time)

    def due_predictions(self) -> set[int]:
        own_labels = [] if self.labels_lie_with_outcomes else [self.known.labels]
        return self.predictions.due(self.known.prediction_files, self.now, self.known.predictions, *own_labels)

    def due_outcomes(self) -> set[int]:
        own_labels = [self.known.labels] if self.labels_lie_with_outcomes else []
        return self.outcomes.due(self.known.outcome_files, self.now, *own_labels)

    def is_unchanged(self) -> bool:
        known = self.known
        return not (
            any(source and source.url for source in (self.model.predictions, self.model.outcomes))
            or self.predictions.serials != known.prediction_files.serials
            or self.outcomes.serials != known.outcome_files.serials
            or known.prediction_files.unsettled
            or known.outcome_files.unsettled
            or known.predictions.files_due(self.now)
            or known.labels.files_due(self.now)
        )

    def can_be_read_in_part(self) -> bool:
        files = len(self.predictions.serials) + len(self.outcomes.serials)
        is_small = self.known.predictions.rows.sum() + self.known.outcomes <= _SMALL_ROWS and files <= _SMALL_FILES
        # A query over files may combine any of their rows.
        has_query = any(
            source and source.query and not source.url for source in (self.model.predictions, self.model.outcomes)
        )
        return not (is_small or has_query)

    def portions(self, since: int) -> tuple[Portion, Portion]:
        patient = self.known.now != NO_TIME
        everything = [Portion(list(files.serials), None, patient) for files in (self.predictions, self.outcomes)]
        if since == NO_TIME:
            return everything[0], everything[1]
        recent, first = self.known.predictions.seen(), since - (_RETRY_SPAN if self.model.predictions.id else 0)
        serials = self.due_predictions() | set(recent.file[recent.last >= first].tolist())
        predictions = Portion(self.predictions.files(serials), first, patient)
        if not self.labels_lie_with_outcomes:
            return predictions, everything[1]
        labels, earliest = self.known.labels, since - _CLOCK_SKEW
        newest = min(earliest, labels.newest() or earliest)  # one file that could be read is always among them
        old = set(labels.file.tolist()) - set(labels.file[labels.untimed | (labels.last >= newest)].tolist())
        serials = (set(self.outcomes.serials.values()) - old) | self.due_outcomes()
        return predictions, Portion(self.outcomes.files(serials), earliest, patient)
