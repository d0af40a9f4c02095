"""Rejected rows, counted beside the summaries that they are missing from, so that a check can tell what they hide."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from monitor.config import Model
from monitor.engine.grouping import Coded
from monitor.engine.interface import WindowPlan
from monitor.engine.live_rows import live_in
from monitor.engine.query import Mark
from monitor.tables import OTHER, Bools, Columns, Ints, Scoring, Windows
from monitor.windows import NO_TIME


def is_left_out(mark: Ints) -> Bools:
    """A repeat hides nothing, since the prediction that it repeats counts."""
    return (mark > int(Mark.ASSUMED)) & (mark < int(Mark.REPEATED_ID))


def with_left_out(summaries: Windows, summary: Ints, entries: Columns) -> Windows:
    """`entries` have `mark`, `label`, `predicted`, their number of rows `n` and the `newest` time of those.

    `summary` says whose each one is.
    """
    classes, has_no_output = summaries.classes, entries["mark"] >= int(Mark.BAD_SCORE)

    def by_class(chosen: Bools, class_index: Ints) -> Ints:
        cells = (summary[chosen] * classes + class_index[chosen]).astype(np.int64)
        return np.bincount(cells, entries["n"][chosen], len(summaries) * classes).astype(np.int64).reshape(-1, classes)

    lacks_score = (entries["mark"] == int(Mark.BAD_SCORE)) & ~summaries.segment.astype(bool)[summary]
    newest = np.full(len(summaries), NO_TIME)
    np.maximum.at(newest, summary[lacks_score], entries["newest"][lacks_score])
    return summaries.replace(
        unscored=np.bincount(summary[lacks_score], entries["n"][lacks_score], len(summaries)).astype(np.int64),
        newest=np.where(summaries.rows > 0, summaries.newest, newest),
        rejected_cases=by_class(has_no_output & (entries["label"] < classes), entries["label"]),
        rejected_labels=by_class(~has_no_output, entries["predicted"]),
    )


def with_left_out_rows(
    model: Model, summaries: Windows, rows: Columns, plan: WindowPlan, names: Mapping[str, Coded]
) -> Windows:
    """`names` give the meaning of the codes in the rows."""
    starts, window = plan.starts, plan.starts.searchsorted(rows["time"], "right") - 1
    whole = Coded(np.zeros(len(window), np.int64), np.array([None]))
    coded = {alias: values.take(rows[alias]) for alias, values in names.items()}
    # Each way to group by version, with the rows that it counts.
    versions = [
        (whole, live_in(rows)),
        *([(coded["version"], np.ones(len(window), bool))] if "version" in coded else []),
    ]
    for version, counts in versions:
        lacks_score = np.flatnonzero(counts & (rows["mark"] == int(Mark.BAD_SCORE)))
        summaries = _with_room_for(summaries, model.scoring, plan, window[lacks_score], version.take(lacks_score))
    known = {key: found[0] for key, found in summaries.indexes_by("start", "version", "segment", "value").items()}
    named, apart = set(model.named_segments), {(start, column, value) for start, _, column, value in known}

    def summary_of(start: int, version: str | None, column: str | None, value: str | None) -> int:
        """-1 where all the rows were rejected."""
        is_folded = column is not None and (start, column, value) not in apart and (column, value) not in named
        return int(known.get((start, version, column, OTHER if is_folded else value), -1))

    segments = {
        name: coded[alias] for index, name in enumerate(model.segments) if (alias := f"segment_{index}") in coded
    }
    owners = []
    for (version, counts), (column, segment) in product(versions, [(None, whole), *segments.items()]):
        key = (window * len(version.values) + version.codes) * len(segment.values) + segment.codes
        _, firsts, group = np.unique(key, return_index=True, return_inverse=True)
        groups = zip(
            starts[window[firsts]].tolist(),
            version.values[version.codes[firsts]],
            segment.values[segment.codes[firsts]],
            strict=True,
        )
        found = np.array([summary_of(start, name, column, value) for start, name, value in groups], np.int64)
        owners.append(np.where(counts, found[group], -1))
    owner = np.concatenate(owners)
    entries = {name: np.tile(rows[name], len(owners))[owner >= 0] for name in ("mark", "label", "predicted", "time")}
    return with_left_out(
        summaries, owner[owner >= 0], entries | {"n": np.ones(len(entries["mark"])), "newest": entries["time"]}
    )


def _with_room_for(summaries: Windows, scoring: Scoring, plan: WindowPlan, window: Ints, version: Coded) -> Windows:
    """With a summary of no rows for each of these windows and versions that has none."""
    window, code = np.divmod(np.unique(window * len(version.values) + version.codes), len(version.values))
    known = summaries.indexes_by("start", "version")
    is_new = np.array(
        [key not in known for key in zip(plan.starts[window].tolist(), version.values[code], strict=True)], bool
    )
    window, code = window[is_new], code[is_new]
    blank = Windows.blank(len(window), summaries.classes).replace(scoring=scoring)
    added = blank.replace(start=plan.starts[window], end=plan.ends[window], version=version.values[code])
    return Windows.concat([summaries, added])
