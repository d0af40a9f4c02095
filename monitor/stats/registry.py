"""Every metric, declared once. The config, the gauges, the JSON and the CSV follow from this, in this order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from monitor.stats import kernels
from monitor.stats.kernels import MetricInputs
from monitor.tables import Floats, Scoring


class Needs(Enum):
    """What a model's output must offer for a metric to be defined."""

    COUNTS = auto()  # a predicted class
    SCORES = auto()  # of any kind
    RANKS = auto()  # scores that order all rows
    PROBABILITIES = auto()  # at least that of the predicted class
    ALL_PROBABILITIES = auto()


_OFFERS = {
    None: {Needs.COUNTS},
    Scoring.PROBABILITY: set(Needs),
    Scoring.RAW: {Needs.COUNTS, Needs.SCORES, Needs.RANKS},
    Scoring.CONFIDENCE: {Needs.COUNTS, Needs.SCORES, Needs.PROBABILITIES},
}


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str  # in the config, the JSON and the CSV
    title: str  # in a sentence
    gauge: str  # after "recallwatch_"
    help: str
    kernel: Callable[[MetricInputs], Floats]
    interval: Callable[[MetricInputs], tuple[Floats, Floats]] | None = None  # the lower and upper 95% limits
    needs: Needs = Needs.COUNTS
    can_have_floor: bool = False
    can_have_ceiling: bool = False
    gauged_by_segment: bool = False
    average_of: str | None = None  # a metric of each class

    def is_defined(self, scoring: Scoring | None) -> bool:
        """`scoring` is None for a model without scores."""
        return self.needs in _OFFERS[scoring]


def _proportion(name: str, *, title: str, help: str) -> Metric:
    return Metric(
        name=name,
        title=title,
        gauge=f"{name}_ratio",
        help=help,
        kernel=partial(kernels.proportion, name),
        interval=partial(kernels.proportion_limits, name),
        can_have_floor=True,
        gauged_by_segment=True,
    )


def _averages(name: str) -> Iterator[Metric]:
    [title] = (metric.title for metric in CLASS_METRICS if metric.name == name)
    for average, kernel, how in (
        ("macro", partial(kernels.macro_average, name), "averaged over the classes where it is defined"),
        ("micro", partial(kernels.micro_average, name), "of all classes' counts added up"),
        ("weighted", partial(kernels.weighted_average, name), "averaged over the classes by their cases"),
    ):
        yield Metric(
            name=f"{name}_{average}",
            title=f"{average} {title}",
            gauge=f"{name}_{average}_ratio",
            help=f"{title.capitalize()} {how}.",
            kernel=kernel,
            average_of=name,
        )


