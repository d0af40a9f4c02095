"""Which columns hold the times, labels, ids, version and segments. Names suggest, and values confirm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from monitor.engine.expressions import id_text
from monitor.infer.draft import Draft
from monitor.infer.profile import ColumnProfile, Profile, best_named

_TIME = "scored predicted prediction inference ts timestamp datetime time date created event at dt day epoch when"
_LABEL_TIME = (
    "label labeled labelled outcome resolved resolution reviewed verified confirmed closed decided known feedback "
    "truth actual settled reported"
)
_LABEL = "label labels truth true actual actuals target outcome verdict observed gt y class result"
_PREDICTED = "predicted prediction pred preds yhat hat decision flagged"
_ID = "id uuid guid key ref reference"
_MOST_SEGMENTS, _MOST_SEGMENT_VALUES = 3, 20


@dataclass(frozen=True)
class Hints:
    """What the user says, which is then not inferred."""

    time: str | None = None
    score: str | None = None
    predicted: str | None = None
    label: str | None = None
    id: Sequence[str] = ()
    reading: dict[str, str] = field(default_factory=dict)  # keys of every source, such as `encoding`


def time_columns(profile: Profile) -> list[ColumnProfile]:
    def has_times(column: ColumnProfile) -> bool:
        is_count = column.is_mostly_within(30_000, 73_050) or column.is_mostly_within(19_000_101, 8e18)
        return column.has_dates or (is_count and bool(best_named([column], _TIME)) and column.words[-1] != "id")

    return [column for column in profile.columns if has_times(column) and "version" not in column.words]


def find_time(profile: Profile, hints: Hints) -> ColumnProfile:
    if hints.time:
        return profile.named(hints.time, "--time")
    times = time_columns(profile)
    early = [column for column in times if not best_named([column], _LABEL_TIME)] or times
    if not early:
        raise profile.lacks("the time of each prediction", "--time")
    return best_named(early, _TIME) or early[0]


def find_label_time(labels: Profile, time: ColumnProfile) -> ColumnProfile | None:
    """In a table of outcomes, any time is the label's, unless it is a copy of the prediction's."""
    others = [column for column in time_columns(labels) if column is not time]
    if named := best_named(others, _LABEL_TIME):
        return named
    fresh = [column for column in others if not best_named([column], "scored predicted prediction inference")]
    return fresh[-1] if fresh and labels is not time.profile else None


def find_predicted(profile: Profile, hints: Hints) -> ColumnProfile | None:
    if hints.predicted:
        return profile.named(hints.predicted, "--predicted")
    return best_named(profile.columns, _PREDICTED, unless=lambda column: not _could_be_classes(column))


def find_label(
    labels: Profile, predicted: ColumnProfile | None, scores: Sequence[ColumnProfile], hints: Hints
) -> tuple[ColumnProfile, bool]:
    """The column, and whether it is a mere guess."""
    if hints.label:
        return labels.named(hints.label, "--label"), False
    others = [column for column in labels.columns if column is not predicted and not best_named([column], _PREDICTED)]
    if named := best_named(others, _LABEL, unless=lambda column: not _could_be_classes(column)):
        return named, False
    others = [column for column in others if _could_be_classes(column) and "version" not in column.words]
    if predicted:
        others = [column for column in others if column.shares_classes_with(predicted)] or others
    elif len(scores) < 3:
        others = [column for column in others if len(column.classes) == 2] or others
    if not others:
        raise labels.lacks("the true class", "--label, or give a second file with the outcomes")
    beside = [score for score in scores if score.profile is labels]
    return max(others, key=lambda column: max((_spread(column, score) for score in beside), default=0)), len(others) > 1


def _could_be_classes(column: ColumnProfile) -> bool:
    return column.is_categorical and bool(column.classes)


def _spread(column: ColumnProfile, score: ColumnProfile) -> float:
    """How well the column's values tell high scores from low ones."""
    groups, usable = np.unique(column.sample, return_inverse=True)[1], np.isfinite(score.numbers)
    centred = score.numbers[usable] - score.numbers[usable].mean()
    sums, sizes = np.bincount(groups[usable], centred), np.bincount(groups[usable])
    return float((sums**2 / np.maximum(sizes, 1)).sum() / (len(sizes) * (centred.var() or 1)))


def find_version(profile: Profile) -> ColumnProfile | None:
    named = [
        column
        for column in profile.columns
        if column.words in (("version",), ("model",)) or {"model", "version"} <= set(column.words)
    ]
    return next((column for column in named[::-1] if column.counts), None)


def set_ids(
    draft: Draft, scored: Profile, labels: Profile, version: ColumnProfile | None, hints: Hints
) -> list[ColumnProfile]:
    """Returns those of the predictions."""

    def unique_share(columns: Sequence[ColumnProfile]) -> float:
        return scored.unique_share([*columns, version] if version else columns)

    if hints.id:
        pairs = [(scored.named(name, "--id"), labels.named(name, "--id")) for name in hints.id]
    elif labels is scored:
        named = best_named(scored.columns, _ID, unless=lambda column: unique_share([column]) < 0.999)
        pairs = [(named, named)] if named else []
    else:
        pairs = sorted(
            _joinable(scored, labels), key=lambda pair: _join_rank(pair, unique_share(pair[:1])), reverse=True
        )
        if not pairs:
            raise labels.lacks("an id of the predictions", "--id")
        more = [pair for pair in pairs[1:] if pair[0].words == pair[1].words and best_named(pair[:1], _ID)]
        pairs = pairs[:1] + (more if unique_share(pairs[0][:1]) < 0.9 else [])
    for side, key in enumerate(["predictions"] if labels is scored else ["predictions", "outcomes"]):
        if names := [pair[side].name for pair in pairs]:
            draft.set(key, "id", to=names if len(names) > 1 else names[0])
    return [own for own, _ in pairs]


def _joinable(scored: Profile, labels: Profile) -> list[tuple[ColumnProfile, ColumnProfile]]:
    """The pairs of columns that could be ids and share most values."""

    def candidates(profile: Profile) -> list[ColumnProfile]:
        fitting = [column for column in profile.columns if not column.has_fractions and not column.has_dates]
        named = [column for column in fitting if best_named([column], _ID)]
        return [*named, *(column for column in fitting if not column.is_categorical and column not in named)][:6]

    def overlaps(own: ColumnProfile, other: ColumnProfile) -> bool:
        own_ids = f"SELECT {id_text(own.text, 'VARCHAR')} FROM ({scored.sql})"
        matches = labels.count(f"count(*) FILTER ({id_text(other.text, 'VARCHAR')} IN ({own_ids}))")
        return matches > (0 if own.words == other.words else min(labels.rows, scored.rows) / 2)

    return [(own, other) for own in candidates(scored) for other in candidates(labels) if overlaps(own, other)]


def _join_rank(pair: tuple[ColumnProfile, ColumnProfile], unique_share: float) -> tuple[bool, int, bool, float]:
    own, other = pair
    named = sum(bool(best_named([column], _ID)) for column in (own, other))
    return unique_share >= 0.9, named, own.words == other.words, unique_share


def find_segments(profile: Profile, taken: Sequence[ColumnProfile | None]) -> list[str]:
    fitting = (
        column.name
        for column in profile.columns
        if column not in taken and column.is_categorical and np.isnan(column.numbers).all()
        if 1 < len(column.counts) <= _MOST_SEGMENT_VALUES and not best_named([column], f"{_LABEL} {_PREDICTED}")
    )
    return list(islice(fitting, _MOST_SEGMENTS))
