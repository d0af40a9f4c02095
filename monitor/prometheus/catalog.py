"""Every gauge. The scrape, the backfill, the rules, the dashboards and the reference all take their names from here."""

from collections.abc import Iterable
from dataclasses import dataclass

from monitor.results import Kind
from monitor.stats.registry import CLASS_METRICS, COST_AND_DELAY_METRICS, OVERALL_METRICS, Metric
from monitor.windows import DAY, HOUR, MINUTE

JOB = "recallwatch"
DETAILED_CLASSES = 20  # a model with more classes gets detailed gauges only for those with a limit
CONFUSION_ERRORS = 100  # the cells off the diagonal that such a model keeps
# The longest time between two backfilled samples, by `backfill` label. Dashboards look back this far.
BACKFILL_STEPS = {"5m": 5 * MINUTE, "1h": HOUR, "1d": DAY}


@dataclass(frozen=True, eq=False)
class Gauge:
    name: str
    labels: tuple[str, ...]
    help: str

    def __str__(self) -> str:
        return self.name


class Group:
    """Gauges that share their first labels, and a table of the reference."""

    def __init__(self, title: str, *labels: str) -> None:
        self.title, self.labels = title, labels
        self.gauges: list[Gauge] = []
        GROUPS.append(self)

    def __call__(self, name: str, text: str, *more_labels: str) -> Gauge:
        self.gauges.append(Gauge(f"recallwatch_{name}", (*self.labels, *more_labels), text))
        return self.gauges[-1]


GROUPS: list[Group] = []


@dataclass(frozen=True)
class SummaryGauges:
    """The gauges that whole windows and their segments both have, by metric."""

    classes: dict[str, Gauge]
    intervals: dict[str, tuple[Gauge, Gauge]]
    support: Gauge
    overall: dict[str, Gauge]
    rows: Gauge
    labeled: Gauge


def _summary_gauges(by_class: Group, whole: Group, *, of_segments: bool) -> SummaryGauges:
    """Segments multiply series, so they get the gauges of a few metrics, and the interval of recall alone."""
    prefix = "segment_" if of_segments else ""

    def family(group: Group, metrics: Iterable[Metric]) -> dict[str, Gauge]:
        shown = (metric for metric in metrics if metric.gauged_by_segment or not of_segments)
        return {metric.name: group(prefix + metric.gauge, metric.help) for metric in shown}

    def limit(metric: Metric, side: str) -> Gauge:
        name = metric.gauge.replace(metric.name, f"{metric.name}_{side}")
        return by_class(prefix + name, f"The {side} end of the 95% interval of {metric.name}.")

    classes = family(by_class, CLASS_METRICS)
    intervals = {
        metric.name: (limit(metric, "lower"), limit(metric, "upper"))
        for metric in CLASS_METRICS
        if metric.interval and (metric.name == "recall" or not of_segments)
    }
    support = by_class(f"{prefix}support_rows", "Labelled rows of the class, unweighted.")
    overall = family(whole, (metric for metric in OVERALL_METRICS if metric.average_of is None))
    for averaged in CLASS_METRICS:
        overall |= family(whole, (metric for metric in OVERALL_METRICS if metric.average_of == averaged.name))
    rows = whole(f"{prefix}rows", "Accepted predictions, unweighted.")
    labeled = whole(f"{prefix}labeled_rows", "Accepted predictions that have a label, unweighted.")
    overall |= family(whole, COST_AND_DELAY_METRICS)
    return SummaryGauges(classes, intervals, support, overall, rows, labeled)


_class = Group("Metrics of a class", "model", "version", "window", "class")
_window = Group("Metrics of a window", "model", "version", "window")
WHOLE = _summary_gauges(_class, _window, of_segments=False)
# By the field of `monitor.stats.counts.ClassCounts`.
OUTCOMES = {
    "true_positive": _class("true_positives", "Weight of the class's cases that the model caught."),
    "false_negative": _class("false_negatives", "Weight of the class's cases that the model missed."),
    "false_positive": _class("false_positives", "Weight of the other rows that were predicted as the class."),
    "true_negative": _class("true_negatives", "Weight of the other rows that were not predicted as the class."),
}
CONFUSION = _class("confusion_rows", "Weight of the class's cases, by what the model predicted.", "predicted")
RELIABILITY_ROWS = _class("reliability_rows", "Weight of the labelled rows in a tenth of the score's range.", "bin")
RELIABILITY_EXPECTED = _class("reliability_expected_ratio", "Mean score of the labelled rows in the bin.", "bin")
RELIABILITY_OBSERVED = _class("reliability_observed_ratio", "Share of the bin's rows that are of the class.", "bin")
WINDOW_START = _window("window_start_timestamp_seconds", "When the window starts.")
WINDOW_END = _window("window_end_timestamp_seconds", "When the window ends.")
PROVISIONAL = _window("window_provisional", "1 while labels may still arrive for the window, 0 once it is final.")
KEPT = _window("window_kept", "1 if the source has since lost rows or labels, so the stored values are kept.")

