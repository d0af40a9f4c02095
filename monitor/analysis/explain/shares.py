"""How much of a fall each cause accounts for.

Causes are tried in turn. Each takes the rows that it touched, and is charged with what those lost beyond the others.
The next sees only the rows that are left, so nothing counts twice.
"""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.analysis.explain.causes import (
    BrokenInput,
    Cause,
    ChangedMix,
    DeadScores,
    FallenSegment,
    FallEverywhere,
    MovedThreshold,
    NewVersion,
)
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.dating import aftermath, own_fall
from monitor.analysis.explain.falls import FAIRLY_SURE, Fall, finest_calendar
from monitor.analysis.explain.rates import FEWEST_TRIALS, Contrast, Observed, withdrawal
from monitor.analysis.explain.segments import Cells, Mix, Segment, fallen_segment, leading_mix
from monitor.analysis.explain.thresholds import ThresholdChange
from monitor.analysis.sample import FEWEST_CASES
from monitor.refresh.cases import Cases, decoded
from monitor.tables import MISSING, Bools
from monitor.windows import EARLIEST, LATEST, Span

_LEAST_SHARE = 0.15  # a smaller part of a fall is hard to tell from chance
_NEARLY_ALL, _BY_CHANCE = 0.75, 2  # a lone cause with this share has it all, if the rest fell by fewer standard errors
_MOST_SEGMENTS = 3
_ROWS_LATELY = 200
_ROWS_FOR_TRAFFIC, _LEAST_TRAFFIC = 2_000, 0.005


def causes_of(
    fall: Fall, known: Sequence[DeadScores | BrokenInput], threshold: ThresholdChange | None, columns: Sequence[str]
) -> list[Cause]:
    """The `known` ones with their shares, and those that the rows show."""
    ledger = _Ledger(fall)
    causes: list[Cause] = [*ledger.threshold(threshold)]
    # A broken input may be why the scores are dead, and not the other way round.
    causes += [ledger.known(cause) for cause in sorted(known, key=lambda one: isinstance(one, DeadScores))]
    idle = [cause.input for cause in causes if isinstance(cause, BrokenInput) and not cause.share]
    causes += ledger.version()
    causes += ledger.segments_and_mix(columns, [one for one in idle if not one.only_adds])
    claimed = sum(cause.share or 0 for cause in causes)
    is_alone = sum(bool(cause.share) for cause in causes) == 1
    if is_alone and claimed >= _NEARLY_ALL and ledger.left.sureness < _BY_CHANCE:
        return [replace(cause, share=cause.share and cause.share / claimed) for cause in causes]
    if claimed < _LEAST_SHARE or (claimed < 1 - _LEAST_SHARE and ledger.left.sureness >= FAIRLY_SURE):
        causes.append(FallEverywhere(since=fall.since, until=fall.until, share=1 - claimed))
    return [replace(cause, share=cause.share and cause.share / max(claimed, 1)) for cause in causes]


