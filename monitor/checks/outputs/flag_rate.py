"""Too few flags: even if every flagged row were a case, the class could not keep its recall."""

from dataclasses import replace

import numpy as np

from monitor.checks.evidence import Reading
from monitor.checks.open_window import ENOUGH_OF_A_WINDOW, OpenWindow
from monitor.checks.outputs.blocks import Blocks, sums_since
from monitor.checks.outputs.episodes import quiet_stretch
from monitor.checks.outputs.shares import Share, Shares
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, may_raise, too_few
from monitor.config import Model
from monitor.results import Baseline, Check, Subject
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Ints, Windows
from monitor.windows import DAY, WEEK
from monitor.wording import percent, stretch_of_time

_FEWER_CASES = 2  # the limit allows for cases becoming this many times rarer than in the baseline
_FEWER_FLAGS = 10  # without a usable baseline, the limit is the first weeks' flag rate divided by this
_UNFLOORED = 0.5  # without a recall floor, this share of the baseline's recall is required
_FIRST_DAYS = 28 * DAY
# After this long without an alarm, a ticket can clear even if under half the usual flags are back.
_A_NEW_NORMAL = 8 * WEEK


class FlagRate:
    def __init__(
        self,
        model: Model,
        index: int,
        windows: Windows,
        blocks: Blocks,
        baseline: Baseline | None,
        model_reference: Windows | None,
    ) -> None:
        """A version without a baseline is compared with `model_reference`.

        That opens no ticket, since the new version may simply be more precise.
        """
        self._model, self._index = model, index
        self._of_model = float(_flagged_share(model_reference, index)[0]) if model_reference and not baseline else None
        self.subject = Subject(kind="output", class_name=model.classes[index], metric="flag_rate")
        size = _effective_rows(model, windows)
        self.blocks, self._size = blocks, blocks.sum(size)
        self._flagged = blocks.sum(size * _flagged_share(windows, index))
        self._usual, limits = _from_baseline(model, index, baseline, len(blocks)) or self._from_first_days()
        self._limits, self.limit = limits, float(limits[-1]) if len(limits) and limits[-1] > 0 else None
        self.first = blocks.run_starts(self._flagged < limits * self._size)
        each = np.arange(len(blocks))
        self.alarms = self._are_too_few(each) | self._are_too_few(self.first)

    def _from_first_days(self) -> tuple[Floats, Floats]:
        """Each block's usual flag rate and limit, from the earlier blocks of the first 28 days."""
        blocks = self.blocks
        count = int(blocks.start.searchsorted(blocks.start[:1] + _FIRST_DAYS).sum())
        flagged, size = (np.append(0, np.cumsum(side[:count])) for side in (self._flagged, self._size))
        earlier = np.minimum(np.arange(len(blocks)), count)
        usual = np.nan_to_num(ratio(flagged[earlier], size[earlier]))
        return usual, usual / _FEWER_FLAGS

    def _are_too_few(self, first: Ints) -> Bools:
        flagged, size, limits = sums_since(first, self._flagged), sums_since(first, self._size), self._limits[first]
        alarms = may_raise(flagged, size, limits) & ~self._is_a_quiet_time(first)
        for block in np.flatnonzero(alarms).tolist():
            alarms[block] = too_few(flagged.item(block), size.item(block), limits.item(block), RAISE_LEVEL)
        return alarms

    def _is_a_quiet_time(self, first: Ints) -> Bools:
        """Whether a stretch is shorter than a day, and the same hours of the day before were not clearly busier."""
        blocks = self.blocks
        bounds = (
            blocks.end.searchsorted(blocks.start[first] - DAY, "right"),
            blocks.start.searchsorted(blocks.end - DAY),
        )
        flagged, size = (
            np.diff(np.append(0, np.cumsum(side))[list(bounds)], axis=0)[0] for side in (self._flagged, self._size)
        )
        return np.asarray((blocks.days_since(first) < 0.9) & (flagged <= 2 * self._limits[first] * size))

    def read(self, stretch: range, when: str) -> Reading:
        part = slice(stretch.start, stretch.stop)
        share, rows = float(np.nan_to_num(ratio(*self._totals(stretch)))), self.blocks.rows[part].sum()
        words = _in_words(share, rows, when, self._of_model or self._usual[stretch.start])
        whose = " for the model" if self._of_model else ""
        return Reading(share, share < self._limits[stretch.start], words + whose)

    def doubted(self, check: Check, still_open: OpenWindow | None) -> Check:
        shares = Shares(self.blocks, self._flagged, self._size, ~self.alarms)
        if still_open and still_open.progress >= ENOUGH_OF_A_WINDOW and still_open.summary.rows[0]:
            window = still_open.summary
            size, share = _effective_rows(self._model, window).item(), _flagged_share(window, self._index).item()
            if usual := shares.collapsed_from(Share(share * size, size), self.blocks.before(still_open.start)):
                return still_open.warning(check, _in_words(share, window.rows[0], still_open.words, usual), share)
        if check.state == "unknown":
            return check
        if lately := self._lower_lately(check, shares):
            return lately
        is_lower = self._of_model and shares.of(self.newest()).is_clearly_under(self._of_model)
        return replace(check, state="below") if is_lower else check

    def _lower_lately(self, check: Check, shares: Shares) -> Check | None:
        """Looks for a recent drop of a few hours, which the week's average would hide."""
        blocks, usual = self.blocks, self._usual.item(-1)
        if not self._size.all():
            return None
        stretch = shares.lowest_stretch(usual)
        share = shares.of(stretch)
        if not share.is_clearly_under(usual):
            return None
        low = min(shares.low_of_same_hours(stretch) or 0, usual)
        if not share.is_clearly_under(low):
            return None
        since, until = blocks.start.item(stretch.start), blocks.end.item(-1)
        words = self.read(stretch, stretch_of_time(self._model.calendar, since, until)).words
        # Warn only while the stretch is provisional. After that, the floor is the better judge.
        is_plain = until - since >= DAY / 2 and not blocks.final[stretch.start] and share.is_far_under(low)
        return replace(
            check, state="below", value=share.value, message=words, since=since, until=until, is_warning=is_plain
        )

    def recovered(self, began: int, last_alarm: int, stop: int) -> bool:
        if (quiet := quiet_stretch(self.blocks, began, last_alarm, stop)) is None:
            return False
        flagged, size = self._totals(quiet)
        silence = self.blocks.end[stop - 1] - self.blocks.end[last_alarm]
        if flagged < size * self._usual[last_alarm] / 2 and silence < _A_NEW_NORMAL:
            return False
        return too_few(float(size - flagged), float(size), 1 - self._limits[last_alarm], CLEAR_LEVEL)

    def newest(self) -> range:
        return self.blocks.newest(WEEK, len(self.blocks))

    def _totals(self, stretch: range) -> tuple[Floats, Floats]:
        return self._flagged[stretch.start : stretch.stop].sum(), self._size[stretch.start : stretch.stop].sum()


