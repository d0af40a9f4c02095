"""The sections of a config that say what the columns of a source are called."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from monitor.config.sources import SourceConfig
from monitor.config.values import Misfit, Name, Names


def _one_or_by_class(value: Any) -> Any:
    return TypeAdapter(dict[Name, Name] if isinstance(value, dict) else Name).validate_python(value)


# One column that holds all of a row's values, or a column for each class.
ByClass = Annotated[str | dict[str, str], PlainValidator(_one_or_by_class)]


class Table(SourceConfig):
    """Rows with a model's output or their labels. In a test, training or validation set, a column that is left out
    has the name that it has in the predictions or outcomes."""

    id: Names = ()
    time: Name | None = None
    score: Name | None = None
    scores: ByClass = Field(default_factory=dict)
    predicted: ByClass | None = None
    confidence: Name | None = None
    version: Name | None = None
    weight: Name | None = None
    cluster: Name | None = None
    label: ByClass | None = None
    label_time: Name | None = None

    @property
    def label_columns(self) -> list[str]:
        return list(self.label.values()) if isinstance(self.label, dict) else list(filter(None, [self.label]))

    @property
    def has_scores(self) -> bool:
        return bool(self.score or self.scores or self.confidence)

    @model_validator(mode="after")
    def _scores_one_way(self) -> Self:
        if self.score and self.scores:
            raise Misfit("Give `score` (two classes) or `scores` (a column per class), not both.", "scores")
        if self.confidence and (self.score or self.scores):
            raise Misfit("`confidence` takes the place of `score` or `scores`. Give one of them.", "confidence")
        if isinstance(self.scores, dict) and len(self.scores) == 1:
            raise Misfit(
                "`scores` needs a column for every class. For one column and two classes, use `score`.", "scores"
            )
        return self


class Predictions(Table):
    time: Name

    @model_validator(mode="after")
    def _has_an_output(self) -> Self:
        if self.confidence and not self.predicted:
            raise Misfit("`confidence` is the probability of the class in `predicted`. Name that too.", "confidence")
        if not (self.score or self.scores or self.predicted):
            raise Misfit("Name the model's output: `score`, `scores` or `predicted`.")
        if self.label_time and not self.label:
            raise Misfit("`label_time` goes with `label`. For a second source, use `time` in `outcomes`.", "label_time")
        return self


class Outcomes(SourceConfig):
    id: Names = Field(min_length=1)
    label: ByClass
    time: Name | None = None
    weight: Name | None = None
