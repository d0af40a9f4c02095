"""Replays the blocks of one input, oldest first, and raises and clears its breaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, log

import numpy as np

from monitor.checks.inputs.describing import Change, described
from monitor.checks.inputs.signs import (
    LASTING,
    LASTING_HOURS,
    LASTING_WEEKS,
    OF_RANGE,
    OF_VALUES,
    SUDDEN,
    Margins,
    Sign,
    converted,
    is_partly_like,
    is_stuck,
    new_number,
    out_of_bounds,
    strengths,
    unseen_share,
)
from monitor.checks.inputs.traits import Trait, angle, repeats, traits_of
from monitor.checks.inputs.usual import Usual
from monitor.stats.profiles import Profiles
from monitor.tables import Bools, Floats
from monitor.windows import DAY, WEEK

_STILL_BROKEN = 0.4  # a sign at or under this strength has gone
_NOT_MENDED = 0.7  # a sign over this strength just after a fix reopens the break
_SEASON = 2 * WEEK
_FROZEN_BY_CHANCE = 1e-5


@dataclass(frozen=True)
class InputPace:
    """How blocks of one length are judged. The counts are of blocks."""

    lasting: Margins
    run: int  # blocks in a row that must exceed the `lasting` margins to raise a break
    quiet: int  # a break clears after this time, and `run` blocks, without a sign
    fewest: int  # blocks needed to learn what is usual
    remembered: int
    stride: int  # what is usual is recomputed after this many blocks
    # Signs ignored for an unsteady input, such as the weather, which shows them by chance.
    weather: tuple[Sign, ...] = ()


_HOURLY_WEATHER = (Sign.NEW_CATEGORIES, Sign.STUCK, Sign.FROZEN, Sign.NEW_NUMBER, *list(Sign)[OF_RANGE])
HOURS = InputPace(LASTING_HOURS, run=3, quiet=DAY, fewest=7, remembered=28 * 24, stride=72, weather=_HOURLY_WEATHER)
DAYS = InputPace(LASTING, run=3, quiet=0, fewest=7, remembered=56, stride=7)
WEEKS = InputPace(LASTING_WEEKS, run=1, quiet=0, fewest=4, remembered=26, stride=1, weather=(Sign.NEW_NUMBER,))


@dataclass(frozen=True)
class Break:
    change: Change
    words: str  # such as "is empty in 100% of rows, against 2% as a rule"
    since: int
    raised: int
    last_alarm: int
    cleared: int | None = None


@dataclass(frozen=True)
class _Episode:
    found: Break
    sign: Sign  # the first of those that raised it
    first: int  # this and the next two are block positions
    raising: int
    last: int  # the newest block that showed a sign
    quiet: int = 0  # blocks since then that showed none


@dataclass(frozen=True)
class _State:
    episodes: tuple[_Episode, ...] = ()
    afresh: int = 0  # blocks before this one are ignored when learning what is usual

    @property
    def open(self) -> _Episode | None:
        return self.episodes[-1] if self.episodes and self.episodes[-1].found.cleared is None else None

    def with_last(self, episode: _Episode) -> "_State":
        return replace(self, episodes=(*self.episodes[:-1], episode))


class InputReplay:
    """Keeps its state at the start of each stride, so that it can resume wherever the blocks change."""

    def __init__(self, no_blocks: Profiles, pace: InputPace, fixes: Sequence[int], accepted: Sequence[int]) -> None:
        self.blocks, self._pace, self._fixes, self._accepted = no_blocks, pace, fixes, accepted
        self._traits = traits_of(no_blocks)
        self._lasting = np.empty((0, len(Sign)))  # each block's sign strengths under the `lasting` margins
        self._new_number = np.empty(0)
        self._states = [_State()]

    @property
    def has_judged_newest(self) -> bool:
        return bool(len(self.blocks)) and not np.isnan(self._lasting[-1, Sign.MISSING])

    def breaks(self, now: int) -> list[Break]:
        return [episode.found for episode in self._fixed(self._states[-1], now).episodes]

    def usual_at(self, now: int) -> Usual | None:
        """What is usual for rows after the newest block. None just after an accepted change, which may not show yet."""
        if not len(self.blocks) or any(self.blocks.start[-self._pace.run :][0] < one <= now for one in self._accepted):
            return None
        return self._usual(self._fixed(self._states[-1], now), len(self.blocks))

    def advance(self, kept: int, fresh: Profiles) -> None:
        """Replaces all blocks but the first `kept`."""
        stride, self.blocks = self._pace.stride, Profiles.concat([self.blocks.take(slice(kept)), fresh])
        self._traits = np.vstack((self._traits[:kept], traits_of(fresh)))
        resumed, count = kept - kept % stride, len(self.blocks)
        self._lasting = np.vstack((self._lasting[:resumed], np.full((count - resumed, len(Sign)), np.nan)))
        self._new_number = np.append(self._new_number[:resumed], np.full(count - resumed, np.nan))
        del self._states[resumed // stride + 1 :]
        for first in range(resumed, count, stride):
            self._states.append(self._stride(self._states[-1], slice(first, min(first + stride, count))))

    def _usual(self, state: _State, position: int) -> Usual | None:
        """Learns from the earlier blocks outside breaks.

        The newest blocks may turn out to be the start of a break, so they are left out if enough others remain.
        """
        is_calm = np.arange(position) >= state.afresh
        for episode in state.episodes:
            is_calm[episode.first : None if episode is state.open else episode.last + 1] = False
        calm, blocks = np.flatnonzero(is_calm), self.blocks
        if len(calm) < self._pace.fewest or blocks.end[calm[-1]] - blocks.start[calm[0]] < WEEK - DAY // 2:
            return None
        calm = calm[: max(self._pace.fewest, calm.searchsorted(position - self._pace.run + 1))]
        calm = calm[-self._pace.remembered :]
        return Usual(blocks.take(calm), self._traits[calm])

    def _stride(self, state: _State, some: slice) -> _State:
        if (usual := self._usual(state, some.start)) is None:
            self._learn(state, some)
            return state
        self._measure(some, usual)
        afresh, is_odd = state.afresh, np.max(self._lasting[some] >= 1, axis=1)
        for position in range(some.start, some.stop):
            state = self._fixed(state, int(self.blocks.start[position]))
            if state.open:
                state = state.with_last(self._followed(state.open, position, usual))
            elif again := self._outlasting_a_fix(state, position, usual):
                state = replace(state, episodes=(*state.episodes, again))
            elif is_odd[position - some.start]:
                state = self._raised(state, position, usual)
            if state.afresh != afresh:
                self._learn(state, slice(position, some.stop))
                break
        return state

    def _learn(self, state: _State, some: slice) -> None:
        """For blocks with too little history to judge. Only records how often new categories appear."""
        self._lasting[some], self._traits[some, Trait.UNSEEN] = np.nan, np.nan
        if not self.blocks.texts[some].any():
            return
        for position in range(max(some.start, state.afresh + 1), some.stop):
            earlier = slice(state.afresh, max(position - self._pace.run, state.afresh + 1))
            usual = Usual(self.blocks.take(earlier), self._traits[earlier])
            self._traits[position, Trait.UNSEEN] = angle(unseen_share(self.blocks.take([position]), usual))[0]

    def _measure(self, some: slice, usual: Usual) -> None:
        blocks, traits = self.blocks.take(some), self._traits[some]
        traits[:, Trait.UNSEEN] = angle(unseen_share(blocks, usual))
        lasting = self._lasting[some]
        lasting[:] = strengths(blocks, traits, usual, self._pace.lasting)
        if usual.has_numbers:
            lasting[:, Sign.NEW_NUMBER], self._new_number[some] = new_number(blocks, usual)
            lasting[:, Sign.OUT_OF_BOUNDS] = out_of_bounds(blocks, usual)
            lasting[:, Sign.CONVERTED] = converted(blocks, usual)
            lasting[:, Sign.FROZEN] = self._frozen(some, usual)
        if not usual.is_steady:
            lasting[:, self._pace.weather] = np.nan

    def _frozen(self, some: slice, usual: Usual) -> Floats:
        """The strength of FROZEN: how unlikely so long a run of one number is, in an input that seldom repeats."""
        edges = self.blocks.edges[some]
        if not (edges[:, 0] == edges[:, -1]).any() or usual.repeat_chance > 0.35:
            return np.zeros(len(edges))
        stood = np.array([self._repeats_up_to(position) for position in range(some.start, some.stop)])
        is_uncommon = usual.share_of_number(edges[:, 0]) < 0.2
        return np.asarray(is_uncommon * stood / ceil(log(_FROZEN_BY_CHANCE) / log(usual.repeat_chance)))

    def _repeats_up_to(self, position: int) -> int:
        recent = self.blocks.take(slice(max(position - self._pace.remembered, 0), position + 1))
        return int(repeats(recent)[::-1].argmin())

    def _run_up_to(self, position: int, earliest: int) -> Bools:
        """(blocks, signs), newest block first: whether the sign shows in every block from that one to `position`."""
        run = slice(max(position + 1 - self._pace.remembered, earliest), position + 1)
        shown = self._lasting[run] >= 1
        shown[:, Sign.NEW_NUMBER] &= self._new_number[run] == self._new_number[position]
        return np.logical_and.accumulate(shown[::-1])

    def _signs_at(self, position: int, earliest: int, usual: Usual) -> tuple[Sign, ...]:
        """The signs that raise a break at this block."""
        if not (self._lasting[position] >= 1).any():
            return ()
        block, traits, pace = self.blocks.take([position]), self._traits[[position]], self._pace
        lengths = self._run_up_to(position, earliest).sum(axis=0)
        has_lasted = lengths >= pace.run
        has_lasted[Sign.FROZEN] = True  # its strength already measures a run of blocks
        # Non-zero values, like rain, seldom come three blocks in a row.
        has_lasted[Sign.CONVERTED] |= usual.is_often_zero
        if block.start[0] - usual.blocks.end[-pace.fewest] > _SEASON + 2 * pace.fewest * usual.block_length:
            has_lasted[OF_RANGE] = False  # the usual blocks are too old: the range may have moved with the season
        is_sudden = strengths(block, traits, usual, SUDDEN)[0] >= 1
        if not usual.is_steady and np.isnan(traits[0, Trait.WIDTH]):
            # A few values shared by many rows, such as hourly weather readings, prove nothing.
            is_sudden[OF_VALUES] = False
            is_sudden &= pace is not HOURS  # such a feed also skips an hour now and then
        raises = (has_lasted | is_sudden) & (lengths > 0)
        raises[Sign.STUCK] &= is_stuck(traits[0], usual)
        if block.rows[0] < usual.blocks.rows.min() * 0.75:  # one unusually small block is not enough either
            raises[OF_VALUES] &= lengths[OF_VALUES] > 1
        return tuple(map(Sign, np.flatnonzero(raises).tolist()))

    def _raised(self, state: _State, position: int, usual: Usual) -> _State:
        blocks = self.blocks
        fixes = [fix for fix in self._fixes if fix <= blocks.start[position]]
        after_fix = int(blocks.start.searchsorted(fixes[-1])) if fixes else 0
        earliest = max(state.episodes[-1].last + 1 if state.episodes else 0, after_fix)
        if not (signs := self._signs_at(position, earliest, usual)):
            return state
        first = self._first_broken(signs, position, earliest, usual)
        change, words = described(signs, blocks.take([position]), usual)
        if fixes and first == after_fix and self._is_meant(change, first):
            return replace(state, afresh=position)
        end = int(blocks.end[position])
        found = Break(change, words, int(blocks.start[first]), end, end)
        return replace(state, episodes=(*state.episodes, _Episode(found, signs[0], first, position, position)))

    def _is_meant(self, change: Change, first: int) -> bool:
        """Whether a change in the first block after a fix is intended.

        It is if it was accepted. A release may also bring new units or categories to an input that was healthy.
        """
        was_sound = not (self._lasting[first - 1] >= 1).any()
        return self._accepts(first) or (was_sound and change in ("range", "category"))

    def _accepts(self, position: int) -> bool:
        """Whether a change was accepted between the previous block and this one."""
        return any(self.blocks.start[position - 1] < one <= self.blocks.start[position] for one in self._accepted)

    def _outlasting_a_fix(self, state: _State, position: int, usual: Usual) -> _Episode | None:
        """Reopens the break that a fix has just closed, if the first block after the fix is still broken."""
        if not state.episodes or (old := state.episodes[-1]).found.cleared not in self._fixes:
            return None
        is_first = self.blocks.start[position - 1] < (old.found.cleared or 0)
        if not is_first or self._accepts(position) or not self._strength_of(old, position, usual) > _NOT_MENDED:
            return None
        start, end = int(self.blocks.start[position]), int(self.blocks.end[position])
        found = Break(*described((old.sign,), self.blocks.take([position]), usual), start, end, end)
        return replace(old, found=found, last=position, quiet=0)

    def _first_broken(self, signs: tuple[Sign, ...], position: int, earliest: int, usual: Usual) -> int:
        if signs == (Sign.FROZEN,):  # unless it is 0, the number was probably still correct in its first block
            return max(position - self._repeats_up_to(position) + bool(self.blocks.edges[position, 0]), earliest)
        first = position + 1 - int(self._run_up_to(position, earliest)[:, signs].any(axis=1).sum())
        began_before = first > earliest and is_partly_like(
            self.blocks.take([first - 1]), self.blocks.take([position]), signs[0], usual
        )
        return first - began_before

    def _followed(self, episode: _Episode, position: int, usual: Usual) -> _Episode:
        found, end = episode.found, int(self.blocks.end[position])
        strength = self._strength_of(episode, position, usual)
        if strength > _STILL_BROKEN:
            return replace(episode, found=replace(found, last_alarm=end), last=position, quiet=0)
        if signs := self._signs_at(position, episode.first, usual):  # it has broken in another way
            _, words = described(signs, self.blocks.take([position]), usual)
            return _Episode(replace(found, words=words, last_alarm=end), signs[0], episode.first, position, position)
        if np.isnan(strength):  # this block cannot tell: a dry day does not show the unit of rainfall
            return episode
        is_back = episode.quiet + 1 >= self._pace.run and end - found.last_alarm >= self._pace.quiet
        return replace(episode, found=replace(found, cleared=end if is_back else None), quiet=episode.quiet + 1)

    def _strength_of(self, episode: _Episode, position: int, usual: Usual) -> float:
        """The strength of the sign that raised the break.

        Other signs are ignored. What is usual is not updated during a break, so they may be merely seasonal.
        """
        lasting = self._lasting[position]
        is_in_doubt = episode.sign is Sign.CONVERTED and np.isnan(lasting[Sign.CONVERTED])
        if is_in_doubt or episode.sign >= OF_RANGE.start:
            left = self._left_of_jump(episode, position, usual)
            if not np.isnan(left):
                return left
        if episode.sign is Sign.STUCK and not usual.is_steady and lasting[Sign.STUCK] > 0:
            return float(is_stuck(self._traits[position], usual))
        if episode.sign >= OF_RANGE.start:
            early = self._lasting[episode.raising : min(episode.raising + self._pace.run, position + 1), OF_RANGE]
            return float(np.fmax.reduce(lasting[OF_RANGE][(early >= 1).any(axis=0)]))
        if episode.sign is Sign.NEW_NUMBER and self._new_number[position] != self._new_number[episode.raising]:
            return 0
        return float(lasting[episode.sign])

    def _left_of_jump(self, episode: _Episode, position: int, usual: Usual) -> float:
        """Scores how much of the jump that began a break is still there: 0.8 for all of it, 0 for none.

        Summer in Celsius looks like winter in Fahrenheit. So if the season could bring the values back into their usual
        range, only a jump back ends the break. Returns NaN for any other break.
        """
        middles, run = self._traits[:, Trait.MIDDLE], self._pace.run
        jump = np.median(middles[episode.first : episode.raising + 1]) - np.median(middles[: episode.first][-2 * run :])
        if not usual.middle_half / 2 < usual.spread[Trait.MIDDLE] < abs(jump) < 4 * usual.full_range:
            return np.nan
        lately = np.median(middles[episode.first : episode.last + 1][-4 * run :])
        return float(0.8 * (1 + (middles[position] - lately) / jump))

    def _fixed(self, state: _State, time: int) -> _State:
        """The state with its open break closed, if a fix has gone live by `time`."""
        if (episode := state.open) is None:
            return state
        fix = next((fix for fix in self._fixes if episode.found.since < fix <= time), None)
        return state if fix is None else state.with_last(replace(episode, found=replace(episode.found, cleared=fix)))