class _Ledger:
    def __init__(self, fall: Fall) -> None:
        self._fall = fall
        self._whole = fall.contrast.thinned()
        self.left = self._whole
        self._all_after = self._whole.after.total  # the weight that shares are of
        self._later = aftermath(fall)

    def threshold(self, change: ThresholdChange | None) -> Iterator[Cause]:
        """Exact, since the decisions can be made again."""
        if change is None:
            return
        after = self.left.after
        restored = change.undone(self._fall.rate, after)
        share = (restored.value - after.value) / self._whole.drop
        if share >= _LEAST_SHARE:
            self.left = replace(self.left, after=restored)
            yield MovedThreshold(
                since=change.since,
                until=change.until,
                share=share,
                old=change.old,
                new=change.new,
                where=change.where,
                value_at_old=restored.value,
            )

    def known(self, cause: DeadScores | BrokenInput) -> Cause:
        broken = cause.input if isinstance(cause, BrokenInput) else None
        # Its first and last moments are known only to within a window.
        slack = finest_calendar(self.left.after.sample.model).width.nominal
        since, until = cause.since - slack, cause.until and cause.until + slack
        if broken:
            touched = _touched_by(replace(broken, since=since, until=until), self.left)
        else:
            touched = replace(cause, since=since, until=until).span.holds(self.left.after.time)
        if touched.sum() < FEWEST_CASES:
            return cause
        was_there = self.left.before.time >= cause.since + slack
        if self._did_well_before(was_there, touched) or self._was_as_low_before(since, touched):
            return replace(cause, share=0.0)
        if broken is None or touched.all():
            return replace(cause, share=self._charge(touched, self.left.before.value))
        were, others = _forerunners(self.left, touched, broken.segment[0] if broken.segment else broken.column)
        own, rest = Contrast(were, self.left.after.take(touched)), Contrast(others, self.left.after.take(~touched))
        stands_out = own.drop - max(rest.drop, 0) >= _BY_CHANCE * math.sqrt(own.variance + rest.variance)
        share = self._share(own.after, were.value, rest)
        if share < _LEAST_SHARE and not stands_out:
            return replace(cause, share=0.0)  # and its rows stay, since they may show the real cause
        self.left = rest
        return replace(cause, share=share)

    def version(self) -> Iterator[Cause]:
        """The one whose part of the rows grew the most."""
        before, after = self._whole.before, self._whole.after
        if (column := after.sample.cases.version) is None or before.sample.offline:
            return
        old, new = (pd.Series(decoded(side.sample.versions)).value_counts(normalize=True) for side in (before, after))
        growth = new.sub(old, fill_value=0)
        name = str(growth.idxmax())
        if not growth[name] > old.get(name, 0):
            return
        was, touched = (side.sample.versions.is_among(name) for side in (self.left.before, self.left.after))
        cases, is_own = after.sample.cases, column.is_among(name)
        first = int(is_own.argmax())
        since = int(cases.rows.time[first])
        # The one to go back to served just before it, and need not have served the longest.
        lately = pd.Series(decoded(column[:first][cases.live[:first]][-_ROWS_LATELY:]))
        previous = str(next(iter(lately.mode()), growth.idxmin()))
        until = withdrawal(cases.rows.time, is_own)
        serving = _serving(cases, Span(since, until or LATEST))
        cause = NewVersion(
            since=since,
            until=until,
            version=name,
            previous=previous,
            traffic=serving.get(name, 0.0),
            beside=next((other for other in serving if other != name), None),
        )
        if touched.sum() < FEWEST_CASES:
            if abs(since - self._fall.since) <= after.sample.model.window.nominal:
                yield cause  # it came together with a cause that has taken its rows
        elif not (self._did_well_before(was, touched) or self._was_as_low_before(since, touched)):
            usual = self.left.before.take(~was).value
            if self._loss(touched, usual) >= _LEAST_SHARE:
                yield replace(cause, share=self._charge(touched, usual))

    def segments_and_mix(
        self, columns: Sequence[str], idle: Sequence[ChangedInput]
    ) -> list[FallenSegment | ChangedMix]:
        """The rows of `idle` breaks are still there, and would bend any range of their columns.

        So such a column is searched in the rows where it can be compared, which then stand for all.
        """
        bent = {one.column for one in idle}
        for broken in idle:
            part = self._where_comparable(broken)
            found = part._described([name for name in columns if name == broken.column or name not in bent])
            if any(broken.column in cause.where for cause in found):
                self.left = part.left
                return found
        return self._described([name for name in columns if name not in bent])

    def _where_comparable(self, broken: ChangedInput) -> "_Ledger":
        """The rows that have a value, or else those on the same side of the break as the start of the fall."""

        def comparable(rows: Observed) -> Observed:
            if rows.sample.offline:
                return rows
            if broken.change == "missing":
                return rows.take(~_is_empty(rows, broken.column))
            return rows.take(broken.span.holds(rows.time) == (broken.since < self._fall.since < broken.span.end))

        part = copy(self)
        part.left = Contrast(comparable(self.left.before), comparable(self.left.after))
        part._later = comparable(self._later)
        if len(part.left.after):
            part._all_after *= part.left.after.total / self.left.after.total
        return part

    def _described(self, columns: Sequence[str]) -> list[FallenSegment | ChangedMix]:
        return [*self._segments(columns), *self._changed_mix(columns)]

    def _segments(self, columns: Sequence[str]) -> Iterator[FallenSegment | ChangedMix]:
        """One that is new is a change of mix."""
        for _ in range(_MOST_SEGMENTS):
            before, after = self.left.before, self.left.after
            if not self.left.has_enough or (found := self._fallen_segment(columns)) is None:
                return
            inside = Contrast(before.take(found.in_before), after.take(found.in_after))
            others = Contrast(before.take(~found.in_before), after.take(~found.in_after))
            is_new = len(inside.before) < FEWEST_CASES
            share = self._share(inside.after, before.value if is_new else inside.before.value, others)
            if share < _LEAST_SHARE:
                return
            if is_new:
                yield self._mix(found, share)
            else:
                own = own_fall(self._fall, inside, self._later.take(found.in_later))
                yield FallenSegment(
                    since=own.since,
                    until=own.until,
                    share=share,
                    where=found.where,
                    description=found.description,
                    before=own.contrast.before.value,
                    after=own.contrast.after.value,
                )
            self.left, self._later = others, self._later.take(~found.in_later)

    def _fallen_segment(self, columns: Sequence[str]) -> Segment | None:
        """More hard cases lower the rate in every segment that they land in. A segment must have fallen beyond that."""
        cells = Cells(self.left, columns, self._later)
        if (mix := leading_mix(cells)) and self._share_of_mix(mix) >= _LEAST_SHARE:
            cells = cells.at_the_new(mix)
        return fallen_segment(cells, self._fall.rate)

    def _changed_mix(self, columns: Sequence[str]) -> Iterator[ChangedMix]:
        if not self.left.has_enough:
            return
        cells = Cells(self.left, columns, self._later)
        if (mix := leading_mix(cells)) and (share := self._share_of_mix(mix)) >= _LEAST_SHARE:
            yield self._mix(cells.segment(mix.grown), share)
            self.left = cells.at_the_new(mix).contrast

    def _share_of_mix(self, mix: Mix) -> float:
        return min(mix.drop, self.left.drop) * self.left.after.total / self._all_after / self._whole.drop

    def _mix(self, grown: Segment, share: float) -> ChangedMix:
        """It is dated as a fall in the share of the other rows."""
        others = Contrast(
            replace(self.left.before, success=~grown.in_before), replace(self.left.after, success=~grown.in_after)
        )
        own = own_fall(self._fall, others, replace(self._later, success=~grown.in_later))
        return ChangedMix(
            since=own.since,
            until=own.until,
            share=share,
            where=grown.where,
            description=grown.description,
            before=1 - own.contrast.before.value,
            after=1 - own.contrast.after.value,
        )

    def _did_well_before(self, in_before: Bools, in_after: Bools) -> bool:
        """Whether something was already there before the fall, and did no harm."""
        own = Contrast(self.left.before.take(in_before), self.left.after.take(in_after))
        return len(own.before) >= FEWEST_TRIALS and own.sureness >= FAIRLY_SURE

    def _was_as_low_before(self, since: int, touched: Bools) -> bool:
        """Whether the rate had already fallen when something came, and took no further step in the rows it touched."""
        meanwhile = self.left.after.between(EARLIEST, since)
        has_fallen = Contrast(self.left.before, meanwhile).sureness >= FAIRLY_SURE
        return has_fallen and Contrast(meanwhile, self.left.after.take(touched)).sureness < FAIRLY_SURE

    def _loss(self, touched: Bools, usual: float) -> float:
        return self._share(
            self.left.after.take(touched), usual, replace(self.left, after=self.left.after.take(~touched))
        )

    def _charge(self, touched: Bools, usual: float) -> float:
        share = self._loss(touched, usual)
        self.left = replace(self.left, after=self.left.after.take(~touched))
        return share

    def _share(self, touched: Observed, usual: float, others: Contrast) -> float:
        lost = usual - touched.value - (others.drop if others.sureness >= FAIRLY_SURE else 0)
        return max(lost * touched.total / self._all_after / self._whole.drop, 0)


