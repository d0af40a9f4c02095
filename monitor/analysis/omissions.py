"""The rows that one side of a comparison did not answer or did not log, and whether chance alone picked them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import betainc, chdtri, ndtri, stdtrit

from monitor.analysis.sample import Sample
from monitor.analysis.unanswered import is_answered
from monitor.engine.key_index import are_among
from monitor.engine.keys import NO_ID
from monitor.results import REJECTED_SHARE_LIMIT
from monitor.tables import Bools, Ints
from monitor.windows import DAY
from monitor.wording import percent, plural

if TYPE_CHECKING:
    import pandas as pd

_BY_CHANCE = 1e-3  # that a random sample is taken for a selection
_CLUSTERED = 0.01  # the chance that independent rows scatter enough to be taken for clusters
_UNSEEN_SCATTER = 0.01  # the chance that days scatter more than is allowed for


@dataclass(frozen=True, eq=False)
class OmittedRows:
    among: Sample  # the rows that the side should have answered
    omitted: Bools
    is_hit: Bools | None = None  # whether the other side was right, where it has the same rows

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.omitted))

    @property
    def is_many_or_selective(self) -> bool:
        return self.count > REJECTED_SHARE_LIMIT * len(self.among) or self.is_selective

    @cached_property
    def is_selective(self) -> bool:
        """Whether they gather in a class, or in its hits or misses, or in a segment value."""
        if not self.count:
            return False
        day, groupings = self.among.time // DAY, list(self._groupings())
        return min(_chance(self.omitted, day, group) for group in groupings) < _BY_CHANCE / len(groupings)

    def _groupings(self) -> Iterator[Ints]:
        among, label = self.among, self.among.label.astype(np.int64)
        yield label
        if self.is_hit is not None:
            yield 2 * label + self.is_hit
        for column in among.model.segments:
            if column in among.cases.columns:
                yield among.texts(column).codes.astype(np.int64) * among.cases.rows.classes + label

    @property
    def extent(self) -> str:
        """With the class that it touches most."""
        model, label = self.among.model, self.among.label
        cases, lost = (np.bincount(own, minlength=len(model.classes)) for own in (label, label[self.omitted]))
        worst = max(np.flatnonzero(cases).tolist(), key=lambda index: (lost[index] / cases[index], -cases[index]))
        name = f"class {model.classes[worst]}"
        if model.question:
            name = f"class {model.positive}" if worst == model.positive_index else f"no class {model.positive}"
        return (
            f"{plural(self.count, 'labelled row')} ({percent(self.count / len(label))} of all, and "
            f"{percent(lost[worst] / cases[worst])} of those of {name})"
        )

    def json(self) -> dict[str, object]:
        return {"rows": self.count, "share": self.count / len(self.among), "selective": self.is_selective}


def unanswered_in(among: Sample, own: Sample, other: Sample | None = None) -> OmittedRows:
    """`own` and `other` are what each side made of the sample's cases."""
    # Where neither answers, the other side's miss is no sign of a selection.
    is_hit = _is_hit(other) if other is not None and _is_answered(other).all() else None
    return OmittedRows(among, ~_is_answered(own), is_hit)


def _is_answered(sample: Sample) -> Bools:
    return sample.pick(is_answered(sample.cases.rows))


def _is_hit(sample: Sample) -> Bools:
    return np.asarray(sample.pick(sample.cases.rows.predicted) == sample.label)


def unlogged_by(own: Sample, other: Sample) -> OmittedRows:
    """Of the other side's rows, from the first to the last that this side has."""
    cases = own.cases
    assert cases.keys is not None
    among = other.between(own.time_at(0), own.time_at(-1) + 1)
    keys = among.pick(cases.keys)
    # A row that was logged without its label leaves the comparison just the same.
    has_label = (cases.rows.label < cases.rows.classes) | ~cases.final
    is_logged = are_among(keys, cases.keys[cases.are_of(own.scope.version) & has_label]) | (keys == NO_ID)
    return OmittedRows(among, ~is_logged, _is_hit(among))


def _chance(omitted: Bools, day: Ints, group: Ints) -> float:
    """That some group has so many or so few of them, had each day's been drawn at random."""
    import pandas as pd

    rows = pd.DataFrame({"day": day, "group": group, "seen": omitted.astype(float), "size": 1.0})
    rows["expected"] = rows.groupby("day")["seen"].transform("mean")
    cells = rows[rows["expected"].between(0, 1, inclusive="neither")].groupby(["group", "day"]).sum()
    if cells.empty:
        return 1.0
    groups = cells.groupby("group").sum()
    unit = _rows_to_a_draw(cells)
    seen, size = ((groups[name] / unit).to_numpy() for name in ("seen", "size"))
    share = (groups["expected"] / groups["size"]).to_numpy()
    so_many = betainc(np.maximum(seen, 1e-9), size - seen + 1, share)
    so_few = betainc(np.maximum(size - seen, 1e-9), seen + 1, 1 - share)
    matters = (groups["seen"] - groups["expected"]).abs() > REJECTED_SHARE_LIMIT * np.bincount(group)[groups.index]
    return float(2 * len(groups) * np.minimum(so_many, so_few)[matters].min(initial=1))


def _rows_to_a_draw(cells: "pd.DataFrame") -> "pd.Series | float":
    """By group. A sample of users or cards omits rows in clusters, so its days scatter more than rows would."""
    size, excess = cells["size"], cells["seen"] - cells["expected"]
    part_of_group, part_of_day = (size / size.groupby(level).transform("sum") for level in ("group", "day"))
    fitted = (cells["expected"] + part_of_group * excess.groupby("group").transform("sum")).clip(0, size)
    # Around the group's own share, or a selection would pass for scatter.
    scatter, variance = (cells["seen"] - fitted) ** 2, fitted * (1 - fitted / size) * (1 - part_of_group)
    variance *= 1 - part_of_day
    if not variance.any():
        return 1.0
    # A small group has too few days to show its own scatter, and few days may show too little of anyone's.
    own = scatter.groupby("group").sum() / variance.groupby("group").sum().replace(0, np.inf)
    shown = own.clip(lower=scatter.sum() / variance.sum())
    days = len(size.index.unique("day"))
    doubt = (stdtrit(days - 1, _UNSEEN_SCATTER) / ndtri(_UNSEEN_SCATTER)) ** 2
    is_clustered = shown > chdtri(days - 1, _CLUSTERED) / (days - 1)
    return shown.clip(lower=1).mask(is_clustered, 1 + (shown - 1) * doubt)
