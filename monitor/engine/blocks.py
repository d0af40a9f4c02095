"""From the query's rows, in any order, to summaries: in blocks of windows, on every core."""

from collections.abc import Mapping

import numpy as np

from monitor.config import Model
from monitor.engine.grouping import Coded, summarise_groups
from monitor.engine.interface import Rejections, WindowPlan
from monitor.engine.left_out import is_left_out, with_left_out_rows
from monitor.engine.live_rows import live_in
from monitor.engine.query import Mark
from monitor.engine.questions import columns_for
from monitor.engine.runner import concat, in_threads, take
from monitor.stats.ragged import Runs
from monitor.stats.side_by_side import side_by_side
from monitor.tables import Columns, Ints, Rows, Scoring, Windows

_ROWS_IN_A_BLOCK = 300_000  # with fewer, the threads mostly wait for the interpreter's lock
_CELLS_IN_A_BLOCK = 10_000_000


def summarise_batches(model: Model, batches: list[Columns], plan: WindowPlan, names: Mapping[str, Coded]) -> Windows:
    """`names` gives the meaning of each code in the version and segment columns."""
    if model.multi_label:
        questions = map(model.asking, range(model.questions))
        return side_by_side(
            [summarise_batches(one, [columns_for(one, batch) for batch in batches], plan, names) for one in questions]
        )
    cells = len(model.classes) ** 2 * (1 + 100 * len(names))
    blocks = Runs.of_sizes(plan.rows).blocks(
        min(_ROWS_IN_A_BLOCK, _CELLS_IN_A_BLOCK // len(model.classes)), max(1, _CELLS_IN_A_BLOCK // cells)
    )
    edges = plan.starts[[block.start for block in blocks]]
    left_out: list[Columns] = []

    def split(index: int) -> Ints:
        batch = batches[index]
        worst = batch["mark"].max()
        if worst > int(Mark.ASSUMED):
            left_out.append(take(batch, is_left_out(batch["mark"])))
        if worst >= int(Mark.BAD_SCORE):
            batch = take(batch, batch["mark"] < int(Mark.BAD_SCORE))
        batches[index], bounds = _partition(batch, edges)
        return bounds

    bounds = np.array(list(in_threads(split, range(len(batches))))).reshape(len(batches), len(blocks) + 1)

    def summarise(index: int) -> Windows:
        starts, ends = plan.starts[blocks[index]], plan.ends[blocks[index]]
        firsts, lasts = bounds[:, index], bounds[:, index + 1]
        pieces = [take(batches[at], slice(firsts[at], lasts[at])) for at in np.flatnonzero(lasts > firsts)]
        columns, by_window = _partition(concat(pieces), starts)
        filled = np.flatnonzero(np.diff(by_window))
        groupings = {alias: coded.take(columns[alias]) for alias, coded in names.items()}
        live = live_in(columns) if "live" in columns else None
        found = summarise_groups(model, rows_of(model, columns), Runs(np.unique(by_window)), groupings, live)
        return found.replace(start=starts[filled][found.start], end=ends[filled][found.start])

    filled = np.flatnonzero(np.diff(bounds).any(axis=0)).tolist()
    summaries = Windows.concat([Windows.blank(0, len(model.classes)), *in_threads(summarise, filled)])
    return with_left_out_rows(model, summaries, concat(left_out), plan, names) if left_out else summaries


def rows_of(model: Model, columns: Columns) -> Rows:
    classes, weight, label_weight = len(model.classes), columns.get("weight"), columns.get("label_weight")
    scores = tuple(columns.get(f"score_{index}") for index in range(classes))
    if model.scoring is Scoring.CONFIDENCE:
        scores = scores[:1] * classes
    return Rows(
        classes,
        columns["time"],
        columns["label"],
        columns["predicted"],
        scores if any(score is not None for score in scores) else (),
        weight=weight if label_weight is None else label_weight if weight is None else weight * label_weight,
        prediction_weight=weight,
        assumed=None if model.unlabeled_as is None else columns["mark"] == int(Mark.ASSUMED),
        label_time=columns.get("label_time"),
        cluster=columns.get("cluster_key"),
        copies=columns.get("copies"),
        scoring=model.scoring,
    )


def rejections_in(batch: Columns, starts: Ints) -> Rejections:
    marked = np.flatnonzero(batch["mark"] > int(Mark.ASSUMED))
    marked = marked[np.argsort(batch["time"][marked])[::-1]]
    time, mark, live = batch["time"][marked], batch["mark"][marked], live_in(take(batch, marked))
    window = starts.searchsorted(time, "right") - 1
    _, firsts, rows = np.unique((window * len(Mark) + mark) * 2 + live, return_index=True, return_counts=True)
    return Rejections(starts[window[firsts]], mark[firsts].astype(np.int64), rows, time[firsts], live[firsts] * 1)


def _partition(columns: Columns, edges: Ints) -> tuple[Columns, Ints]:
    """The rows ordered by the stretch of time that they are in, and the bounds of each stretch among them."""
    time = columns["time"]
    if len(edges) > 1 and (time[1:] < time[:-1]).any():
        first, last = edges.searchsorted((time.min(), time.max()), "right")
        if first < last:
            stretch = edges[first:last].searchsorted(time, "right").astype(np.min_scalar_type(last - first))
            if (stretch[1:] < stretch[:-1]).any():
                columns = take(columns, np.argsort(stretch, kind="stable"))
    # A search for an edge needs only that all earlier rows lie before all later ones.
    return columns, np.array([0, *columns["time"].searchsorted(edges[1:]).tolist(), len(time)])
