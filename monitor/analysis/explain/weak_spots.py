"""Where errors gather: a shallow tree of conditions, grown on some rows and checked on the others.

Unlike a single decision tree, the search follows several branches at each level. A fault in one cell of two columns
can be too diluted in either column alone to make the best first split.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, xlogy

from monitor.analysis.features import Condition, Feature
from monitor.tables import Bools, Floats, Ints

DEPTH = 3
_MOST_ROWS = 30_000  # of more, a random choice is searched and checked
_MOST_COLUMNS = 8  # that are combined
_BRANCHES = 16  # followed from one level to the next
_BRANCHES_PER_COLUMN = 5
_CANDIDATES_PER_LEVEL = 10
_HELD_BACK_CHANCE = 0.05
_FALSE_REPORT = 0.02  # a bound on the chance of any report when errors fall at random
LEAST_ODDS_RATIO = 1.5
_MOST_SPOTS = 3
_PLAINNESS = 1.5  # the evidence that each further condition must add, beyond what pays for having tried so many

Where = tuple[Condition, ...]


@dataclass(frozen=True, eq=False)
class Errors:
    """Rows that could have been one kind of error, and whether each was."""

    members: Ints  # positions in the features
    weight: Floats
    wrong: Floats  # the weight where the row was wrong, else 0

    def take(self, selection: Ints | Bools) -> "Errors":
        return Errors(self.members[selection], self.weight[selection], self.wrong[selection])

    def meeting(self, where: Where) -> Bools:
        return np.asarray(np.logical_and.reduce([condition.holds(self.members) for condition in where]))

    @property
    def rate(self) -> float:
        return float(self.wrong.sum() / self.weight.sum())

    @cached_property
    def columns(self) -> Floats:
        return np.stack((self.weight, self.wrong, np.square(self.weight)))

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(self.columns.sum(axis=1))

    @cached_property
    def unweighted(self) -> "Errors":
        return Errors(self.members, np.ones(len(self.members)), np.sign(self.wrong))

    def evidence(self, sums: Floats, odds_ratio: float = 1) -> Floats:
        """For parts with these sums of `columns`: minus the log of the chance of erring so much more than the rest.

        It is a G-test on effective rows, and 0 unless the part's odds of an error are `odds_ratio` times the rest's.
        """
        weight, wrong, squares = np.stack((sums, self.totals[:, None] - sums), axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            rows = weight**2 / squares
            errors = wrong / weight * rows + [[-0.5], [0.5]]  # Yates's correction, for small counts
            right = rows - errors
            cells, margins = (*errors, *right, rows.sum(axis=0)), (*rows, errors.sum(axis=0), right.sum(axis=0))
            likelihood = sum(xlogy(n, n) for n in cells) - sum(xlogy(n, n) for n in margins)
            worse = (rows.min(axis=0) >= 1) & (errors[0] * right[1] > odds_ratio * errors[1] * right[0])
            return np.where(worse, np.nan_to_num(-log_ndtr(-np.sqrt(2 * likelihood))), 0)

    def evidence_for(self, where: Where) -> float:
        """With weights and without, whichever is less.

        Effective rows overstate the evidence where weights go with errors, as when few unflagged rows are reviewed.
        """
        inside = self.meeting(where)[:, None]
        return float(min(each.evidence(each.columns @ inside, LEAST_ODDS_RATIO)[0] for each in (self, self.unweighted)))


def weak_spots(errors: Errors, features: list[Feature], searches: int) -> list[Where]:
    """The clearest first. Each is found among the rows that those before it leave, so none echoes another.

    `searches` is how many kinds of error share the allowance for false reports.
    """
    order = np.random.default_rng(0).choice(len(errors.members), min(len(errors.members), _MOST_ROWS), replace=False)
    both, *halves = (errors.take(np.sort(part)) for part in (order, *np.array_split(order, 2)))
    needed = math.log(searches * min(DEPTH, len(features)) / _FALSE_REPORT)
    found: list[Where] = []
    while len(found) < _MOST_SPOTS:
        # Each half proposes, and the other, which that search never saw, must agree.
        agreed = {
            where: both.evidence_for(where) - tried(where, len(features))
            for search, held in (halves, halves[::-1])
            for where in _candidates(search, features)
            if held.evidence_for(where) > -math.log(_HELD_BACK_CHANCE)
        }
        if not agreed or max(agreed.values()) < needed:
            break
        best = max(agreed, key=lambda where: (agreed[where] >= needed, agreed[where] - _PLAINNESS * len(where)))
        found.append(tuple(sorted(best, key=lambda condition: features.index(condition.feature))))
        both, *halves = (part.take(~part.meeting(best)) for part in (both, *halves))
    return found


def describe(where: Where) -> tuple[dict[str, str], str]:
    """By column, and in words."""
    return {condition.feature.name: condition.value for condition in where}, " and ".join(map(str, where))


def tried(where: Where, columns: int) -> float:
    """The log of how many segments like this one there are (Bonferroni's correction)."""
    choices = [math.comb(columns, len(where)), *(len(condition.feature.stretches[0]) for condition in where)]
    return sum(map(math.log, choices))


def _candidates(errors: Errors, features: list[Feature]) -> list[Where]:
    """The best few of each depth."""
    columns, features = len(features), _most_telling(errors, features)
    branches: list[Where] = [()]
    candidates: list[Where] = []
    for _ in range(DEPTH):
        children: dict[frozenset[Condition], tuple[float, Where]] = {}
        for branch in branches:
            part = errors.take(np.flatnonzero(errors.meeting(branch))) if branch else errors
            used = [condition.feature for condition in branch]
            unused = [feature for feature in features if feature not in used]
            for feature, evidence in zip(unused, _evidence_by_feature(errors, part, unused), strict=True):
                best = np.argsort(-evidence, kind="stable")[:_BRANCHES_PER_COLUMN]
                price = tried((*branch, Condition(feature, 0)), columns)
                for index in best[evidence[best] > 0].tolist():
                    where = (*branch, Condition(feature, index))
                    children[frozenset(where)] = evidence[index] - price, where
        branches = [where for _, where in sorted(children.values(), key=lambda child: -child[0])[:_BRANCHES]]
        candidates += branches[:_CANDIDATES_PER_LEVEL]
    return candidates


def _evidence_by_feature(errors: Errors, part: Errors, features: list[Feature]) -> list[Floats]:
    """For each condition within the part."""
    sums = [feature.sums(part.members, part.columns) for feature in features]
    ends = np.cumsum([own.shape[1] for own in sums])
    return np.split(errors.evidence(np.hstack(sums)), ends[:-1]) if sums else []


def _most_telling(errors: Errors, features: list[Feature]) -> list[Feature]:
    """Of many columns, those that say the most alone."""
    evidence = [own.max() for own in _evidence_by_feature(errors, errors, features)]
    return [features[index] for index in sorted(np.argsort(evidence)[-_MOST_COLUMNS:])]