_segment_class = Group("Metrics of a class in a segment", "model", "version", "window", "segment", "value", "class")
_segment = Group("Metrics of a segment", "model", "version", "window", "segment", "value")
SEGMENT = _summary_gauges(_segment_class, _segment, of_segments=True)
FOLDED = _window("segment_folded_ratio", "Share of the rows whose segment value is folded into (other).", "segment")

_fall = Group("Segments that fell", "model", "class", "segment", "value")
FALL_LOST = _fall("segment_fall_lost_cases", "How many more cases would have been caught at the usual recall.")
FALL_STATE = _fall("segment_fall_state", "0 final, 1 provisional, 2 suspected while labels are still missing.")
FALL_START = _fall("segment_fall_start_timestamp_seconds", "When the fall starts.")
FALL_END = _fall("segment_fall_end_timestamp_seconds", "When the fall ends, as far as is known.")
FALL_RECALL = _fall("segment_fall_recall_ratio", "Recall during the fall.")
FALL_USUAL = _fall("segment_fall_usual_recall_ratio", "The segment's own usual recall.")

_period = Group("Periods, for charts by prediction time", "model", "period", "slot")
PERIOD_START = _period("period_start_timestamp_seconds", "When the period in this slot starts.")
PERIOD_PROVISIONAL = _period("period_provisional", "1 while labels or windows may still arrive. Otherwise absent.")
PERIOD_COVERAGE = _period("period_label_coverage_ratio", "Share of the rows that have a label.")
PERIOD_VALUE = _period("period_value", "The metric, on the labels so far.", "class", "metric")
PERIOD_LOWER, PERIOD_UPPER = (
    _period(
        f"period_{side}",
        f"The {side} end of its 95% interval or, while labels are missing, of its possible range.",
        "class",
        "metric",
    )
    for side in ("lower", "upper")
)

_outlook = Group("Early warning", "model", "version", "class")
# Of the newest closed window, by the name in `monitor.checks.early_warning`.
EARLY_WARNING = {
    "score_shift": _outlook("score_shift", "Largest gap between the scores' distribution and the baseline's, 0 to 1."),
    "predicted_share_shift": _outlook("predicted_shift_ratio", "Share predicted as the class, minus the baseline's."),
    "estimated_recall": _outlook("estimated_recall_ratio", "Recall if scores mean what they did in the baseline."),
    "estimated_precision": _outlook(
        "estimated_precision_ratio", "Precision if scores mean what they did in the baseline. It is often far off."
    ),
    "estimated_pr_auc": _outlook("estimated_pr_auc", "PR-AUC if scores mean what they did in the baseline."),
}


@dataclass(frozen=True)
class CheckGauges:
    """The gauges that checks on whole windows and on segments both have."""

    limit: dict[Kind, Gauge]
    breached: dict[Kind, Gauge]
    state: Gauge
    value: Gauge
    unknown: Gauge
    since: Gauge
    silenced: Gauge
    dips: Gauge


def _check_gauges(group: Group, prefix: str, *, floors_only: bool = False) -> CheckGauges:
    limit: dict[Kind, Gauge] = {"floor": group(f"{prefix}floor", "The floor that the config sets.")}
    breached: dict[Kind, Gauge] = {
        "floor": group(f"{prefix}floor_breached", "1 while the floor is breached, else 0. Absent while unknown.")
    }
    if not floors_only:
        limit["drift"] = group("drift_limit", "The limit that the baseline sets for drift.")
        breached["drift"] = group(
            "drift_detected", "1 while drift is detected, else 0. Also 0 while unknown: see recallwatch_check_state."
        )
        limit["ceiling"] = group("ceiling", "The ceiling that the config sets.")
        breached["ceiling"] = group(
            "ceiling_breached", "1 while the ceiling is breached, else 0. Absent while unknown."
        )
        limit["output"] = group("output_limit", "The lowest acceptable flag rate, or the floor for estimated recall.")
        breached["output"] = group(
            "output_breached", "1 while the output check is breached, else 0. Absent while unknown."
        )
    return CheckGauges(
        limit,
        breached,
        group(f"{prefix}check_state", "0 ok, 1 below, 2 unknown, 3 breach.", "kind"),
        group(f"{prefix}check_value", "The metric over the stretch of windows that decided the state.", "kind"),
        group(f"{prefix}check_unknown", "1, with the reason, while the state is unknown.", "kind", "reason"),
        group(f"{prefix}breach_start_timestamp_seconds", "Start of the stretch that raised the open incident.", "kind"),
        group(f"{prefix}check_silenced", "1 while another alert covers this breach. Otherwise absent.", "kind"),
        group(
            f"{prefix}recurring_dips",
            "1 while dips recur in a pattern and nothing pages. Otherwise absent.",
            "pattern",
        ),
    )


