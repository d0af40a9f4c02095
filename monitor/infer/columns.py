"""Which columns hold the version, the weight and the segments."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from monitor.infer import vocabulary
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.profile import Profile

_MOST_SEGMENTS, _MOST_SEGMENT_VALUES = 3, 20
_NO_SEGMENT = f"{vocabulary.LABEL} {vocabulary.PREDICTED} encoding content"


def find_version(profile: Profile) -> ColumnProfile | None:
    def rank(column: ColumnProfile) -> int:
        is_of_the_model = not column.parent or column.parent.is_named(f"model meta metadata {vocabulary.OUTPUT}")
        if {"model", "version"} <= set(column.words):
            return 3
        if column.words in (("version",), ("served", "entity", "id")) and is_of_the_model:
            return 2
        return int(column.words == ("model",) and is_of_the_model)

    named = sorted(filter(rank, profile.columns), key=rank, reverse=True)
    return next((column for column in named if column.counts), None)


def find_weight(profile: Profile) -> ColumnProfile | None:
    return next((column for column in profile.columns if column.words == ("sample", "weight")), None)


def find_segments(
    profile: Profile, taken: Sequence[ColumnProfile | None], is_answer: Callable[[ColumnProfile], bool]
) -> list[str]:
    fitting = (
        column.name
        for column in profile.columns
        if column not in taken and column.is_categorical and column.distinct > 1 and np.isnan(column.numbers).all()
        if not column.is_output and not column.is_named(_NO_SEGMENT) and not isinstance(column.path[-1], int)
        if not any(other and other.is_nested and column.is_within(other) for other in taken)
        if 1 < len(column.counts) <= _MOST_SEGMENT_VALUES and not is_answer(column)
    )
    return list(islice(fitting, _MOST_SEGMENTS))
