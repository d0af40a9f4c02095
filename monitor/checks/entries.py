"""The windows that are evidence for one check, in the terms that all metrics share."""

from dataclasses import dataclass, fields

import numpy as np

from monitor.stats.variation import Trials
from monitor.tables import Bools, Floats, Selection


@dataclass(frozen=True, eq=False)
class Entries(Trials):
    """An area counts as a share of successes here. So does calibration, with one half for "as expected"."""

    cases: Floats  # effective ones, of settled entries only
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
