"""Raw scores as quantiles of a reference. Bins that suit probabilities then suit them too."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.stats.scores import ScoreTables
from monitor.tables import Floats


@dataclass(frozen=True, eq=False)
class Quantiles:
    score: Floats  # ascending
    share: Floats  # of the reference's rows that score lower, with ties counted half

    @classmethod
    def of(cls, reference: ScoreTables) -> "Quantiles":
        """From one table."""
        if not len(reference.score):
            return cls(np.zeros(1), np.full(1, 0.5))
        weight = (reference.positives + reference.negatives)[::-1]
        return cls(reference.score[::-1], (np.cumsum(weight) - weight / 2) / weight.sum())

    def share_at(self, score: Floats) -> Floats:
        """0 or 1 outside the reference's range."""
        return np.asarray(np.interp(score, self.score, self.share, left=0, right=1))

    def score_at(self, share: float) -> float:
        return float(np.interp(share, self.share, self.score))

    def applied_to(self, tables: ScoreTables) -> ScoreTables:
        return replace(tables, score=self.share_at(tables.score))


def on_own_quantiles(tables: ScoreTables, references: ScoreTables) -> ScoreTables:
    """Each table on the quantiles of its reference: one for all, or one for each."""
    if len(references.runs) == 1:
        return Quantiles.of(references).applied_to(tables)
    shares = np.empty(len(tables.score))
    for index, part in enumerate(tables.runs.slices()):
        shares[part] = Quantiles.of(references.one(index)).share_at(tables.score[part])
    return replace(tables, score=shares)
