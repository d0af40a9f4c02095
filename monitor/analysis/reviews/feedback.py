"""What to tell the user about feeding the answers back, given the config as it is."""

from collections.abc import Iterator

from monitor.config import Model, Outcomes
from monitor.wording import listing

_FILLED = "SELECT * REPLACE (coalesce(weight::DOUBLE, 1) AS weight) FROM source"


def steps_back(model: Model, *, has_labels: bool) -> Iterator[str]:
    """`has_labels` says whether there are ordinary ones, beside any reviews."""
    yield (
        "Label every one of these rows, whatever it turns out to be, and keep its id and weight as they are. "
        "Rows that you skip make recall look better than it is."
    )
    yield from _into_outcomes(model.outcomes, has_labels) if model.outcomes else _into_new_outcomes(model)
    if model.unlabeled_as is not None:
        yield "Remove `unlabeled_as`. The reviews stand for the unlabelled rows, which would else count twice."
    yield (
        "Set `labels_complete_after` to at least the time from a prediction to its review, such as 10d if you sample "
        "weekly. Only older windows count. If the baseline lacks labels of unflagged rows, move `baseline` into "
        "the reviewed time."
    )
    yield (
        "Next time, give the next period with --from and --to. Never work through two lists for the same period: "
        "`sample` leaves a period alone only once its answers are in."
    )


def _into_outcomes(outcomes: Outcomes, has_labels: bool) -> Iterator[str]:
    labels = outcomes.label.values() if isinstance(outcomes.label, dict) else [outcomes.label]
    columns = (*outcomes.id, *labels, *filter(None, [outcomes.time]), outcomes.weight or "weight")
    added = f"Add them to `outcomes`, with the columns {listing((f'`{name}`' for name in columns), len(columns))}."
    setting = "" if outcomes.weight else " Set `weight: weight` there."
    yield added + setting
    if not has_labels:
        return
    if outcomes.time:
        yield f"Leave `{outcomes.time}` empty in these rows, so that an ordinary label of the same row wins."
    else:
        yield "If one of these rows also gets an ordinary label, keep that one alone."
    if not outcomes.weight:
        filled = f" This `query` in `outcomes` fills it in: {_FILLED}" if outcomes.path and not outcomes.query else ""
        yield f"Your ordinary labels need a weight of 1, since one with an empty weight is rejected.{filled}"


def _into_new_outcomes(model: Model) -> Iterator[str]:
    ids = ", ".join(model.predictions.id)
    yield (
        "Labels beside the predictions cannot carry these weights, so all labels must come from `outcomes`. Remove "
        f"`label` and `label_time` from `predictions`, and add: outcomes: {{path: labels/, id: [{ids}], label: label, "
        "weight: weight}. Put these rows there, and your ordinary labels with a weight of 1. docs/reviews.md shows how "
        "to read those from where they are."
    )
