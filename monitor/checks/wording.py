"""The sentences of checks and incidents."""

from math import exp

from monitor.results import Subject
from monitor.stats.counts import PROPORTIONS
from monitor.windows import DAY, Calendar, to_datetime

NAMES = {"f1": "F1", "pr_auc": "PR-AUC", "roc_auc": "ROC-AUC", "ece": "ECE"}

# Why a check is unknown, by `Check.reason`.
REASONS = {
    "no_baseline": "there is no baseline that measures this yet",
    "no_evidence": "no final window has measured this yet",
    "no_cases": "no case has been seen over a stretch that should have held ten or more",
    "never_final": "old windows still have unlabelled rows and cannot become final; set `labels_complete_after`",
    "only_flagged_labeled": "the source has only ever labelled rows of one predicted class, so errors in the others "
    "cannot be seen; label a sample of those too",
    "one_class_labeled": "only one class has ever been labelled; if no label means the other, set `unlabeled_as`",
    "uneven_labels": "rows of one predicted class are labelled at least twice as often as another's; "
    "give the outcomes a `weight` of 1 over their chance of review",
}

_COUNTED = {
    "recall": "caught {successes:,.0f} of {trials:,.0f}",
    "precision": "was right on {successes:,.0f} of {trials:,.0f} flagged",
    "specificity": "left {successes:,.0f} of {trials:,.0f} other cases unflagged",
    "f1": "F1 was {value} ({successes:,.0f} caught, {failures:,.0f} missed or wrongly flagged)",
}
_CONTRASTS = ("the same scores", "", "low scores", "middling scores", "high scores")


def name(metric: str) -> str:
    return NAMES.get(metric, metric)


def amount(metric: str, value: float) -> str:
    if metric in PROPORTIONS and metric != "f1":
        return f"{round(100 * value, 1 if value < 0.99 else 3):g}%"
    return f"{round(value, 3 if 0.01 < value < 0.99 else 5):g}"


def proportion(metric: str, value: float, successes: float, failures: float, squares: float, *, doubted: bool) -> str:
    trials, shown = successes + failures, amount(metric, value)
    if trials == squares:
        words = _COUNTED[metric].format(successes=successes, failures=failures, trials=trials, value=shown)
    else:
        words = f"weighted {name(metric)} was {shown} over {trials**2 / max(squares, 1e-300):,.0f} effective cases"
    return f"at best, with labels still missing, {words}" if doubted else words


def area(metric: str, value: float, cases: float, prevalence: float) -> str:
    return f"{name(metric)} was {amount(metric, value)} over {cases:,.0f} cases ({100 * prevalence:.3g}% of rows)"


def odds(contrast: int, shift: float) -> str:
    if contrast == 1:
        return f"scores have been {'less' if shift > 0 else 'more'} confident for their outcomes than in the baseline"
    return f"at {_CONTRASTS[contrast]}, the outcome had {exp(shift):.2f} times the baseline's odds"


def ece(value: float, bias: float) -> str:
    return f"ECE was {amount('ece', value)} (up to {amount('ece', min(bias, value))} of it noise)"


def moment(calendar: Calendar, time: int) -> str:
    local = to_datetime(time, calendar.zone)
    return f"{local.day} {local:%B %Y}" + ("" if calendar.width.nominal >= DAY else f" {local:%H:%M}")


def sentence(subject: Subject, limit: float, words: str, since: str) -> str:
    if subject.metric == "calibration":
        bound = f"ordinary days stay within a factor of {exp(limit):.2f}"
    else:
        bound = f"the {'drift limit' if subject.kind == 'drift' else subject.kind} is {amount(subject.metric, limit)}"
    return f"{words} since {since}; {bound}"
