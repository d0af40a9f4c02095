"""The sections of a config that say what the columns of a source are called."""

from typing import Self

from pydantic import Field, model_validator

from monitor.config.sources import SourceConfig
from monitor.config.values import Misfit, Name, Names


class Table(SourceConfig):
    """Rows with a model's output or their labels. In a test, training or validation set, a column that is left out
    has the name that it has in the predictions or outcomes."""

    id: Names = ()
    time: Name | None = None
    score: Name | None = None
    scores: dict[Name, Name] = Field(default_factory=dict)
    predicted: Name | None = None
    version: Name | None = None
    weight: Name | None = None
    cluster: Name | None = None
    label: Name | None = None
    label_time: Name | None = None

    @model_validator(mode="after")
    def _scores_one_way(self) -> Self:
        if self.score and self.scores:
            raise Misfit("Give `score` (two classes) or `scores` (a column per class), not both.", "scores")
        if len(self.scores) == 1:
            raise Misfit(
                "`scores` needs a column for every class. For one column and two classes, use `score`.", "scores"
            )
        return self


class Predictions(Table):
    time: Name

    @model_validator(mode="after")
    def _has_an_output(self) -> Self:
        if not (self.score or self.scores or self.predicted):
            raise Misfit("Name the model's output: `score`, `scores` or `predicted`.")
        if self.label_time and not self.label:
            raise Misfit("`label_time` goes with `label`. For a second source, use `time` in `outcomes`.", "label_time")
        return self


class Outcomes(SourceConfig):
    id: Names = Field(min_length=1)
    label: Name
    time: Name | None = None
    weight: Name | None = None
