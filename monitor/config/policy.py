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
    limit: Share = Field(description="The lowest value that you accept.")
    rule: Literal["evidence", "independent", "plain"] = Field(
        default="evidence",
        description="`evidence` pages when chance cannot explain the misses. `independent` does the same but takes "
        "all rows as independent, so it pages sooner and can page on one bad day. `plain` compares each "
        "window with the limit.",
    )

    @property
    def plain(self) -> bool:
        """Whether each final window is simply compared with the limit. One miss disproves a floor of 1."""
        return self.rule == "plain" or self.limit == 1


def _floor(value: Any) -> Any:
    return value if isinstance(value, dict) else {"limit": value}


Floors = dict[Name, dict[FloorMetric, Annotated[Floor, BeforeValidator(_floor)]]]
OverallFloors = dict[OverallMetric, Annotated[Floor, BeforeValidator(_floor)]]


class SegmentFloors(Section):
    segment: Name = Field(description="A column that is listed in `segments`.")
    values: SegmentValues = Field(
        default=(), description="The values that get these floors. By default every value does.", examples=["[fr, de]"]
    )
    floors: Floors = Field(description="The floors, written like those of the model.")


class TimeRange(Section):
    start: Instant = Field(alias="from", description="The start of the baseline.")
    end: Instant = Field(alias="to", description="The end of the baseline, which is not included.")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.end <= self.start:
            raise Misfit("`to` must be later than `from`. It is exclusive.", "to")
        return self


class Costs(Section):
    """Of two classes, the positive one's misses and false alarms. Of more, any class's."""

    false_negative: Amount = Field(default=0.0, description="The cost of a missed case.")
    false_positive: Amount = Field(default=0.0, description="The cost of a false alarm.")


class Audit(Section):
    every: Period = Field(description="The length of the period that each audit covers.", examples=["1mo"])
    out: Location = Field(description="The folder that the reports go to.")


class Leakage(Section):
    train: Table | None = Field(default=None, description="The training set.")
    validation: Table | None = Field(default=None, description="The validation set.")
    features: Names = Field(
        default=(),
        description="The columns that might give the label away. By default these are the segments and the first 50 "
        "columns that have no other role.",
    )
    feature_times: Names = Field(default=(), description="Columns that say when the value of a feature became known.")