def _in_words(share: float, rows: float, when: str, usual: float) -> str:
    against = f", against {percent(usual)} as a rule" if usual else ""
    return f"{percent(share)} of {rows:,.0f} rows were flagged {when}{against}"


def _from_baseline(model: Model, index: int, baseline: Baseline | None, blocks: int) -> tuple[Floats, Floats] | None:
    """The usual flag rate and the lowest acceptable one, repeated for each block.

    The share of rows that are caught cases comes from precision, which is correct even if only flagged rows get a
    label.
    """
    if baseline is None:
        return None
    counts, usual = ClassCounts.of(baseline.total.confusion), _flagged_share(baseline.total, index)[0]
    precision, recall = (counts.value(metric)[0, index] for metric in ("precision", "recall"))
    if not recall > 0:
        return None
    floor = model.floors.get(model.classes[index], {}).get("recall")
    needed = min(floor.limit / recall, 1) if floor else _UNFLOORED
    return np.full(blocks, usual), np.full(blocks, usual * precision * needed / _FEWER_CASES)


def _flagged_share(windows: Windows, index: int) -> Floats:
    total = windows.confusion.total(windows.predicted)
    return np.nan_to_num(ratio(windows.predicted, total))[:, index]


def _effective_rows(model: Model, windows: Windows) -> Floats:
    rows, cells = windows.rows.astype(np.float64), windows.confusion
    if not (model.predictions.weight or model.predictions.cluster):
        return rows
    kish = ratio(cells.sum(cells.weight) ** 2, cells.sum(cells.squares)) / model.questions
    return np.minimum(rows, np.nan_to_num(kish))
