"""A multi-label model's summaries: those of its yes-or-no questions side by side, first every yes and then every no."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.stats.ragged import Runs
from monitor.stats.tally import Tally
from monitor.tables import Windows

_NO, _YES = 0, 1
# A row may be labelled for some questions only.
_OF_THE_MOST_LABELLED = ("labeled", "sourced", "delay_sum", "delay_count", "delay_max")


def side_by_side(questions: Sequence[Windows]) -> Windows:
    """From tables of two classes that summarise the same rows in the same order."""
    first, count = questions[0], len(questions)
    columns: dict[str, Any] = {
        name: np.stack([getattr(one, name)[:, answer] for answer in (_YES, _NO) for one in questions], axis=1)
        for name, column in first.arrays.items()
        if column.ndim > 1
    }
    most = np.argmax([one.labeled for one in questions], axis=0), np.arange(len(first))
    columns |= {name: np.stack([getattr(one, name) for one in questions])[most] for name in _OF_THE_MOST_LABELLED}

    matrices = [one.confusion for one in questions]
    places = [np.array([count + index, index, 2 * count]) for index in range(count)]  # of no, yes and unlabelled
    summary = np.concatenate([np.arange(len(first)).repeat(one.sizes) for one in matrices])
    order = np.argsort(summary, kind="stable")
    true, predicted = (
        np.concatenate([place[getattr(one, name)] for place, one in zip(places, matrices, strict=True)])[order]
        for name in ("true", "predicted")
    )
    weight, squares = (
        np.concatenate([getattr(one, name) for one in matrices])[order] for name in ("weight", "squares")
    )
    tally = Tally(Runs.of_sizes(sum(one.sizes for one in matrices)), 2 * count, true, predicted, questions=count)  # type: ignore[arg-type]
    return first.replace(confusion=tally.weighted(weight, squares), **columns)


def one_question(summaries: Windows, index: int) -> Windows:
    """The inverse of `side_by_side`, for one question."""
    matrices, count = summaries.confusion, summaries.classes // 2
    own = np.flatnonzero(matrices.predicted % count == index)
    true = np.where(matrices.is_labeled, np.where(matrices.true < count, _YES, _NO), 2)
    predicted = np.where(matrices.predicted < count, _YES, _NO)
    tally = Tally(Runs(matrices.bounds).keeping(own), 2, true[own], predicted[own])
    columns = {name: column[:, [count + index, index]] for name, column in summaries.arrays.items() if column.ndim > 1}
    return summaries.replace(confusion=tally.weighted(matrices.weight[own], matrices.squares[own]), **columns)
