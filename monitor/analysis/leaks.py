"""The checks for leaks that look at rows: shared cases, times on the wrong side, the label in a feature."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from monitor.analysis.features import Feature
from monitor.analysis.sample import Sample, classes_by_need
from monitor.refresh.cases import Column, Texts
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.tables import Bools, Floats, Ints
from monitor.windows import DAY, EARLIEST
from monitor.wording import listing

if TYPE_CHECKING:
    from monitor.analysis.overlap import Overlap

Sets = dict[str, Sample]  # those that exist of: training set, validation set, test set (or baseline), production

_GIVEAWAY = 0.97  # ROC-AUC of one feature
_FEWEST_CASES, _MOST_CASES = 20, 10_000  # of a class, and of the rest
_MOST_CLASSES = 10
_MOST_CODES = 20  # a column with more distinct numbers may be a score
_SAME_ORDER = 0.999  # rank correlation with a score
_FOLLOWS = 0.99  # ROC-AUC against the model's decision
_OUTPUT_NAME = re.compile(
    r"(?<![a-z])(pred(ict(ed|ions?))?|probs?|probas?|probability|logits?|y_?hat|confidence|output|decision|flagged)(?![a-z])"
)


@dataclass(frozen=True)
class Result:
    check: str
    state: Literal["found", "clear", "not run"]
    detail: str

    @classmethod
    def of(cls, check: str, found: list[str], clear: str | None, needs: str) -> "Result":
        """`clear` says what was looked at; if nothing was, `needs` says what is missing."""
        if found:
            return cls(check, "found", "; ".join(found))
        return cls(check, "clear", clear) if clear else cls(check, "not run", f"needs {needs}")


def shared_rows(sets: Sets, test: str, features: list[str]) -> list[Result]:
    pairs = [("training set", test), ("validation set", test), ("training set", "validation set")]
    overlaps: dict[str, dict[tuple[str, str], Overlap | None]] = {
        "shared_ids": {},
        "duplicate_rows": {},
        "near_duplicate_rows": {},
    }
    for pair in (pair for pair in pairs if set(pair) <= set(sets)):
        from monitor.analysis.overlap import Twins, shared_ids

        known, held = (sets[name] for name in pair)
        twins = Twins(known, held, features)
        for by_pair, overlap in zip(
            overlaps.values(), (shared_ids(known, held), twins.exact(), twins.near()), strict=True
        ):
            by_pair[pair] = overlap
    wording = (
        ("have an id that is", "an `id` in both"),
        ("are, feature for feature, also", "features in both that are fine enough to tell cases apart"),
        ("have a near copy", "a numeric feature in both"),
    )
    results = []
    for (check, by_pair), (verb, needs) in zip(overlaps.items(), wording, strict=True):
        run = {pair: overlap for pair, overlap in by_pair.items() if overlap}
        found = [
            f"{overlap.count:,} of {overlap.among:,} rows of the {held} {verb} in the {known}"
            for (known, held), overlap in run.items()
            if overlap.is_real
        ]
        clear = "none beyond chance" if run else None
        results.append(Result.of(check, found, clear, needs if by_pair else "`leakage.train`"))
    return results


def early_labels(sets: Sets) -> Result:
    found, looked = [], []
    for name, sample in sets.items():
        if sample.cases.rows.label_time is None:
            continue
        time, label_time = sample.time, sample.pick(sample.cases.rows.label_time)
        if not (timed := (time > EARLIEST) & (label_time >= EARLIEST)).any():
            continue
        looked.append(name)
        # A label dated by its day alone may have come at any hour of it. A clock change makes two times of day.
        slack = DAY if len(np.unique(label_time[timed][:100_000] % DAY)) <= 2 else 1
        if count := np.count_nonzero(timed & (label_time + slack <= time)):
            found.append(f"{count:,} of {timed.sum():,} labels of {the(name)} were known before their prediction")
    clear = f"labels follow predictions in {listing(map(the, looked))}" if looked else None
    return Result.of("label_before_prediction", found, clear, "label times")


def late_features(sets: Sets, columns: tuple[str, ...]) -> Result:
    found, looked = [], set()
    for name, sample in sets.items():
        time = sample.time
        for column in (column for column in columns if column in sample.cases.columns):
            known = _micros(sample.column(column))
            if (timed := (time > EARLIEST) & ~np.isnan(known)).any():
                looked.add(column)
                if count := np.count_nonzero(timed & (known > time)):
                    found.append(
                        f"{column} is after the prediction in {count:,} of {timed.sum():,} rows of {the(name)}"
                    )
    clear = f"no time in {listing(sorted(looked))} is after its prediction" if looked else None
    return Result.of(
        "feature_after_prediction", found, clear, "`leakage.feature_times`, and prediction times beside them"
    )


def _micros(column: Column) -> Floats:
    if isinstance(column, Texts):
        return np.full(len(column), np.nan)
    if column.dtype.kind == "M":
        return np.where(np.isnat(column), np.nan, column.astype("datetime64[us]").astype(np.int64))
    return column


def giveaways(sets: Sets, features: list[str]) -> Result:
    strongest: dict[str, tuple[float, str, str]] = {}
    for name, sample in sets.items():
        model = sample.model
        classes = classes_by_need(sample)[:_MOST_CLASSES] if model.positive_index is None else [model.positive_index]
        for index in classes:
            generator, positive = np.random.default_rng(0), sample.label == index
            sides = [np.flatnonzero(side) for side in (positive, ~positive)]
            if min(map(len, sides)) < _FEWEST_CASES:
                continue
            picked = np.concatenate(
                [generator.choice(side, min(len(side), _MOST_CASES), replace=False) for side in sides]
            )
            some = sample.take(picked)
            for column in (column for column in features if column in sample.cases.columns):
                values = some.column(column)
                area = _area(column, values, positive[picked])
                if area >= _GIVEAWAY and _is_an_output(column, values, some, index):
                    continue
                strongest[column] = max(strongest.get(column, (0.0, "", "")), (area, model.classes[index], name))
    ranked = sorted(strongest.items(), key=lambda item: -item[1][0])
    found = [
        f"{column} alone tells class {name} from the rest in {the(place)} (ROC-AUC {area:.3f})"
        for column, (area, name, place) in ranked
        if area >= _GIVEAWAY
    ]
    clear = (
        f"the strongest of {len(ranked)}, {ranked[0][0]}, has a ROC-AUC of {ranked[0][1][0]:.3f}" if ranked else None
    )
    return Result.of("label_in_feature", found, clear, f"feature columns, and {_FEWEST_CASES} cases of a class")


def _is_an_output(name: str, values: Column, sample: Sample, class_index: int) -> bool:
    """Whether a column that the config gives no role is the model's own score or decision, in another form."""
    if not sample.cases.has_output or name in sample.model.leakage.features:
        return False
    rows = sample.rows
    if not isinstance(values, Texts) and values.dtype.kind == "f" and len(np.unique(values)) > _MOST_CODES:
        import pandas as pd

        ranks = pd.Series(values).rank()
        scores = (pd.Series(score).rank() for score in rows.scores if score is not None and np.ptp(score) > 0)
        if any(abs(ranks.corr(score)) > _SAME_ORDER for score in scores):
            return True
    # A model follows a leak as closely as its decision follows the model, so here the name has to say it too.
    flagged, positive = rows.predicted == class_index, rows.label == class_index
    is_named = _OUTPUT_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return bool(is_named) and _area(name, values, flagged) >= min(_area(name, values, positive), _FOLLOWS)


def _area(name: str, column: Column, positive: Bools) -> float:
    """The better of the column's own order, and of each bin's rate learned on the other half of the rows."""
    codes: Ints = Feature.of(name, column).codes
    half, size = np.arange(len(codes)) % 2, int(codes.max()) + 1
    cell, opposite = half * size + codes, (1 - half) * size + codes
    cases, rows = (np.bincount(cell, weight, 2 * size)[opposite] for weight in (positive, None))
    areas = [_roc_auc((cases + positive.mean()) / (rows + 1), positive)]
    if not isinstance(column, Texts):
        by_order = _roc_auc(np.unique(column, return_inverse=True)[1] / len(column), positive)
        areas += [by_order, 1 - by_order]
    return max(areas)


def _roc_auc(score: Floats, positive: Bools) -> float:
    return float(ScoreTables.from_rows(Runs.of_sizes([len(score)]), score, positive).roc_auc()[0])


def the(name: str) -> str:
    return name if name == "production" else f"the {name}"
