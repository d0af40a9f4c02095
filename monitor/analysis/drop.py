"""A change in recall since the baseline, split into a change of mix and real decay."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.analysis.features import Feature, stacked
from monitor.analysis.finding import ReportTable
from monitor.analysis.measured import ClassMetrics, against_rest
from monitor.analysis.sample import FEWEST_CASES, Sample
from monitor.stats.ragged import ratio
from monitor.tables import Floats, Ints
from monitor.wording import percent

_MOST_JOINT_CELLS = 2_000
_ALL_COLUMNS = "(all together)"


@dataclass(frozen=True, eq=False)
class Drop:
    before: Sample  # the class's cases alone, like `after`
    after: Sample
    class_index: int
    recalls: tuple[float, float]
    is_real: bool  # a fall beyond chance
    mix: dict[str, float]  # by column: the change if each of its values had kept its recall. Most explaining first.

    @classmethod
    def of(cls, baseline: Sample | None, sample: Sample, class_index: int) -> "Drop | None":
        if baseline is None or not baseline.cases.has_output:
            return None
        before, after = (part.take(part.rows.label == class_index) for part in (baseline, sample.without(baseline)))
        if min(len(before), len(after)) < FEWEST_CASES:
            return None
        old, new = (ClassMetrics.of(against_rest(part.rows, class_index)) for part in (before, after))
        features = [Feature.of(name, column) for name, column in stacked(before, after).items()]
        cells = {feature.name: feature.codes for feature in features}
        sizes = [len(feature.labels) + 1 for feature in features]
        if len(features) > 1 and math.prod(sizes) <= _MOST_JOINT_CELLS:
            cells[_ALL_COLUMNS] = np.asarray(np.ravel_multi_index(list(cells.values()), sizes))
        mix = {name: _expected(before, after, codes) - old["recall"] for name, codes in cells.items()}
        sign = 1 if new["recall"] < old["recall"] else -1
        is_real = new.intervals["recall"][1] < old.intervals["recall"][0]
        ordered = dict(sorted(mix.items(), key=lambda item: sign * item[1]))
        return cls(before, after, class_index, (old["recall"], new["recall"]), is_real, ordered)

    @property
    def change(self) -> float:
        return self.recalls[1] - self.recalls[0]

    @property
    def mix_share(self) -> float:
        return min(max(next(iter(self.mix.values()), 0) / self.change, 0), 1)

    def sentence(self) -> str:
        name, (old, new) = self.after.model.classes[self.class_index], map(percent, self.recalls)
        if not self.is_real:
            return f"Recall of class {name} has not clearly fallen: {new}, against {old} in the baseline."
        fell = f"Recall of class {name} fell from {old} in the baseline to {new}"
        if not self.mix:
            return f"{fell}."
        mix = self.mix_share
        return f"{fell}: {1 - mix:.0%} of that is real decay and {mix:.0%} a change in the mix of cases."

    def advice(self) -> str:
        if self.mix_share > 0.5:
            column = next(iter(self.mix))
            return (
                f"More cases are now of kinds that the model always found hard, or never saw (by {column}). "
                "Add such cases to the training data; rolling back will not help."
            )
        scores = ""
        if self.before.rows.ranks_every_class:
            medians = (float(np.median(part.rows.score(self.class_index))) for part in (self.before, self.after))
            old, new = (self.after.model.as_logged(median, self.class_index) for median in medians)
            scores = f" The median score of its cases went from {old:.3g} to {new:.3g}."
        return (
            f"The model now misses the same kinds of case that it used to catch.{scores} Look for an input that "
            "changed; `recallwatch threshold` says whether a new threshold will do or it needs retraining."
        )

    def json(self) -> dict[str, Any]:
        columns = [{"column": name, "mix": mix, "decay": self.change - mix} for name, mix in self.mix.items()]
        return {
            "baseline": self.recalls[0],
            "recall": self.recalls[1],
            "change": self.change,
            "beyond_chance": self.is_real,
            **(columns[0] if columns else dict.fromkeys(("column", "mix", "decay"))),
            "by_column": columns,
        }

    def table(self) -> ReportTable:
        rows = [(name, self.change, mix, self.change - mix) for name, mix in self.mix.items()]
        note = (
            f"Recall in {self.after.period}, less the baseline's. `mix` is the change if every value of the "
            "column had kept its baseline recall; `decay` is the rest."
        )
        return ReportTable("drop", "Change of mix or real decay", ("column", "change", "mix", "decay"), rows, note)


def _expected(before: Sample, after: Sample, codes: Ints) -> float:
    """The recall that the later mix of cells would have had at each cell's earlier recall."""
    size = int(codes.max()) + 2
    # Cells with too few earlier cases to have a recall of their own go together, into the last.
    known = np.bincount(codes[: len(before)], minlength=size) >= FEWEST_CASES
    cells = np.where(known[codes], codes.astype(np.intp), size - 1)

    def by_cell(sample: Sample, own: Ints) -> tuple[Floats, Floats]:
        rows = sample.rows
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        total = np.bincount(own, weight, size)
        return total / total.sum(), np.nan_to_num(
            ratio(np.bincount(own, weight * (rows.predicted == rows.label), size), total)
        )

    (_, old_recall), (share, new_recall) = by_cell(before, cells[: len(before)]), by_cell(after, cells[len(before) :])
    seen = np.bincount(cells[: len(before)], minlength=size) >= FEWEST_CASES
    return float(share @ np.where(seen, old_recall, new_recall))
