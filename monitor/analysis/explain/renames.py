"""A category that was renamed. It may hold too few rows to count as a break, and yet most of the cases."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.falls import Fall, onset_of
from monitor.analysis.explain.rates import FEWEST_TRIALS, Observed, evenly
from monitor.analysis.sample import Sample
from monitor.checks.inputs.describing import LONGEST_NAME, is_common
from monitor.refresh.cases import Texts
from monitor.tables import MISSING
from monitor.windows import DAY, WEEK
from monitor.wording import listing, percent

_MOST_ROWS = 100_000  # on each side
_GONE = 0.05  # of its share, at most, is left of an old name
_ALIKE = 1.5  # the old names and the new ones have the same share of rows, to within this factor


def renamed_inputs(rows: Sample, columns: Sequence[str], fall: Fall) -> Iterator[ChangedInput]:
    """Those in which, around the start of the fall, some texts gave way to others from one day to the next."""
    sides = rows.between(fall.since - 8 * WEEK, fall.since), rows.between(*fall.span)
    before, after = (side.take(evenly(len(side), _MOST_ROWS)) for side in sides)
    time = np.concatenate([side.time for side in (before, after)])
    for name in (name for name in columns if isinstance(rows.cases.columns[name], Texts)):
        values = pd.Series(np.concatenate([side.values(name) for side in (before, after)]))
        # The fall may be dated a little early or late, so the rows nearest to it are left out.
        early, late = values[: len(before) // 2], values[len(before) + len(after) // 2 :]
        old, new = _only_in(early, late), _only_in(late, early)
        if len(old) and not len(new):
            new = _heir(early, late, old.sum())
        if not (len(old) and len(new) and 1 / _ALIKE < old.sum() / new.sum() < _ALIKE):
            continue
        left, came = (
            onset_of(Observed(rows, time, np.ones(len(time)), values.isin(names.index).to_numpy()))
            for names in (old, new)
        )
        if abs(left - came) <= DAY and abs(came - fall.since) <= WEEK:
            words = f"has {_quoted(new)} in place of {_quoted(old)}, in {percent(new.sum())} of rows"
            is_rare = not is_common(np.append(old * len(early), new * len(late)), max(len(early), len(late))).all()
            yield ChangedInput(
                name, "category", came, None, words, new_texts=tuple(new.index), quotes_rare_text=is_rare
            )


def only_adds(rows: Sample, broken: ChangedInput) -> bool:
    """Whether its new categories came beside the old ones, and took the place of none."""
    if broken.change != "category":
        return False
    sides = rows.between(broken.since - 4 * WEEK, broken.since), rows.take(broken.is_among(rows))
    early, late = (pd.Series(side.take(evenly(len(side), _MOST_ROWS)).values(broken.column)) for side in sides)
    # Its first window may still hold old names.
    return not len(_only_in(early, late[len(late) // 2 :]))


def _only_in(one: "pd.Series[str]", other: "pd.Series[str]") -> "pd.Series[float]":
    """The shares of the texts that one has, and that the other plainly lacks."""
    shares = one[one != MISSING].value_counts() / len(one)
    expected = shares * min(len(one), len(other))
    left = other.value_counts().reindex(shares.index, fill_value=0) / len(other)
    return shares[(expected >= FEWEST_TRIALS) & (left <= _GONE * shares)]


def _heir(early: "pd.Series[str]", late: "pd.Series[str]", gone: float) -> "pd.Series[float]":
    """What a known text, such as "other", has gained, if that is far more than its part of what has gone."""
    was, now = (side.value_counts() / len(side) for side in (early, late))
    gain = (now - was).drop(MISSING, errors="ignore").dropna().nlargest(1)
    return gain[gain * (1 - gone) > 2 * gone * was[gain.index]]


def _quoted(shares: "pd.Series[float]") -> str:
    return listing(repr(name[:LONGEST_NAME]) for name in shares.index)
