"""The windows that count as evidence for one check, in a form that all metrics share."""

from dataclasses import dataclass, fields

import numpy as np

from monitor.stats.variation import Trials
from monitor.tables import Bools, Floats, Selection


@dataclass(frozen=True, eq=False)
class Entries(Trials):
    """Every metric is stated as successes out of trials, even an area. For calibration, half means no change."""

    cases: Floats  # effective cases; 0 unless the entry is settled
    final: Bools
    # The failures that may hide among the rows that were left out. See `LeftOut`.
    rejected_cases: Floats
    rejected_labels: Floats
    unreviewed: Floats

    @classmethod
    def none(cls) -> "Entries":
        types = {"start": np.int64, "end": np.int64, "settled": bool, "final": bool}
        return cls(**{field.name: np.empty(0, types.get(field.name, float)) for field in fields(cls)})

    def __len__(self) -> int:
        return len(self.start)

    def take(self, selection: Selection) -> "Entries":
        return Entries(**{name: column[selection] for name, column in vars(self).items()})

    def followed_by(self, later: "Entries") -> "Entries":
        return Entries(**{name: np.concatenate((column, getattr(later, name))) for name, column in vars(self).items()})
