"""The sections of a model's config that say what is expected of it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.tables import Table
from monitor.config.values import Amount, Instant, Location, Misfit, Name, Names, Period, Section, SegmentValues, Share
from monitor.errors import suggest
from monitor.stats.registry import CLASS_METRICS, OVERALL_METRICS


def _one_of(metrics: list[str]) -> BeforeValidator:
    def check(name: object) -> object:
        if name not in metrics:
            raise ValueError(f"Unknown metric. {suggest(str(name), metrics)}")
        return name

    return BeforeValidator(check)


FloorMetric = Annotated[str, _one_of([metric.name for metric in CLASS_METRICS if metric.can_have_floor])]
OverallMetric = Annotated[str, _one_of([metric.name for metric in OVERALL_METRICS if metric.can_have_floor])]
CeilingMetric = Annotated[str, _one_of([metric.name for metric in CLASS_METRICS if metric.can_have_ceiling])]


class Floor(Section):
    limit: Share
    rule: Literal["evidence", "independent", "plain"] = "evidence"

    @property
    def plain(self) -> bool:
        """Whether each final window is simply compared with the limit. One miss disproves a floor of 1."""
        return self.rule == "plain" or self.limit == 1


def _floor(value: Any) -> Any:
    return value if isinstance(value, dict) else {"limit": value}


Floors = dict[Name, dict[FloorMetric, Annotated[Floor, BeforeValidator(_floor)]]]
OverallFloors = dict[OverallMetric, Annotated[Floor, BeforeValidator(_floor)]]


class SegmentFloors(Section):
    segment: Name
    values: SegmentValues = ()  # none: every value of the column
    floors: Floors


class TimeRange(Section):
    start: Instant = Field(alias="from")
    end: Instant = Field(alias="to")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.end <= self.start:
            raise Misfit("`to` must be later than `from`. It is exclusive.", "to")
        return self


class Costs(Section):
    """Of two classes, the positive one's misses and false alarms. Of more, any class's."""

    false_negative: Amount = 0.0
    false_positive: Amount = 0.0


class Audit(Section):
    every: Period
    out: Location


class Leakage(Section):
    train: Table | None = None
    validation: Table | None = None
    features: Names = ()  # none: every column that has no other role
    feature_times: Names = ()