_checks = Group("Checks", "model", "version", "class", "metric")
CHECKS = _check_gauges(_checks, "")
SEGMENT_CHECKS = _check_gauges(
    Group("Checks on a segment", "model", "version", "class", "metric", "segment", "value"),
    "segment_",
    floors_only=True,
)

OUTPUT_WARNING = _checks(
    "output_warning", "1 while an output check warns of a fault that is not yet a breach. Otherwise absent."
)
SHADOW_STATE = _checks(
    "shadow_check_state",
    "The state of a shadow version's check, which never alerts: 0 ok, 1 below, 2 unknown, 3 breach.",
    "kind",
)

_input = Group("Inputs", "model", "column")
INPUT_STATE = _input("input_state", "0 ok, 1 looks broken in the open window, 2 unknown, 3 broken.")
INPUT_BROKEN = _input("input_broken", "1, with how it broke, while its ticket is open. Otherwise absent.", "change")
INPUT_SINCE = _input("input_break_start_timestamp_seconds", "When the input broke, while its ticket is open.")
INPUT_EMPTY = _input("input_empty_ratio", "Share of the newest rows in which the input is empty.")
INPUT_DRIFT = _input("input_drift", "Distance of the newest values from the baseline's, 0 to 1. It opens no ticket.")

_alert = Group(
    "Alerts", "alert", "model", "version", "class", "metric", "segment", "value", "column", "source", "reason"
)
ALERT = _alert("alert", "1 while the daemon raises this alert. Otherwise absent.")
ALERT_TEXT = _alert("alert_text_timestamp_seconds", "When the alert's description was written.", "description")

_model = Group("Data and refreshes", "model")
SOURCE_UP = _model("source_up", "1 if the model's config is valid and the last refresh could read the sources, else 0.")
STATE_UP = _model("state_up", "1 if the last results were stored, else 0.")
SOURCE_OUTAGE = _model(
    "source_outage",
    "1 during an outage, while the results are frozen. Otherwise absent.",
    "source",
    "reason",
)
STRANDED_WINDOWS = _model("stranded_windows", "Windows that cannot become final, because their rows are gone.")
ROW_STORE_OK = _model(
    "row_store_ok", "0 while the row store cannot be used, and for 6 hours after it lost files. Else 1."
)
LAST_SUCCESS = _model("last_success_timestamp_seconds", "When a refresh last succeeded.")
REFRESH_DURATION = _model("refresh_duration_seconds", "How long the last refresh took.")
REFRESH_STARTED = _model("refresh_start_timestamp_seconds", "When the refresh now running began.")
REFRESH_INTERVAL = _model("refresh_interval_seconds", "The model's refresh setting.")
REFRESH_TIMEOUT = _model("refresh_timeout_seconds", "The model's timeout setting.")
AS_OF = _model("as_of_timestamp_seconds", "The time that the results take as now.")
STALE = _model("stale", "1 if predictions are stale or labels have stalled, else 0.")
PREDICTIONS_STALE = _model("predictions_stale", "1 if there is no prediction within stale_after, else 0.")
LABELS_STALLED = _model("labels_stalled", "1 if all labels have stopped, or those of one predicted class, else 0.")
NEWEST_PREDICTION = _model("newest_prediction_timestamp_seconds", "Time of the newest prediction.")
NEWEST_LABEL = _model("newest_label_timestamp_seconds", "Time of the newest label, or else of its prediction.")
ROWS_READ = _model("refresh_read_rows", "Rows that the last refresh read.")
REJECTED = _model("rejected_rows", "Rejected rows among all rows read.", "reason")
REJECTED_SHARE = _model("rejected_ratio", "Share of the newest 28 days' rows that were rejected.")
OUTCOMES_READ = _model("outcome_rows", "Outcomes read.")
UNMATCHED = _model("unmatched_outcome_rows", "Outcomes that match no prediction.")
AUDIT_OK = _model("audit_ok", "1 if the last scheduled audit was written, 0 if it failed.")
AUDIT_LAST_SUCCESS = _model("audit_last_success_timestamp_seconds", "When a scheduled audit was last written.")
AUDIT_DUE = _model("audit_due_timestamp_seconds", "When the oldest audit still unwritten fell due.")
EXPORT_OK = _model("export_ok", "1 if all of the model's series are in this scrape, else 0.")
DROPPED = _model("dropped_series", "Series left out because the scrape is at its limit.")
ALERTS_KNOWN = _model("alerts_known", "1 once the daemon has results. While it is 0, earlier alerts keep firing.")
MODEL_INFO = _model("model_info", "1, with the address of the status page, which ends in a slash.", "url")

_daemon = Group("The daemon")
RELOAD_OK = _daemon("config_reload_ok", "1 if all of the config on disk is in use, else 0.")
LAST_RELOAD = _daemon("config_loaded_timestamp_seconds", "When the config in use was loaded.")
