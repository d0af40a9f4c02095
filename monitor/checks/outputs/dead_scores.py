"""Dead scores: nearly all rows get the same score, or no score.

A decision tree or a rule may give most rows one score by design. So the measure is the *variety*, the share of rows
that get any other score, and it is compared with the model's usual variety.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.checks.evidence import Reading
from monitor.checks.open_window import ENOUGH_OF_A_WINDOW, OpenWindow
from monitor.checks.outputs.blocks import FEWEST_ROWS, Blocks
from monitor.checks.outputs.modes import Modes
from monitor.checks.outputs.shares import Share, Shares
from monitor.checks.tails import too_few
from monitor.config import Model
from monitor.results import DEAD_SCORES, Baseline, Check, Subject
from monitor.stats.ragged import Runs
from monitor.tables import Floats, Ints, Windows
from monitor.windows import DAY
from monitor.wording import listing, percent, stretch_of_time

_LEVEL = 1e-6
_DEAD_UNDER = 0.1  # scores can be dead only at or under this variety
_TIMES_LESS = 5  # and only this many times under the usual variety, which moves with the share of cases
_GRADED = 0.5  # the usual variety is capped at this
_OF_A_TREE = 0.03  # the variety of a small decision tree, which any new version might be
_OF_A_RULE = 0.002  # the variety of a simple rule; assumed until a second score has been seen
_REFERENCE = 28 * DAY
# Weekends and nights differ by more than chance, so cap the number of rows that one day counts for.
_ROWS_A_DAY, _ROWS_A_DAY_AT_FIRST, _AT_FIRST = 1000, 200, 14 * DAY


@dataclass(frozen=True)
class _Sample:
    rows: float = 0.0
    varied: float = 0.0

    def __add__(self, other: "_Sample") -> "_Sample":
        return _Sample(self.rows + other.rows, self.varied + other.varied)

    @property
    def variety(self) -> float:
        return self.varied / self.rows


@dataclass
class _Past:
    """What the blocks outside incidents have shown so far."""

    reference: _Sample
    learns_until: int  # later blocks do not add to the reference
    longest_lull: float = 0.0  # rows in the longest suspect run that ended without an alarm, such as a weekend
    count: int = 0
    surprise: float = 0.0  # the sum of the blocks' squared deviations, each in standard errors

    def learn(self, block: _Sample, start: int) -> None:
        if 0 < self.reference.varied < self.reference.rows:
            expected = block.rows * self.reference.variety
            self.surprise += (block.varied - expected) ** 2 / (expected * (1 - self.reference.variety))
            self.count += 1
        if start < self.learns_until:
            self.reference += block

    @property
    def unevenness(self) -> float:
        return max(1.0, self.surprise / max(self.count, 1))


@dataclass(eq=False)
class _Series:
    """One way for scores to be dead: they are missing, or they are constant for one question."""

    dead: Floats  # rows, by block
    reference: _Sample  # the baseline's; empty without one
    assumed: float  # the usual variety, until one has been seen
    is_mixed: bool = False  # pools several versions, whose varieties may differ
    suspect: list[int] = field(default_factory=list)  # blocks
    alarms: dict[int, int] = field(default_factory=dict)  # maps each alarming block to the first block of its stretch

    def replay(self, blocks: Blocks) -> None:
        varied = np.maximum(blocks.rows - self.dead, 0).round(6)
        if not (varied <= _DEAD_UNDER * blocks.rows).any():
            return
        start, end, era = blocks.start.tolist(), blocks.end.tolist(), blocks.era.tolist()
        samples = list(map(_Sample, blocks.rows.tolist(), varied.tolist()))
        past = _Past(self.reference, start[0] + _REFERENCE * (not self.reference.varied))
        first, run = 0, _Sample()  # the suspect blocks just before this one
        for block, sample in enumerate(samples):
            is_suspect = sample.varied <= self._line(past) * sample.rows
            if not is_suspect or (run.rows and era[block] != era[first]):
                if block - 1 not in self.alarms:
                    past.longest_lull = max(past.longest_lull, run.rows)
                    for calm in range(first, block):
                        past.learn(samples[calm], start[calm])
                first, run = block, _Sample()
            if is_suspect:
                self.suspect.append(block)
                run += sample
                a_day = _ROWS_A_DAY if start[first] - start[0] >= _AT_FIRST else _ROWS_A_DAY_AT_FIRST
                most_rows = a_day * (end[block] - start[first]) / DAY
                if self.alarms.get(block - 1) == first or self._is_dead(run, past, most_rows):
                    self.alarms[block] = first
            else:
                past.learn(sample, start[block])
                first = block + 1

    def _line(self, past: _Past) -> float:
        if self.is_mixed or not past.reference.varied:
            return 0.0
        return min(_DEAD_UNDER, past.reference.variety / _TIMES_LESS)

    def _is_dead(self, run: _Sample, past: _Past, most_rows: float) -> bool:
        if run.rows <= 2 * past.longest_lull:
            return False
        if not past.reference.varied:
            return too_few(0, run.rows, self.assumed, _LEVEL)
        usual = min(past.reference.variety, _GRADED)
        if self.is_mixed and usual > _OF_A_TREE:
            return too_few(0, run.rows, _OF_A_TREE, _LEVEL)
        size = max(FEWEST_ROWS, min(run.rows / past.unevenness, most_rows))
        size = 1 / (1 / size + 1 / past.reference.rows)
        return too_few(run.variety * size, size, usual, _LEVEL)


class DeadScoresRule:
    subject = Subject(kind="output", class_name=None, metric=DEAD_SCORES)
    limit: float | None = None

    def __init__(
        self,
        model: Model,
        windows: Windows,
        modes: Modes,
        blocks: Blocks,
        baseline: Baseline | None,
        model_variety: float | None,
    ) -> None:
        """`model_variety` is the `usual_variety` of a model with several versions."""
        self._model, self.blocks = model, blocks
        is_mixed = model_variety is not None and len(windows) > 0 and windows.version[0] is None
        assumed = _OF_A_RULE if model_variety is None else min(max(model_variety, _OF_A_RULE), _OF_A_TREE)
        self._unscored = _Series(blocks.sum(windows.unscored.astype(np.float64)), _Sample(), _GRADED)
        references = _samples(model, baseline.windows) if baseline else [_Sample()] * model.questions
        self._questions = [
            _Series(self._unscored.dead + sharing, reference, assumed, is_mixed)
            for sharing, reference in zip(
                modes.sharing_one(model, blocks.members, blocks.runs).T, references, strict=True
            )
        ]
        self.alarms = np.zeros(len(blocks), bool)
        self.first: Ints = np.arange(len(blocks))
        self._suspect = np.zeros(len(blocks), bool)
        for series in (self._unscored, *self._questions):
            series.replay(blocks)
            alarms = list(series.alarms)
            self.alarms[alarms] = self._suspect[series.suspect] = True
            self.first[alarms] = np.minimum(self.first[alarms], list(series.alarms.values()))

    def read(self, stretch: range, when: str) -> Reading:
        part = slice(stretch.start, stretch.stop)
        rows, unscored = self.blocks.rows[part].sum(), self._unscored.dead[part].sum()
        alarmed = [index for index, one in enumerate(self._questions) if stretch[-1] in one.alarms]
        dead = max(self._questions[index].dead[part].sum() for index in alarmed or range(len(self._questions)))
        dead, what = self._in_words(dead, unscored, alarmed)
        share, is_failing = float(dead / rows), bool(self._suspect[stretch[-1]])
        if share < _GRADED:
            return Reading(share, is_failing, f"scores varied over {rows:,.0f} rows {when}")
        return Reading(share, is_failing, f"{when}, {percent(share)} of {rows:,.0f} rows got {what}")

    def _in_words(self, dead: float, unscored: float, questions: list[int]) -> tuple[float, str]:
        """The number of dead rows to report, and words for what they got."""
        if unscored > 0.9 * dead:
            return unscored, "no usable score"
        what = "the same score" if unscored < 0.1 * dead else "the same score, or none"
        if questions and self._model.multi_label:
            what += f" for {listing(self._model.classes[index] for index in questions)}"
        return dead, what

    def doubted(self, check: Check, still_open: OpenWindow | None) -> Check:
        """Adds a warning if scores are dead in part of the newest block, or in the open window."""
        blocks, last = self.blocks, len(self.blocks) - 1
        if still_open:
            window = still_open.summary
            unscored, rows = float(window.unscored[0]), float(window.rows[0] + window.unscored[0])
            samples = _samples(self._model, window)
            dead = [rows - sample.varied for sample in samples]
            is_judged = samples[0].rows + unscored >= FEWEST_ROWS
            if is_judged and (seen := self._unusual(dead, unscored, rows, still_open)):
                return still_open.warning(check, f"{still_open.words}, {seen.words}", seen.value)
        if check.state == "unknown" or (still_open and blocks.end[last] > still_open.start):
            return check
        dead = [one.dead.item(last) for one in self._questions]
        if seen := self._unusual(dead, self._unscored.dead.item(last), blocks.rows.item(last), None):
            when = stretch_of_time(self._model.calendar, blocks.start.item(last), blocks.end.item(last))
            return replace(check, state="below", value=seen.value, message=f"{when}, {seen.words}", is_warning=True)
        return check

    def _unusual(
        self, dead: list[float], unscored: float, rows: float, still_open: OpenWindow | None
    ) -> Reading | None:
        """A reading if the open window, or else the newest block, has unusually many dead rows.

        `dead` is by question.
        """
        blocks, is_calm = self.blocks, ~self.alarms
        stop = blocks.before(still_open.start) if still_open else len(blocks) - 1
        for index, (series, count) in enumerate(zip(self._questions, dead, strict=True)):
            varied, reference = Share(max(rows - count, 0), rows), series.reference
            if series.is_mixed or (reference.varied and varied.value > 0.9 * reference.variety):
                continue
            usual = Shares(blocks, series.dead, blocks.rows, is_calm).surged_from(
                Share(count, rows), stop, is_partial=still_open is not None
            )
            if usual is None and still_open and still_open.progress >= ENOUGH_OF_A_WINDOW:
                variety = Shares(blocks, blocks.rows - series.dead, blocks.rows, is_calm).collapsed_from(varied, stop)
                usual = None if variety is None else 1 - variety
            if usual is not None:
                count, what = self._in_words(count, unscored, [index])
                # A small share of tied scores is only approximate.
                rule = percent(usual) if usual > _DEAD_UNDER else f"under {percent(_DEAD_UNDER)}"
                words = f"{percent(count / rows)} of {rows:,.0f} rows got {what}, against {rule} as a rule"
                return Reading(count / rows, True, words)
        return None

    def recovered(self, began: int, last_alarm: int, stop: int) -> bool:
        return not self._suspect[stop - 1]

    def newest(self) -> range:
        return range(len(self.blocks) - 1, len(self.blocks))


def usual_variety(model: Model, windows: Windows) -> float:
    """The variety in a model's first four weeks."""
    if not (model.has_scores and len(windows)):
        return 0.0
    samples = _samples(model, windows.starting_between(windows.start[0], windows.start[0] + _REFERENCE))
    return min((sample.variety for sample in samples if sample.rows), default=0.0)


def _samples(model: Model, windows: Windows) -> list[_Sample]:
    """One sample for each question."""
    modes = Modes.of(model, windows)
    known = np.flatnonzero(modes.are_known)
    rows = float(windows.rows[known].sum())
    sharing = modes.sharing_one(model, known, Runs.of_sizes([len(known)]))[0]
    return [_Sample(rows, round(rows - one, 6)) for one in sharing.tolist()]
