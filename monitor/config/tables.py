"""The sections of a config that say what the columns of a source are called."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from monitor.config.sources import SourceConfig
from monitor.config.values import Misfit, Name, Names


def _one_or_by_class(value: Any) -> Any:
    return TypeAdapter(dict[Name, Name] if isinstance(value, dict) else Name).validate_python(value)


ColumnName = Annotated[Name, "the name of a column, or a path into one"]
# One column that holds all of a row's values, or a column for each class.
ByClass = Annotated[str | dict[str, str], PlainValidator(_one_or_by_class)]


class Table(SourceConfig):
    """Rows with a model's output or their labels. In a test, training or validation set, a column that is left out
    has the name that it has in the predictions or outcomes."""

    id: Names = Field(
        default=(),
        description="What identifies a prediction. It is required with `outcomes`. It also makes a repeated row count "
        "once.",
        examples=["[order_id, line]"],
    )
    time: ColumnName | None = Field(default=None, description="When the prediction was made.")
    score: ColumnName | None = Field(
        default=None, description="For two classes, the score of the `positive` class.", examples=["output.proba[1]"]
    )
    scores: ByClass = Field(
        default_factory=dict,
        description="The scores of all classes, in place of `score`.",
        examples=["{cat: p_cat, dog: p_dog}"],
    )
    predicted: ByClass | None = Field(
        default=None,
        description="The class that the model chose. It takes the place of `threshold`. Only a multi-label model may "
        "have a column for each class.",
    )
    confidence: ColumnName | None = Field(
        default=None, description="The probability of the class in `predicted`, if the log has no other score."
    )
    version: ColumnName | None = Field(
        default=None, description="The version of the model. Each version gets metrics and a baseline of its own."
    )
    weight: ColumnName | None = Field(default=None, description="How much the row counts, from 0 up.")
    cluster: ColumnName | None = Field(
        default=None,
        description="What related rows share, such as a card number. Their cases are then not taken as independent "
        "evidence. A row with an empty value belongs to no cluster.",
    )
    label: ByClass | None = Field(
        default=None,
        description="The true class, if it is in the same table. Only a multi-label model may have a column for each "
        "class.",
    )
    label_time: ColumnName | None = Field(default=None, description="When `label` became known.")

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
    time: ColumnName = Field(description="When the prediction was made. This decides the row's window.")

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
    id: Names = Field(
        min_length=1,
        description="What matches the `id` of a prediction. Several columns must be in the same order as there.",
    )
    label: ByClass = Field(description="The true class. Only a multi-label model may have a column for each class.")
    time: ColumnName | None = Field(
        default=None, description="When the label became known. Of several outcomes for one id, the latest counts."
    )
    weight: ColumnName | None = Field(
        default=None,
        description="Multiplies the weight of the prediction. If you review a sample, it is 1 over the chance of "
        "being reviewed.",
    )
