"""The config of one model."""

import re
from functools import cached_property
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from monitor import limits
from monitor.config.policy import Audit, CeilingMetric, Costs, Floors, Leakage, SegmentFloors, Threshold, TimeRange
from monitor.config.tables import Outcomes, Predictions, Table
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
from monitor.errors import suggest
from monitor.stats.registry import METRICS, Needs
from monitor.windows import DAY, MINUTE, Calendar, Width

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


def _thresholds(value: Any) -> Any:
    return [step if isinstance(step, dict) else {"value": step} for step in as_list(value)]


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


class Model(Section):
    timezone: Zone = ZoneInfo("UTC")
    predictions: Predictions
    outcomes: Outcomes | None = None
    classes: Names = Field((), validate_default=True)
    positive: Name | None = None
    threshold: Annotated[tuple[Threshold, ...], BeforeValidator(_thresholds)] = ()
    window: Period = Width(DAY)
    refresh: Interval = 5 * MINUTE
    reconcile: Interval = DAY
    timeout: Interval = 10 * MINUTE
    stale_after: Interval | None = None
    labels_complete_after: Duration | None = None
    unlabeled_as: Name | None = None
    baseline: TimeRange | Table | None = None
    segments: Names = Field((), max_length=limits.SEGMENT_COLUMNS)
    max_segment_values: Count = 100
    floors: Floors = Field(default_factory=dict)
    segment_floors: tuple[SegmentFloors, ...] = ()
    ceilings: dict[Name, dict[CeilingMetric, Share]] = Field(default_factory=dict)
    fixes: Annotated[tuple[Instant, ...], BeforeValidator(as_list)] = ()
    costs: Costs | None = None
    labels: dict[Name, Name] = Field(default_factory=dict)  # for routing its alerts
    audit: Audit | None = None
    leakage: Leakage = Field(default_factory=Leakage)
    _name: str = ""

    @property
    def name(self) -> str:
        return self._name

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.window, self.timezone)

    @cached_property
    def positive_index(self) -> int | None:
        """None unless there are two classes."""
        if len(self.classes) != 2:
            return None
        try:
            return find_class(self.positive or "1", self.classes)
        except ValueError:
            return None if self.predictions.score else 1

    @property
    def has_scores(self) -> bool:
        return bool(self.predictions.score or self.predictions.scores)

    def supports(self, metric: str) -> bool:
        """Whether the model's output offers what the metric needs."""
        return METRICS[metric].needs is Needs.COUNTS or self.has_scores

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
        indexes = range(len(self.classes))
        wrong = [miss + alarm if positive is None else miss if true == positive else alarm for true in indexes]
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
        return list(info.data["predictions"].scores or ("0", "1")) if "predictions" in info.data else []

    @field_validator("positive", "unlabeled_as")
    @classmethod
    def _is_a_class(cls, name: str | None, info: ValidationInfo) -> str | None:
        return name and _class_named(name, info)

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
    def _is_in_order(cls, steps: tuple[Threshold, ...]) -> tuple[Threshold, ...]:
        for index in range(1, len(steps)):
            start, before = steps[index].start, steps[index - 1].start
            if start is None or (before is not None and start <= before):
                raise Misfit("List thresholds oldest first, each later one as {from: 2026-03-01, value: 0.4}.", index)
        return steps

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
        self._check_classes()
        self._check_output()
        self._check_labels()
        return self

    def _check_classes(self) -> None:
        classes = self.classes
        if not 2 <= len(classes) <= limits.CLASSES:
            raise Misfit(f"A model has from 2 to {limits.CLASSES:,} classes, not {len(classes):,}.", "classes")
        if len({name.strip() for name in classes}) < len(classes):
            raise Misfit("Two classes differ only by outer spaces, which labels ignore.", "classes")
        if self.positive and len(classes) > 2:
            raise Misfit("`positive` is for two classes only.", "positive")
        for key, table in (("predictions", self.predictions), ("baseline", self.baseline)):
            if not isinstance(table, Table):
                continue
            if table.score and len(classes) > 2:
                raise Misfit("With more than two classes, give `scores`: a column per class.", key, "score")
            for name in table.scores:
                if name not in classes:
                    raise Misfit(f"{name!r} is not in `classes`. {suggest(name, classes)}", key, "scores", name)
            if table.scores and (missing := [name for name in classes if name not in table.scores]):
                raise Misfit(f"The class {missing[0]!r} has no score column.", key, "scores")
        if self.predictions.score and self.positive_index is None:
            raise Misfit(f"Say which class `score` is the probability of, such as `positive: {classes[1]}`.", "classes")

    def _check_output(self) -> None:
        predictions = self.predictions
        if predictions.score and not predictions.predicted and not self.threshold:
            raise Misfit(
                "`threshold` is required with `score`: give the one used in production, or a `predicted` column.",
                "predictions",
                "score",
            )
        if self.threshold and len(self.classes) > 2:
            raise Misfit("`threshold` is for two classes. Of more, the highest score or `predicted` wins.", "threshold")
        sections: list[tuple[str, dict[str, Any]]] = [("floors", self.floors), ("ceilings", self.ceilings)]
        for key, by_class in sections + [("segment_floors", entry.floors) for entry in self.segment_floors]:
            for name, metrics in by_class.items():
                if needy := sorted(metric for metric in metrics if not self.supports(metric)):
                    raise Misfit(f"{needy[0]} needs `score` or `scores` in `predictions`.", key, name, needy[0])

    def _check_labels(self) -> None:
        predictions, outcomes = self.predictions, self.outcomes
        if (outcomes is None) == (predictions.label is None):
            raise Misfit("Say where the labels are: either `label` in `predictions`, or an `outcomes` source.")
        if outcomes and len(predictions.id) != len(outcomes.id):
            raise Misfit("To be joined, `predictions` needs an `id` with as many columns as this.", "outcomes", "id")
        late = (
            "outcomes" if outcomes else "label_time" if predictions.label_time else self.unlabeled_as and "unlabeled_as"
        )
        if late and self.labels_complete_after is None:
            raise Misfit(
                f"`labels_complete_after` is required with `{late}`: how long labels take to arrive, such as 45d."
            )
