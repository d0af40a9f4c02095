"""Text columns as codes. A Python object for each row is ten times as slow to compare or to pick from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.tables import Bools, Ints, Objects, Selection

_FEW_VALUES = 64  # up to here, a search for each value is quicker than one pass that writes for every row


@dataclass(frozen=True, eq=False)
class Texts:
    codes: Ints  # each row's position in `values`
    values: Objects  # distinct, in any order. None is the empty one. Some may have no row.

    @classmethod
    def of(cls, texts: Sequence[str | None], codes: Ints | slice = slice(None)) -> "Texts":
        """`texts[codes]`, in which the texts may repeat."""
        places: dict[str | None, int] = {}
        place = np.array([places.setdefault(text, len(places)) for text in texts], np.intp)
        return cls(place.astype(np.min_scalar_type(len(places)))[codes], np.array(list(places), object))

    @classmethod
    def concat(cls, parts: Sequence["Texts"]) -> "Texts":
        if all(part.values is parts[0].values for part in parts):
            return cls(np.concatenate([part.codes for part in parts]), parts[0].values)
        every = cls.of(np.concatenate([part.values for part in parts]).tolist())
        places = np.split(every.codes, np.cumsum([len(part.values) for part in parts])[:-1])
        return cls(np.concatenate([own[part.codes] for own, part in zip(places, parts, strict=True)]), every.values)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, selection: Selection) -> "Texts":
        return Texts(self.codes[selection], self.values)

    def is_among(self, *texts: str | None) -> Bools:
        wanted = np.array([value in texts for value in self.values.tolist()], bool)
        if np.count_nonzero(wanted) == 1:
            return np.asarray(self.codes == int(wanted.argmax()))
        return wanted[self.codes]

    def first_rows(self) -> Ints:
        """Where each value first comes, ascending."""
        if len(self.values) > _FEW_VALUES:
            return np.sort(np.unique(self.codes, return_index=True)[1])
        matches = (self.codes == code for code in range(len(self.values) if len(self) else 0))
        return np.array(sorted(first for own in matches if own[first := int(own.argmax())]), np.intp)

    def by_appearance(self) -> "Texts":
        """With only the values that some row has, in the order of their first rows. The empty one comes last."""
        used = self.codes[self.first_rows()]
        used = used[np.argsort(self.values[used] == np.array(None), kind="stable")]
        place = np.zeros(len(self.values), np.min_scalar_type(len(used)))
        place[used] = np.arange(len(used))
        return Texts(place[self.codes], self.values[used])


Column = Texts | NDArray[Any]  # text, or else float64 or datetime64


def decoded(column: Column) -> NDArray[Any]:
    """Text as Python objects, which suits a few rows."""
    return column.values[column.codes] if isinstance(column, Texts) else column


def joined(parts: Sequence[Any]) -> Any:
    """Columns of one kind, end to end. None if they are None."""
    if isinstance(parts[0], Texts):
        return Texts.concat(parts)
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else parts[0]
