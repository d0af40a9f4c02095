"""The rows whose scores mean what today's do. Advice that rests on older ones would be about scores that are gone."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from monitor.analysis.asking import period_of
from monitor.analysis.config_change import written_time
from monitor.analysis.counting import count_by_run
from monitor.analysis.finding import CannotAnalyse
from monitor.analysis.sample import CASES_TO_STAND_ALONE, Sample, split_in_time
from monitor.analysis.stability.series import change_points
from monitor.analysis.unanswered import is_answered
from monitor.config import Model
from monitor.engine.runner import in_threads
from monitor.stats.ragged import Runs, ratio
from monitor.tables import NO_CLUSTER, Floats, Ints, Scoring
from monitor.windows import DAY, LATEST, Width
from monitor.wording import plural

_FEWEST_ROWS, _MOST_BLOCKS = 100, 2_000  # a block is a day, or as many days as it takes to have these rows
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_ROW_VARIANCE = _QUANTILES * (1 - _QUANTILES)
_BEFORE, _AFTER = 28, 14  # the most blocks that are compared
_LASTING_MOVE, _LASTING_STEP = 3, 7  # blocks
_DATED_MOVE, _UNDATED_MOVE = 0.03, 0.1  # in the share of scores above a quantile
_SPREADS = 3.5
_ROWS_FOR_QUANTILES = 1_000_000
_SCORE_BINS = 50
_STEP = np.log(1.5)  # of the odds


def since_the_scores_moved(sample: Sample, class_index: int) -> Sample:
    """Unless the user has said where to start. It takes no labels, so it sees a move in the newest rows too."""
    moves = score_moves(sample, class_index) if sample.scope.start is None else []
    return _since(sample, class_index, moves[-1], "The scores clearly moved") if moves else sample


def since_calibration_stepped(sample: Sample, class_index: int) -> Sample:
    """As when the class grows rarer, and the scores stay where they were."""
    start = _last_step(sample, class_index)
    return sample if start is None else _since(sample, class_index, start, "The odds at the same score changed")


def _since(sample: Sample, class_index: int, start: int, what: str) -> Sample:
    date = written_time(sample.model, start)
    note = f"{what} on {date}, so earlier rows are left out. An earlier --from takes them in."
    since = sample.between(start, LATEST)
    if (cases := since.count(class_index)) >= CASES_TO_STAND_ALONE:
        with suppress(CannotAnalyse):
            split_in_time(since, class_index)
            return replace(since, scope=replace(sample.scope, start=start), notes=(*sample.notes, note))
    raise CannotAnalyse(
        f"{what} on {date}, and too few cases since then are final: {sample.model.name} has {plural(cases, 'case')} "
        f"of class {sample.model.classes[class_index]}, and advice takes {CASES_TO_STAND_ALONE}, spread over two "
        "windows or more. Wait for them. If you changed nothing, `recallwatch explain` looks for the cause. To ask "
        f"about the scores as they were, give --to '{date}'."
    )


def score_moves(sample: Sample, class_index: int, *, brief_too: bool = False) -> list[int]:
    """On a date of the config, a move counts at once. Any other must be larger, and show in every block after it.

    With `brief_too`, the next few blocks will do, so a move that was soon undone counts as well.
    """
    model, cases, scope = sample.model, sample.cases, sample.scope
    own = is_answered(cases.rows) & cases.are_of(scope.version)
    if model.scoring is Scoring.CONFIDENCE:
        own &= cases.rows.predicted == class_index
    if (weights := cases.rows.prediction_weight) is not None:
        own &= weights > 0
    if not len(every := Sample.where(model, cases, own, scope).between(*period_of(scope))):
        return []
    dates = [*model.fixes, *(entry.start for entry in model.threshold if entry.start is not None)]
    (starts, blocks), score = _blocks(model, every.time, dates), every.score(class_index)
    cuts = np.quantile(score[:: len(score) // _ROWS_FOR_QUANTILES + 1], _QUANTILES)
    if weights is None:
        totals = sizes = blocks.sizes.astype(np.float64)
        shares = np.transpose([count_by_run(blocks, score > cut) / totals for cut in cuts])
    else:
        weight = every.pick(weights)
        totals = blocks.sum(weight)
        sizes = totals**2 / blocks.sum(weight**2)
        shares = np.transpose([blocks.sum(weight * (score > cut)) / totals for cut in cuts])
    last, found, ahead = 0, [], _LASTING_MOVE if brief_too else _AFTER
    for block in range(1, len(starts)):
        before, after = slice(max(last, block - _BEFORE), block), slice(block, block + ahead)
        level = np.average(shares[before], axis=0, weights=sizes[before])
        # Blocks differ by more than their rows explain, and more blocks need not even that out.
        unexplained = (shares[before] - level) ** 2 - _ROW_VARIANCE / sizes[before, None]
        variance = np.average(unexplained, axis=0, weights=sizes[before]).clip(0)
        variance += _ROW_VARIANCE * (1 / sizes[before].sum() + 1 / sizes[after].sum())
        usual, moves = _SPREADS * np.sqrt(variance), shares[after] - level
        if starts[block] in dates:
            mean = np.average(moves, axis=0, weights=sizes[after])
            begins_here = moves[0] * np.sign(mean) + np.sqrt(_ROW_VARIANCE / sizes[block]) > np.abs(mean) / 2
            has_moved = (np.abs(mean) > np.maximum(usual, _DATED_MOVE)) & begins_here
        else:
            least = np.maximum(moves.min(axis=0), -moves.max(axis=0))
            has_moved = (least > np.maximum(usual, _UNDATED_MOVE)) & (min(block - last, len(moves)) >= _LASTING_MOVE)
        if has_moved.any():
            last = block
            found.append(int(starts[block]))
    return found


def _last_step(sample: Sample, class_index: int) -> int | None:
    score, is_case = sample.score(class_index), sample.label == class_index
    if not is_case.any():
        return None
    weight, unit = sample.weight, sample.unit()
    if (clusters := sample.cases.rows.cluster) is not None:
        cluster = sample.pick(clusters)
        together = np.unique(cluster[is_case & (cluster != NO_CLUSTER)], return_counts=True)[1]
        unit *= 1 + together @ (together - 1) / is_case.sum()
    edges = np.quantile(score[is_case], np.linspace(0, 1, _SCORE_BINS))
    starts, blocks = _blocks(sample.model, sample.time, [])

    def by_bin(rows: slice) -> Floats:
        cell = 2 * edges.searchsorted(score[rows]) + is_case[rows]
        return np.bincount(cell, None if weight is None else weight[rows], 2 * (_SCORE_BINS + 1)) / unit

    sums = np.array(list(in_threads(by_bin, list(blocks.slices()))))
    others, cases = sums[:, ::2], sums[:, 1::2]
    chance = np.nan_to_num(ratio(cases.sum(axis=0), (cases + others).sum(axis=0)))
    # Where the odds at each score are the usual ones, these two are equal. Their ratio is that of the odds.
    more, fewer = cases @ (1 - chance) + 1e-9, others @ chance + 1e-9
    # Their share varies as that of twice as many trials does.
    bounds = [0, *change_points(more / (more + fewer), 2 * (more + fewer)), len(starts)]
    levels: Floats = np.log([more[first:stop].sum() / fewer[first:stop].sum() for first, stop in pairwise(bounds)])
    lasting = np.flatnonzero(np.diff(bounds) >= _LASTING_STEP)
    steps = [bounds[new] for old, new in pairwise(lasting) if abs(levels[new] - levels[old]) > _STEP]
    return int(starts[steps[-1]]) if steps else None


def _blocks(model: Model, time: Ints, dates: list[int]) -> tuple[Ints, Runs]:
    """The start and the rows of each that has rows. Each of `dates` starts one."""
    days = replace(model.calendar, width=Width(DAY))
    some = time[: max(len(time) - _FEWEST_ROWS, 1) : max(_FEWEST_ROWS, len(time) // _MOST_BLOCKS)]
    starts = np.append(np.array(dates, np.int64), days.spanning(some.astype(np.int64), some.astype(np.int64))[0])
    firsts, kept = np.unique(time.searchsorted(starts), return_index=True)
    return starts[kept][firsts < len(time)], Runs(np.append(firsts[firsts < len(time)], len(time)))
