"""The config of one model."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from monitor import limits
from monitor.config.fit import check_fit
from monitor.config.policy import Audit, CeilingMetric, Costs, Floors, Leakage, OverallFloors, SegmentFloors, TimeRange
from monitor.config.shadows import Shadows
from monitor.config.tables import Outcomes, Predictions, Table
from monitor.config.thresholds import Threshold, Thresholds
from monitor.config.values import (
    Count,
    Duration,
    Instant,
    Interval,
    Misfit,
    Name,
    Names,
    Period,
    Section,
    Share,
    Zone,
    as_list,
    find_class,
)
from monitor.stats.registry import METRICS
from monitor.tables import Scoring
from monitor.windows import DAY, MINUTE, Calendar, Width

NO_CLASS = "none"  # of a multi-label model, as a label or as `unlabeled_as`
_Instants = Annotated[tuple[Instant, ...], BeforeValidator(as_list)]
_OWN_LABELS = (
    "model",
    "version",
    "class",
    "metric",
    "window",
    "segment",
    "value",
    "reason",
    "alertname",
    "alertstate",
    "job",
    "instance",
)


def _class_named(name: str, info: ValidationInfo, *keys: str | int) -> str:
    """The class as `classes` spells it. Fields are read in order, so `classes` is known unless it was at fault."""
    classes = info.data.get("classes")
    try:
        return str(classes[find_class(name, classes)]) if classes else name
    except ValueError as error:
        raise Misfit(str(error), *keys) from None


def _by_class(mapping: dict[str, Any], info: ValidationInfo, *keys: str | int) -> dict[str, Any]:
    renamed = {_class_named(name, info, *keys, name): value for name, value in mapping.items()}
    if len(renamed) < len(mapping):
        raise Misfit("Two of these keys mean the same class.", *keys)
    return renamed


def _auto_or_columns(value: Any) -> Any:
    if value == "auto":
        return value
    names: tuple[str, ...] = TypeAdapter(Names).validate_python(value)
    if len(names) > limits.INPUTS:
        raise ValueError(f"It lists {len(names):,} columns, and the limit is {limits.INPUTS}.")
    alike = [name.strip().casefold() for name in names]
    for index, name in enumerate(names):
        if alike.index(alike[index]) < index:
            raise Misfit(f"{name!r} is listed twice. Capitals do not tell columns apart.", index)
    return names


Inputs = Annotated[Literal["auto"] | tuple[str, ...], PlainValidator(_auto_or_columns)]


class Model(Section):
    timezone: Zone = Field(
        default=ZoneInfo("UTC"),
        description="The time zone of the windows, and of any time that has no offset.",
        examples=["Europe/Paris"],
    )
    multi_label: bool = Field(
        default=False, description="Whether a row may have any number of the classes. See docs/models.md."
    )
    predictions: Predictions = Field(description="Where the predictions are, and what their columns are called.")
    outcomes: Outcomes | None = Field(
        default=None, description="Where the labels are. It is required unless `predictions` has `label`."
    )
    classes: Names = Field(
        default=(),
        validate_default=True,
        description="The names of the classes. By default they are the keys of `scores`, or else 0 and 1.",
        examples=["[legit, fraud]"],
    )
    positive: Name | None = Field(
        default=None, description="For two classes, the one that `score` belongs to. By default it is the class 1."
    )
    score_kind: Literal["probability", "raw"] = Field(
        default="probability",
        description="Use `raw` for scores that are not probabilities, such as logits, margins or points.",
    )
    lower_is_positive: bool = Field(
        default=False, description="For raw scores, whether a lower score makes the class more likely."
    )
    threshold: Thresholds = Field(
        default=(),
        description="A score at or above this predicts the class. Give the value that production uses. It is required "
        "with `score`, unless the log has `predicted`.",
        examples=["0.31"],
    )
    shadow: Shadows = Field(
        default=(),
        description="Versions that score but do not decide. They raise no alerts. See docs/versions.md.",
        examples=["v2"],
    )
    inputs: Inputs = Field(
        default=(),
        description="The model's input columns. One that breaks opens a ticket. `auto` takes every plain column that "
        "has no other role.",
        examples=["[amount, device]"],
    )
    window: Period = Field(default=Width(DAY), description="The length of a window.", examples=["1h"])
    refresh: Interval = Field(
        default=5 * MINUTE, description="How often the daemon looks for new rows. The least is `1s`."
    )
    reconcile: Interval = Field(
        default=DAY, description="How often a database is read in full, to find old rows that have changed."
    )
    timeout: Interval = Field(default=10 * MINUTE, description="The longest that one read of the sources may take.")
    stale_after: Interval | None = Field(
        default=None,
        description="How long the predictions may stop before the data counts as stale. By default it is three "
        "windows.",
    )
    labels_complete_after: Duration | None = Field(
        default=None,
        description="How long labels take to arrive. This decides when a window is final. It is required with "
        "`outcomes`, `label_time` or `unlabeled_as`. Without it, a closed window is final once every row "
        "has a label.",
        examples=["45d"],
    )
    unlabeled_as: Name | None = Field(
        default=None,
        description="The class of the rows that still have no label when their window is final. With `multi_label` it "
        "can only be `none`.",
        examples=["legit"],
    )
    baseline: TimeRange | Table | None = Field(
        default=None,
        description="The period or the test set that shows how the model does when all is well. By default it is the "
        "first 28 days of final windows.",
        examples=["{from: 2026-01-05, to: 2026-02-02}"],
    )
    segments: Names = Field(
        default=(),
        max_length=limits.SEGMENT_COLUMNS,
        description="Columns whose values each get metrics of their own.",
        examples=["[region]"],
    )
    max_segment_values: Count = Field(
        default=100,
        description="How many values of a segment column are kept in each window. The smallest values are merged "
        "into `(other)`, unless a floor names them.",
    )
    floors: Floors = Field(
        default_factory=dict,
        description="The lowest values that you accept, by class and metric. A breach pages.",
        examples=["{fraud: {recall: 0.8}}"],
    )
    overall_floors: OverallFloors = Field(
        default_factory=dict,
        description="Floors on the model as a whole. The only such metric is `accuracy`.",
        examples=["{accuracy: 0.9}"],
    )
    segment_floors: tuple[SegmentFloors, ...] = Field(
        default=(), description="Floors that values of a segment must each meet."
    )
    ceilings: dict[Name, dict[CeilingMetric, Share]] = Field(
        default_factory=dict,
        description="The highest calibration error that you accept, by class. A breach opens a ticket.",
        examples=["{fraud: {ece: 0.05}}"],
    )
    fixes: _Instants = Field(
        default=(),
        description="The times at which a fix went live. Each one closes the open incidents and starts the evidence "
        "afresh.",
        examples=["[2026-05-02]"],
    )
    accepted_inputs: dict[Name, _Instants] = Field(
        default_factory=dict,
        description="The times at which an input changed on purpose. The input is judged afresh from each.",
        examples=["{amount: [2026-05-02]}"],
    )
    costs: Costs | None = Field(
        default=None,
        description="What errors cost. With costs, `recallwatch threshold` looks for the cheapest threshold.",
    )
    labels: dict[Name, Name] = Field(
        default_factory=dict,
        description="Prometheus labels for routing this model's alerts. A `severity` here replaces `page`, and never "
        "`ticket`.",
        examples=["{team: risk}"],
    )
    runbook_url: Name | None = Field(
        default=None,
        description="The runbook that this model's alerts link to, in place of the top-level one. Each alert adds its "
        "name as the anchor.",
    )
    audit: Audit | None = Field(
        default=None, description="Makes the daemon write audits on a schedule. See docs/audits.md."
    )
    leakage: Leakage = Field(default_factory=Leakage, description="More data for `recallwatch leakage` to check.")
    _name: str = ""
    _question: "Question | None" = None

    @property
    def name(self) -> str:
        return self._name

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.window, self.timezone)

    @cached_property
    def positive_index(self) -> int | None:
        """None unless a row belongs to one of two classes."""
        if len(self.classes) != 2 or self.multi_label:
            return None
        try:
            return find_class(self.positive or "1", self.classes)
        except ValueError:
            return None if self.predictions.score else 1

    @property
    def has_scores(self) -> bool:
        return self.predictions.has_scores

    @property
    def has_one_score(self) -> bool:
        """Whether a row's one score is that of the positive class."""
        return bool(self.predictions.score or (self.predictions.confidence and len(self.classes) == 2))

    @property
    def scoring(self) -> Scoring:
        if self.score_kind == "raw":
            return Scoring.RAW
        return Scoring.CONFIDENCE if self.predictions.confidence and len(self.classes) > 2 else Scoring.PROBABILITY

    def supports(self, metric: str) -> bool:
        """Whether the model's output offers what the metric needs."""
        return METRICS[metric].is_defined(self.scoring if self.has_scores else None)

    @property
    def has_floors(self) -> bool:
        return bool(self.floors or self.overall_floors or self.segment_floors)

    def is_shadow(self, version: str | None, time: int) -> bool:
        """Whether a version scores without deciding at that time. All versions together (None) never do."""
        return any(entry.version == version and entry.covers(time) for entry in self.shadow)

    def promoted_at(self, version: str | None, now: int) -> int | None:
        """When a version last stopped being a shadow, if it has by `now`."""
        ends = (entry.span.end for entry in self.shadow if entry.version == version)
        return max((end for end in ends if end <= now), default=None)

    def fixes_of_input(self, column: str) -> list[int]:
        """The times from which it is judged afresh, oldest first."""
        return sorted({*self.fixes, *self.accepted_inputs.get(column, ())})

    def thresholds_of(self, name: str) -> list[Threshold]:
        return [entry for entry in self.threshold if entry.class_name in (None, name)]

    def present_threshold(self, class_index: int) -> float | None:
        """The newest one on a class's score that holds for every segment and version."""
        entries = self.thresholds_of(self.classes[class_index]) if self.positive_index in (None, class_index) else []
        return next((entry.value for entry in reversed(entries) if entry.is_general), None)

    @property
    def threshold_columns(self) -> list[str]:
        return list(dict.fromkeys(column for entry in self.threshold for column in entry.where))

    def as_logged(self, score: float, class_index: int) -> float:
        """A class's score in the units of the log. Inside recallwatch, a higher one is always the likelier."""
        if self.scoring is Scoring.RAW and (self.has_one_score or self.question) and class_index != self.positive_index:
            score = 1 - score  # the other class has the mirror image of the one score
        return 0 - score if self.lower_is_positive else score

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """The classes of its summaries. A multi-label model's go on with the opposite of each class."""
        return self.classes + tuple(f"not {name}" for name in self.classes if self.multi_label)

    @property
    def questions(self) -> int:
        """How many a row answers."""
        return len(self.classes) if self.multi_label else 1

    @property
    def question(self) -> "Question | None":
        return self._question

    @property
    def whole(self) -> "Model":
        """The model whose sources this one reads: itself, unless it is a question."""
        return self._question.model if self._question else self

    def asking(self, index: int) -> "Model":
        """One class of a multi-label model, as a model of two classes whose second is the positive one."""
        name, opposite = self.answers[index :: len(self.classes)]

        def own(by_class: dict[str, Any]) -> dict[str, Any]:
            return {name: by_class[name]} if name in by_class else {}

        changes: dict[str, Any] = {
            "multi_label": False,
            "classes": (opposite, name),
            "positive": name,
            "unlabeled_as": self.unlabeled_as and opposite,
            "threshold": tuple(self.thresholds_of(name)),
            "floors": own(self.floors),
            "ceilings": own(self.ceilings),
            "segment_floors": tuple(one.model_copy(update={"floors": own(one.floors)}) for one in self.segment_floors),
        }
        # Not `model_copy`, which would carry the cached properties along.
        model = Model.model_construct(**{key: getattr(self, key) for key in Model.model_fields} | changes)
        model._name, model._question = self.name, Question(self, index)
        return model

    @property
    def has_label_times(self) -> bool:
        return bool(self.outcomes.time if self.outcomes else self.predictions.label_time)

    @property
    def has_weights(self) -> bool:
        return bool(self.predictions.weight or (self.outcomes and self.outcomes.weight))

    @property
    def patience(self) -> int:
        """`stale_after`, or its default."""
        return self.stale_after or 3 * self.window.nominal

    @property
    def cost_matrix(self) -> list[list[float]] | None:
        """The cost of each [true][predicted] pair. Of many classes, an error is a miss and a false alarm at once."""
        if self.costs is None:
            return None
        miss, alarm, positive = self.costs.false_negative, self.costs.false_positive, self.positive_index
        indexes = range(len(self.answers))
        wrong = [miss + alarm if positive is None else miss if true == positive else alarm for true in indexes]
        if self.multi_label:
            wrong = [miss if true < len(self.classes) else alarm for true in indexes]
        return [[0.0 if predicted == true else wrong[true] for predicted in indexes] for true in indexes]

    @property
    def named_segments(self) -> list[tuple[str, str]]:
        """Each column and value that a floor names. They are judged even without rows, and never fold."""
        return [(entry.segment, value) for entry in self.segment_floors for value in entry.values]

    def floors_for(self, segment: str, value: str) -> Floors:
        """The floors of one segment value. An entry that names the value wins over one for the whole column."""
        floors: Floors = {}
        for entry in sorted(self.segment_floors, key=lambda entry: bool(entry.values)):
            if entry.segment == segment and (not entry.values or value in entry.values):
                floors |= {name: floors.get(name, {}) | metrics for name, metrics in entry.floors.items()}
        return floors

    @model_validator(mode="before")
    @classmethod
    def _starts_in_utc(cls, data: Any, info: ValidationInfo) -> Any:
        (info.context or {})["zone"] = ZoneInfo("UTC")
        return data

    @field_validator("timezone")
    @classmethod
    def _shares_its_zone(cls, zone: ZoneInfo, info: ValidationInfo) -> ZoneInfo:
        (info.context or {})["zone"] = zone
        return zone

    @field_validator("classes", mode="before")
    @classmethod
    def _defaults_to_the_scores(cls, classes: Any, info: ValidationInfo) -> Any:
        if classes != ():
            return classes
        if "predictions" not in info.data:
            return []
        predictions = info.data["predictions"]
        labels = (info.data.get("outcomes") or predictions).label
        named = (names for names in (predictions.scores, labels, predictions.predicted) if isinstance(names, dict))
        if found := next(filter(None, named), None):
            return list(found)
        if info.data.get("multi_label"):
            raise ValueError("List the classes that a row may have.")
        return ["0", "1"]

    @field_validator("positive", "unlabeled_as")
    @classmethod
    def _is_a_class(cls, name: str | None, info: ValidationInfo) -> str | None:
        if not info.data.get("multi_label"):
            return name and _class_named(name, info)
        if name and (info.field_name == "positive" or name != NO_CLASS):
            raise ValueError(f"With `multi_label` there is no `positive`, and `unlabeled_as` can only be `{NO_CLASS}`.")
        return name

    @field_validator("floors", mode="before")
    @classmethod
    def _are_not_overall(cls, floors: Any) -> Any:
        if isinstance(floors, dict) and isinstance(floors.get("accuracy"), str):
            raise Misfit("`floors` are by class. A floor on accuracy goes in `overall_floors`.", "accuracy")
        return floors

    @field_validator("floors", "ceilings")
    @classmethod
    def _are_by_class(cls, mapping: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return _by_class(mapping, info)

    @field_validator("segment_floors")
    @classmethod
    def _name_segments(cls, entries: tuple[SegmentFloors, ...], info: ValidationInfo) -> tuple[SegmentFloors, ...]:
        for index, entry in enumerate(entries):
            if entry.segment not in info.data.get("segments", [entry.segment]):
                raise Misfit(f"Add {entry.segment!r} to `segments` first.", index, "segment")
        return tuple(
            entry.model_copy(update={"floors": _by_class(entry.floors, info, index, "floors")})
            for index, entry in enumerate(entries)
        )

    @field_validator("baseline", mode="plain")
    @classmethod
    def _is_a_range_or_a_test_set(cls, value: Any, info: ValidationInfo) -> TimeRange | Table | None:
        if value is None:
            return None
        is_source = isinstance(value, dict) and value.keys() & Table.model_fields.keys()
        return (Table if is_source else TimeRange).model_validate(value, context=info.context)

    @field_validator("threshold")
    @classmethod
    def _name_classes(cls, entries: tuple[Threshold, ...], info: ValidationInfo) -> tuple[Threshold, ...]:
        return tuple(
            entry.model_copy(update={"class_name": entry.class_name and _class_named(entry.class_name, info)})
            for entry in entries
        )

    @field_validator("labels")
    @classmethod
    def _are_prometheus_labels(cls, labels: dict[str, str]) -> dict[str, str]:
        for name in labels:
            if not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]*", name):
                raise Misfit("A label's name takes letters, digits and underscores, and starts with a letter.", name)
            if name in _OWN_LABELS:
                raise Misfit(f"Alerts already carry {name!r}. Choose another name.", name)
        return labels

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_fit(self)
        return self


@dataclass(frozen=True)
class Question:
    """Whether a row has one class of a multi-label model."""

    model: Model
    index: int