CLASS_METRICS = (
    _proportion("recall", title="recall", help="Share of the class's cases that the model caught."),
    _proportion("precision", title="precision", help="Share of the rows predicted as the class that belong to it."),
    _proportion(
        "specificity",
        title="specificity",
        help="Share of the other classes' rows that were not predicted as the class.",
    ),
    _proportion("f1", title="F1", help="Harmonic mean of precision and recall."),
    Metric(
        name="pr_auc",
        title="PR-AUC",
        gauge="pr_auc",
        help="Area under the precision-recall curve, as average precision.",
        kernel=lambda inputs: inputs.windows.pr_auc,
        needs=Needs.RANKS,
        interval=partial(kernels.area_limits, "pr_auc"),
        can_have_floor=True,
        gauged_by_segment=True,
    ),
    Metric(
        name="roc_auc",
        title="ROC-AUC",
        gauge="roc_auc",
        help="Area under the ROC curve.",
        kernel=lambda inputs: inputs.windows.roc_auc,
        needs=Needs.RANKS,
        interval=partial(kernels.area_limits, "roc_auc"),
        can_have_floor=True,
        gauged_by_segment=True,
    ),
    Metric(
        name="prevalence",
        title="prevalence",
        gauge="prevalence_ratio",
        help="Share of the labelled rows that belong to the class.",
        kernel=kernels.prevalence,
    ),
    Metric(
        name="predicted_share",
        title="predicted share",
        gauge="predicted_ratio",
        help="Share of all rows, labelled or not, predicted as the class.",
        kernel=kernels.predicted_share,
    ),
    Metric(
        name="brier",
        title="brier",
        gauge="brier_score",
        help="Mean squared error of the class's score.",
        kernel=kernels.brier,
        needs=Needs.PROBABILITIES,
    ),
    Metric(
        name="ece",
        title="ECE",
        gauge="ece",
        help="Expected calibration error, over ten bins of the score.",
        kernel=lambda inputs: inputs.binned.ece,
        needs=Needs.PROBABILITIES,
        can_have_ceiling=True,
    ),
    Metric(
        name="mean_score",
        title="mean score",
        gauge="mean_score",
        help="Mean score of the labelled rows. It equals the prevalence if scores are calibrated.",
        kernel=lambda inputs: inputs.binned.mean_score,
        needs=Needs.PROBABILITIES,
    ),
    Metric(
        name="calibration_drift",
        title="calibration drift",
        gauge="calibration_drift",
        help="Log odds ratio of the outcome against the baseline, at equal scores.",
        kernel=lambda inputs: inputs.binned.drift,
        needs=Needs.SCORES,
        gauged_by_segment=True,
    ),
    Metric(
        name="calibration_tilt",
        title="calibration tilt",
        gauge="calibration_tilt",
        help="Like the drift, for high scores against low ones.",
        kernel=lambda inputs: inputs.binned.tilt,
        needs=Needs.SCORES,
    ),
    Metric(
        name="unseen_score_share",
        title="unseen score share",
        gauge="unseen_score_ratio",
        help="Share of the labelled rows scored where the baseline has none.",
        kernel=lambda inputs: inputs.binned.unseen_share,
        needs=Needs.SCORES,
    ),
)

OVERALL_METRICS = (
    Metric(
        name="accuracy",
        title="accuracy",
        gauge="accuracy_ratio",
        help="Share of the labelled rows predicted correctly.",
        kernel=kernels.accuracy,
        can_have_floor=True,
        gauged_by_segment=True,
    ),
    Metric(
        name="majority_accuracy",
        title="majority accuracy",
        gauge="majority_accuracy_ratio",
        help="Accuracy of always predicting the commonest class.",
        kernel=kernels.majority_accuracy,
    ),
    *_averages("precision"),
    *_averages("recall"),
    *_averages("f1"),
    Metric(
        name="balanced_accuracy",
        title="balanced accuracy",
        gauge="balanced_accuracy_ratio",
        help="Mean recall of the classes that have cases.",
        kernel=kernels.balanced_accuracy,
    ),
    Metric(
        name="kappa",
        title="kappa",
        gauge="kappa",
        help="Cohen's kappa.",
        kernel=kernels.kappa,
    ),
    Metric(
        name="mcc",
        title="MCC",
        gauge="mcc",
        help="Matthews correlation coefficient.",
        kernel=kernels.mcc,
    ),
    Metric(
        name="log_loss",
        title="log loss",
        gauge="log_loss",
        help="Mean negative log of the score given to the true class.",
        kernel=kernels.log_loss,
        needs=Needs.ALL_PROBABILITIES,
    ),
    Metric(
        name="label_coverage",
        title="label coverage",
        gauge="label_coverage_ratio",
        help="Share of the rows that have a label.",
        kernel=kernels.label_coverage,
        gauged_by_segment=True,
    ),
)

# Overall too, but in units of their own: money and time.
COST_AND_DELAY_METRICS = (
    Metric(
        name="cost",
        title="cost",
        gauge="cost",
        help="What the errors among the labelled rows cost, by the model's costs.",
        kernel=kernels.cost,
    ),
    Metric(
        name="label_delay_mean_seconds",
        title="mean label delay",
        gauge="label_delay_mean_seconds",
        help="Mean time from prediction to label.",
        kernel=kernels.mean_label_delay,
    ),
    Metric(
        name="label_delay_max_seconds",
        title="longest label delay",
        gauge="label_delay_max_seconds",
        help="Longest time from prediction to label.",
        kernel=kernels.longest_label_delay,
    ),
)

METRICS = {metric.name: metric for metric in (*CLASS_METRICS, *OVERALL_METRICS, *COST_AND_DELAY_METRICS)}