def _serving(cases: Cases, span: Span) -> dict[str, float]:
    """The versions that share the live rows at the end of a stretch, the largest first."""
    assert cases.version is not None
    newest = np.flatnonzero(cases.live & span.holds(cases.rows.time))[-_ROWS_FOR_TRAFFIC:]
    time, version = cases.rows.time[newest], decoded(cases.version[newest])
    last_change = max((withdrawal(time, version == name) or EARLIEST for name in set(version)), default=EARLIEST)
    shares = pd.Series(version[time >= last_change]).value_counts(normalize=True)
    return {str(name): float(share) for name, share in shares.items() if share >= _LEAST_TRAFFIC}


def _forerunners(contrast: Contrast, touched: Bools, column: str) -> tuple[Observed, Observed]:
    """The rows before, split into what the touched rows were and what the others were.

    What a value has lost of its share among the untouched rows has moved to the touched ones. So the rows of a renamed
    category are set against those of its old name, which may have been much easier or harder than the rest.
    """
    before, cells = contrast.before, Cells(contrast, [column])
    if not cells.features:
        return before, before
    codes = cells.features[0].codes
    old, new = codes[cells.before.members], codes[cells.after.members]
    was = np.bincount(old, before.weight / before.total, codes.max() + 1)
    still = np.bincount(new, contrast.after.weight * ~touched / contrast.after.total, len(was))
    stayed = np.minimum(still[old] / was[old], 1)
    were, others = (replace(before, weight=before.weight * part).take(part > 0) for part in (1 - stayed, stayed))
    return were or before, others or before


def _is_empty(rows: Observed, column: str) -> Bools:
    values = pd.Series(rows.sample.values(column))
    return np.asarray(values.isna() | (values == MISSING))


def _touched_by(broken: ChangedInput, contrast: Contrast) -> Bools:
    """The rows that hold its broken values or, where those look like any other, all rows of its time."""
    before, after = contrast.before, contrast.after
    during = broken.is_among(after.sample)
    values = pd.Series(after.sample.values(broken.column))
    if broken.change == "missing":
        return np.asarray(during & _is_empty(after, broken.column))
    if broken.new_texts:
        return np.asarray(during & values.isin(broken.new_texts))
    if broken.change == "category" and not before.sample.offline:
        earlier = pd.Series(before.between(EARLIEST, broken.since).sample.values(broken.column)).value_counts(
            normalize=True
        )
        return np.asarray(during & ~values.isin(earlier.index[earlier > 0.01]))
    return during
