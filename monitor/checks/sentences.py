"""The sentences of checks and incidents."""

from monitor.results import Subject
from monitor.wording import listing, metric_name, metric_value, percent

# Why a check is unknown, by `Check.reason`.
REASONS = {
    "no_baseline": "there is no baseline that measures this yet",
    "no_evidence": "no final window has measured this yet",
    "no_cases": "no case has been seen over a stretch that should have held ten or more",
    "never_final": "old windows still have unlabelled rows and cannot become final; set `labels_complete_after`",
    "only_flagged_labeled": "the source has only ever labelled rows of one predicted class, so errors in the others "
    "cannot be seen; `recallwatch sample` picks rows to review",
    "one_class_labeled": "only one class has ever been labelled; if no label means the other, set `unlabeled_as`, "
    "or else review the rows that `recallwatch sample` picks",
    "only_tagged_labeled": "only rows with a class seem to get a label; "
    "if no label means no class, set `unlabeled_as: none`",
    "too_few_cases": "the final cases are worth fewer than 20 independent ones, which is too few to judge",
    "old_evidence": "the newest 20 final cases are too old for a class that is usually this frequent; "
    "check that its rows and labels still arrive",
    "rejected_cases": "labelled cases were rejected for their score, weight or prediction; mend those rows",
    "rejected_labels": "labels were rejected and may hide errors; if they mean one of `classes`, "
    "rename them at the source or with `query`",
    "unreported_misses": "misses have almost stopped, and the number of cases has fallen by as much; "
    "check that the labels of unflagged rows still arrive",
    "unlabeled_segment": "the newest unflagged rows have almost no labels, so misses there would not show; "
    "check that their labels still arrive",
    "stale": "the predictions or labels have stopped, so there is no recent evidence",
    "lacks_rows": "the source has lost rows, so there is no recent evidence",
    "too_many_rejected": "over 1% of the newest 28 days' rows were rejected",
    "uneven_labels": "rows of one predicted class are labelled more often than another's; "
    "`recallwatch sample` picks rows to review, with a `weight` of 1 over their chance",
}

DATED_BY_EVIDENCE = (
    "Incidents are dated by the rows that decided them. An alert that waits for labels fires and clears later: "
    "the command `backtest` gives those dates."
)
NOT_YET_CLEARED = "which is not yet enough to clear it. If a fix is live, add its time to `fixes` to end the page"

_COUNTED = {
    "recall": "caught {successes:,.0f} of {trials:,.0f} ({share})",
    "precision": "was right on {successes:,.0f} of {trials:,.0f} flagged ({share})",
    "specificity": "left {successes:,.0f} of {trials:,.0f} other cases unflagged ({share})",
    "accuracy": "was right on {successes:,.0f} of {trials:,.0f} rows ({share})",
    "f1": "F1 was {value} ({successes:,.0f} caught, {failures:,.0f} missed or wrongly flagged)",
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKEND = [5, 6]
_NIGHT = {*range(20, 24), *range(8)}


def counted(metric: str, value: float, limit: float, successes: float, failures: float) -> str:
    shown = metric_value(metric, value)
    share = f"{value:.0%}" if 0.1 <= value < 0.99 and abs(value - limit) >= 0.01 else shown
    return _COUNTED[metric].format(
        successes=successes, failures=failures, trials=successes + failures, value=shown, share=share
    )


def at_best(metric: str, words: str, on_labels_so_far: float | None) -> str:
    best = f"at best, if every missing label proves the model right, {words}"
    if on_labels_so_far is None:
        return best
    return f"{metric_name(metric)} is {metric_value(metric, on_labels_so_far)} on the labels so far; {best}"


def weighted(metric: str, value: float, cases: float) -> str:
    return f"weighted {metric_name(metric)} was {metric_value(metric, value)} over {cases:,.0f} effective cases"


def area(metric: str, value: float, cases: float, prevalence: float) -> str:
    shown = metric_value(metric, value)
    return f"{metric_name(metric)} was {shown} over {cases:,.0f} cases ({percent(prevalence)} of rows)"


def odds(scored: str, seen: float, usual: float, *, tilt: float | None) -> str:
    """`seen` is the share of cases among the rows with these scores, and `usual` is that share in the baseline."""
    words = f"rows scored {scored} turned out {percent(seen)} (in the baseline they turned out {percent(usual)})"
    return words if tilt is None else f"scores were {'less' if tilt > 0 else 'more'} confident than before: {words}"


def ece(value: float, bias: float) -> str:
    return f"ECE was {metric_value('ece', value)} (up to {metric_value('ece', min(bias, value))} of it noise)"


def bound(subject: Subject, limit: float, baseline: float | None = None) -> str:
    """The end of a check's sentence, which names the limit or the baseline's value."""
    if subject.kind != "drift":
        return f"; the {subject.kind} is {metric_value(subject.metric, limit)}"
    return "" if baseline is None else f"; the baseline had {metric_value(subject.metric, baseline)}"


def doubted(metric: str, reason: str, seen: str, at_worst: float | None) -> str:
    worst = (
        "" if at_worst is None else f"{metric_name(metric)} could be as low as {metric_value(metric, at_worst)}, since "
    )
    return f"{worst}{REASONS[reason]}. Seen: {seen}"


def dips(metric: str, when: str, value: float, elsewhere: float) -> str:
    shown, other = metric_value(metric, value), metric_value(metric, elsewhere)
    return f"{metric_name(metric)} dips {when}: {shown} then and {other} at other times"


def on_weekdays(days: list[int]) -> str:
    """Monday is 0."""
    names = listing((_WEEKDAYS[day] for day in days), most=7)
    return f"every weekend, on {names}" if days == _WEEKEND else f"every {names}"


def at_hours(firsts: list[int], length: int) -> str:
    """Words for the windows that start at the hours `firsts` and last `length` hours."""
    hours = {(first + step) % 24 for first in firsts for step in range(length)}
    starts = sorted(hour for hour in hours if (hour - 1) % 24 not in hours)
    ends = (next(end % 24 for end in range(start, start + 24) if end % 24 not in hours) for start in starts)
    spans = listing(f"from {start:02}:00 to {end:02}:00" for start, end in zip(starts, ends, strict=True))
    return f"every {'night' if 3 * len(hours & _NIGHT) >= 2 * len(hours) else 'day'} {spans}"
