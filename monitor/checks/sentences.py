"""The sentences of checks and incidents."""

from math import exp

from monitor.results import Subject
from monitor.wording import metric_name, metric_value, percent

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


def proportion(metric: str, value: float, successes: float, failures: float, squares: float, *, at_best: bool) -> str:
    trials, shown = successes + failures, metric_value(metric, value)
    if trials == squares:
        words = _COUNTED[metric].format(successes=successes, failures=failures, trials=trials, value=shown)
    else:
        cases = trials**2 / max(squares, 1e-300)
        words = f"weighted {metric_name(metric)} was {shown} over {cases:,.0f} effective cases"
    return f"at best, with labels still missing, {words}" if at_best else words


def area(metric: str, value: float, cases: float, prevalence: float) -> str:
    shown = metric_value(metric, value)
    return f"{metric_name(metric)} was {shown} over {cases:,.0f} cases ({percent(prevalence)} of rows)"


def odds(contrast: int, shift: float) -> str:
    if contrast == 1:
        return f"scores have been {'less' if shift > 0 else 'more'} confident for their outcomes than in the baseline"
    return f"at {_CONTRASTS[contrast]}, the outcome had {exp(shift):.2f} times the baseline's odds"


def ece(value: float, bias: float) -> str:
    return f"ECE was {metric_value('ece', value)} (up to {metric_value('ece', min(bias, value))} of it noise)"


def sentence(subject: Subject, limit: float, words: str, since: str) -> str:
    if subject.metric == "calibration":
        bound = f"ordinary days stay within a factor of {exp(limit):.2f}"
    else:
        bound = (
            f"the {'drift limit' if subject.kind == 'drift' else subject.kind} is {metric_value(subject.metric, limit)}"
        )
    return f"{words} since {since}; {bound}"
