"""`sample`: the unlabelled rows to review, with the weights that make recall measurable."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from monitor.analysis.asking import class_asked_for
from monitor.analysis.finding import CannotAnalyse, Finding, ReportTable, Scope
from monitor.analysis.reviews.candidates import Candidates, read_candidates
from monitor.analysis.reviews.drawing import WEIGHT_DIGITS, Draw, draw, earlier_draw, reviewed_stretch
from monitor.analysis.reviews.feedback import steps_back
from monitor.analysis.reviews.odds import ClassOdds, odds_of, worth_of_a_review
from monitor.analysis.reviews.promise import Promise, promise_of
from monitor.analysis.sampling import in_doubt
from monitor.checks.standing import FEWEST_CASES
from monitor.config import Model
from monitor.engine.query import Mark
from monitor.errors import InputError
from monitor.tables import Bools, Ints
from monitor.windows import EARLIEST, LATEST
from monitor.wording import percent, plural, wall_clock

WEIGHT = "weight"
_NEARLY_ALL = 0.99
_MOST_PROMISES = 5  # in the verdict


@dataclass(frozen=True, eq=False)
class _Choice:
    drawn: Draw
    classes: list[ClassOdds]
    notes: tuple[str, ...] = ()


def choose_reviews(model: Model, now: int, scope: Scope, count: int) -> Finding:
    _refuse_unfit(model, count)
    candidates = read_candidates(model, now)
    start, end = EARLIEST if scope.start is None else scope.start, LATEST if scope.end is None else scope.end
    asked = (candidates.time >= start) & (candidates.time < end)
    if not asked.any():
        raise CannotAnalyse(f"{model.name} has no prediction with an id in this period. Check --from and --to.")
    _refuse_partly_labelled(candidates, asked)
    in_queue = _in_the_usual_queue(candidates, now, asked)
    choice = _choose(candidates, _watched_classes(model, scope), asked, asked & ~in_queue, count)
    finding = _finding(candidates, choice, tuple(_left_out(candidates, asked, in_queue)))
    if finding.status == "fine" and candidates.share < 1:
        return in_doubt(finding, "the log is too large to hold, and rows outside its sample may lack a label")
    return finding


def _refuse_unfit(model: Model, count: int) -> None:
    if count < 1:
        raise InputError("--rows: ask for at least 1 row.")
    if not model.predictions.id:
        raise CannotAnalyse(f"Reviews are joined to predictions by an id. Add `id` to the predictions of {model.name}.")
    if WEIGHT in map(str.casefold, model.predictions.id):
        raise CannotAnalyse(f"An id column of {model.name} is called `{WEIGHT}`, like the weights. Rename it.")


def _refuse_partly_labelled(candidates: Candidates, asked: Bools) -> None:
    for index in range(candidates.model.questions if candidates.model.multi_label else 0):
        rows, _ = candidates.rows_for(index)
        if (asked & candidates.is_labelled & (rows.label == rows.classes)).any():
            raise CannotAnalyse(
                f"Some rows are labelled for other classes but not for {candidates.model.classes[index]}, and a row's "
                "one weight cannot suit both. Give each class a model of its own, or label all classes of a row."
            )


def _watched_classes(model: Model, scope: Scope) -> list[int]:
    if scope.class_name is not None:
        return [class_asked_for(model, scope.class_name)]
    floored = [index for index, name in enumerate(model.classes) if "recall" in model.floors.get(name, {})]
    return floored or (list(range(len(model.classes))) if model.positive_index is None else [model.positive_index])


def _in_the_usual_queue(candidates: Candidates, now: int, asked: Bools) -> Bools:
    """Recent rows with a prediction whose rows all get a label anyway, as flagged ones often do."""
    is_recent = candidates.time >= now - (candidates.model.labels_complete_after or 0)
    predicted, unlabelled = candidates.columns["predicted"], asked & candidates.is_unlabelled
    kinds, older = np.unique(predicted[~is_recent], return_counts=True)
    lacking = np.bincount(kinds.searchsorted(predicted[~is_recent & ~candidates.is_labelled]), minlength=len(kinds))
    labelled = (older - lacking) * candidates.share / candidates.labelled_share
    in_queue = unlabelled & is_recent
    in_queue[in_queue] = np.isin(predicted[in_queue], kinds[labelled > _NEARLY_ALL * (labelled + lacking)])
    return np.asarray(in_queue & (unlabelled & ~in_queue).any())


def _choose(candidates: Candidates, watched: list[int], asked: Bools, allowed: Bools, count: int) -> _Choice:
    def classes_taught_by(rows: Bools) -> list[ClassOdds]:
        return [odds_of(candidates, index, asked, rows & candidates.is_labelled) for index in watched]

    reviews = asked & candidates.is_review
    pool = np.flatnonzero(allowed & (candidates.is_unlabelled | reviews))
    classes, notes = classes_taught_by(~reviews), []
    if reviews.any():
        every = np.flatnonzero(allowed)
        if same := earlier_draw(candidates, every, worth_of_a_review(classes, asked, every), count):
            return _Choice(same, classes, ("These are the rows of this sample that still lack an answer.",))
        stretch = reviewed_stretch(candidates, pool)
        notes.append(_already_reviewed(candidates, pool[stretch]))
        pool, classes = np.delete(pool, stretch), classes_taught_by(candidates.is_labelled)
    return _Choice(draw(candidates, pool, worth_of_a_review(classes, asked, pool), count), classes, tuple(notes))


def _already_reviewed(candidates: Candidates, stretch: Ints) -> str:
    weights = candidates.label_weight[stretch][candidates.is_review[stretch]]
    return (
        f"The rows {_period(candidates, stretch)} are left alone: {plural(len(weights), 'label')} with weights already "
        f"stand for {percent(weights.sum() / len(stretch))} of them. If that is far under 100%, finish that list, or "
        "give a gap between lists as --from and --to. For a narrower interval, take those labels out of `outcomes` and "
        "ask for more rows: nearly all of them come again, with new weights."
    )


def _left_out(candidates: Candidates, asked: Bools, in_queue: Bools) -> Iterator[str]:
    if queued := round(in_queue.sum() / candidates.share):
        yield f"Left to your usual review, which labels nearly all such rows: {plural(queued, 'recent row')}."
    if candidates.is_sampled:
        yield (
            f"The log is too large to hold, so a random {percent(candidates.share)} of its unlabelled rows and "
            f"{percent(candidates.labelled_share)} of its labelled ones are used. The weights allow for that."
        )
    if candidates.without_id:
        yield f"Cannot be reviewed, for want of an id: {plural(candidates.without_id, 'row')}."
    if rejected := round((asked & ~candidates.has_mark(Mark.NONE)).sum() / candidates.share):
        yield f"Left out for a rejected label or weight: {plural(rejected, 'row')}. `recallwatch check` says why."


def _finding(candidates: Candidates, choice: _Choice, notes: tuple[str, ...]) -> Finding:
    model, drawn = candidates.model, choice.drawn
    weights = [
        float(f"{1 / chance / candidates.share:.{WEIGHT_DIGITS}g}") for chance in drawn.chance[drawn.is_drawn].tolist()
    ]
    rows = [
        (*parts, weight) for parts, weight in zip(candidates.ids_at(drawn.pool[drawn.is_drawn]), weights, strict=True)
    ]
    table = ReportTable("rows", "Rows to review", (*model.predictions.id, WEIGHT), rows)
    promises = [promise_of(candidates, drawn, odds) for odds in choice.classes] if rows else []
    has_labels = bool((candidates.is_labelled & ~candidates.is_review).any())
    verdict = "No row in this period needs a review."
    pool, about = round(len(drawn.pool) / candidates.share), "about " * (candidates.share < 1)
    if rows:
        verdict = f"Review {plural(len(rows), 'row')}, of {about}{pool:,} {_period(candidates, drawn.pool)}. "
        verdict += " ".join(_promised(promise, drawn) for promise in promises[:_MOST_PROMISES])
    return Finding(
        kind="sample",
        model=model.name,
        class_name=choice.classes[0].name if len(choice.classes) == 1 else None,
        title="rows to review",
        status="act" if rows else "fine",
        verdict=verdict,
        advice=tuple(steps_back(model, has_labels=has_labels)) if rows else (),
        notes=(*choice.notes, *notes),
        tables=(table,),
        data={
            "drawn_from": pool,
            "expected": [asdict(promise) for promise in promises],
            "rows": [dict(zip(table.columns, row, strict=True)) for row in rows],
        },
    )


def _promised(promise: Promise, drawn: Draw) -> str:
    words = (
        f"If the recall of class {promise.class_name} is about {promise.recall:.2f}"
        f"{', which is only a guess' * promise.is_a_guess}, expect a 95% interval of about {promise.lower:.2f} to "
        f"{promise.upper:.2f} for the whole period."
    )
    if promise.effective_cases >= FEWEST_CASES or drawn.chance.min() == 1:
        return words
    needed = min(math.ceil(drawn.chance.sum() * FEWEST_CASES / max(promise.effective_cases, 1e-9)), len(drawn.pool))
    return f"{words} That is too wide to judge a floor, which takes about {needed:,} reviews, at once or over time."


def _period(candidates: Candidates, positions: Ints) -> str:
    first, last = (wall_clock(time, candidates.model.timezone) for time in candidates.time[positions[[0, -1]]].tolist())
    return f"from {first} to {last}"
