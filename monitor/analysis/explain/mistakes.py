"""The wrong rows themselves, and the classes that they confuse."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.explain.falls import Fall
from monitor.analysis.explain.rates import Observed
from monitor.analysis.features import as_text
from monitor.analysis.finding import Cell, ReportTable
from monitor.analysis.measured import plain
from monitor.analysis.sample import Sample
from monitor.refresh.cases import Texts, decoded
from monitor.refresh.cases.written_ids import Id, written_ids
from monitor.tables import Floats, Ints, Objects, Rows, Scoring
from monitor.windows import rfc3339

_ROWS_PER_END = 100
_MOST_PAIRS = 10
_BY_CHANCE = 2  # standard errors


@dataclass(frozen=True)
class Rival:
    """The class that most of a fall's extra misses were taken for, or that its extra false alarms belong to."""

    name: str
    share: float


def rival_in(fall: Fall) -> Rival | None:
    before, after = fall.contrast.before, fall.contrast.after
    names = after.sample.model.classes
    if len(names) <= 2 or fall.rate.metric not in ("recall", "precision", "specificity"):
        return None

    def errors(side: Observed) -> Floats:
        every = side.sample.cases.rows
        other = side.sample.pick(every.predicted if fall.rate.metric == "recall" else every.label)
        return np.bincount(other, side.weight * ~side.success, len(names)) / side.total

    now = errors(after)
    extra = now - errors(before)
    top = int(extra.argmax())
    share = min(float(extra[top] / extra.sum()), 1)
    is_sure = extra[top] > _BY_CHANCE * np.sqrt(now[top] / fall.contrast.sizes[1])
    return Rival(names[top], share) if share > 0.5 and is_sure else None


def confused_classes(sample: Sample, class_index: int | None) -> ReportTable:
    """The commonest mistakes, of those that involve the class if one is given."""
    rows, names = sample.cases.rows, sample.model.classes
    cells = sample.label.astype(np.intp) * rows.classes + sample.pick(rows.predicted)
    confusion = np.bincount(cells, sample.weight, rows.classes**2).reshape(rows.classes, -1)
    wrong = confusion * (1 - np.eye(rows.classes))
    if class_index is not None:
        involved = np.arange(rows.classes) == class_index
        wrong *= involved | involved[:, None]
    commonest = np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:_MOST_PAIRS], wrong.shape)
    pairs = [
        (names[true], names[said], round(wrong[true, said]), float(wrong[true, said] / confusion[true].sum()))
        for true, said in zip(*commonest, strict=True)
        if wrong[true, said]
    ]
    return ReportTable(
        "confused", "Classes confused", ("class", "predicted", "rows", "share"), pairs, "`share` is of the class."
    )


def wrong_rows(sample: Sample, class_index: int | None, now: int) -> ReportTable:
    """Of each kind of error, the most confident, which are often wrong labels, and those nearest to being right."""
    wrong = sample.take(sample.label != sample.pick(sample.cases.rows.predicted))
    rows = wrong.rows
    kinds = {"error": np.ones(len(rows), bool)}
    if class_index is not None:
        kinds = {"miss": rows.label == class_index, "false_alarm": rows.predicted == class_index}
    confidence = _score_of(rows, rows.predicted) - _score_of(rows, rows.label) if rows.scores else rows.time
    if rows.scoring is Scoring.CONFIDENCE:
        confidence = _score_of(rows, rows.predicted)
    ends = ("confident", "borderline") if rows.scores else ("newest",)
    picked: dict[int, tuple[str, str]] = {}
    for kind, which in kinds.items():
        order = np.flatnonzero(which)[np.argsort(-confidence[which], kind="stable")]
        cut = min(_ROWS_PER_END, -(-len(order) // len(ends)))
        for end, part in zip(ends, (order[:cut], order[cut:][::-1][:_ROWS_PER_END]), strict=False):
            picked |= dict.fromkeys(part.tolist(), (kind, end))
    columns = _columns(wrong.take(list(picked)), class_index, now)
    listed = [(*why, *cells) for why, *cells in zip(picked.values(), *columns.values(), strict=True)]
    return ReportTable("wrong_rows", "Wrong rows", ("error", "picked_as", *columns), listed)


def _score_of(rows: Rows, classes: Ints) -> Floats:
    """Each row's score for the class given for it."""
    scores = np.zeros(len(rows))
    for index in range(rows.classes):
        np.copyto(scores, rows.score(index), where=classes == index)
    return scores


def _ids(ids: list[Id | None]) -> Objects:
    """The parts of a composite one are joined by "|"."""
    return np.array([one and ("|".join(map(str, one)) if one[1:] else one[0]) for one in ids], object)


def _columns(sample: Sample, class_index: int | None, now: int) -> dict[str, list[Cell]]:
    cases, names = sample.cases.take(sample.selection), np.array(sample.model.classes, object)
    rows = cases.rows
    score = None
    if rows.scores:
        whose = rows.predicted if class_index is None else np.full(len(rows), class_index)
        score = np.array(list(map(sample.model.as_logged, _score_of(rows, whose).tolist(), whose.tolist())))
    own = {
        "id": None if cases.keys is None else _ids(written_ids(sample.model, now, cases.keys, rows.time)),
        "time": np.array(list(map(rfc3339, rows.time)), object),
        "version": None if cases.version is None else decoded(cases.version),
        "label": names[rows.label],
        "predicted": names[rows.predicted],
        "score": score,
        "weight": rows.weight,
    }
    columns = {name: column.tolist() for name, column in own.items() if column is not None}
    for name, column in cases.columns.items():
        heading = f"{name} (column)" if name in (*columns, "error", "picked_as") else name
        is_number = not isinstance(column, Texts) and column.dtype.kind == "f"
        columns[heading] = list(map(plain, decoded(column))) if is_number else decoded(as_text(column)).tolist()
    return columns
