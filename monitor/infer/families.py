"""Columns whose names differ only by a class, such as p_cat and p_dog."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from monitor.config.values import label_key
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.vocabulary import words_of

Family = dict[str, ColumnProfile]  # by the part of the name that differs

_PART = re.compile(r"[A-Z]?[a-z]+|[^\W\d_]+|\d+|.", re.DOTALL)
_MOST_PARTS = 24


def families(columns: Sequence[ColumnProfile]) -> list[Family]:
    """The largest first, and then those whose names share the most."""
    found: defaultdict[tuple[str, str], Family] = defaultdict(dict)
    for column in columns:
        name = column.name
        cuts = [0, *(part.end() for part in _PART.finditer(name))]
        for start, end in combinations(cuts if len(cuts) <= _MOST_PARTS else [0, *cuts[-_MOST_PARTS:]], 2):
            found[name[:start], name[end:]][name[start:end]] = column
    ranked = sorted(found, key=lambda shared: (len(found[shared]), len("".join(shared))), reverse=True)
    return [found[shared] for shared in ranked if len(found[shared]) > 1]


def spelt_as(family: Family, classes: Sequence[str]) -> Family:
    """Renames the keys that mean one of the classes to that class's spelling, such as big_cat to "Big cat"."""
    by_key = {label_key(name): name for name in classes}
    by_words = {words_of(name): name for name in classes}
    return {by_key.get(label_key(name)) or by_words.get(words_of(name), name): one for name, one in family.items()}


def exactly_as(family: Family, classes: Sequence[str]) -> int:
    """How many of the family's keys match a class exactly. For p_cat, the key `cat` does and `_cat` does not."""
    return len(set(map(label_key, family)) & set(map(label_key, classes)))
