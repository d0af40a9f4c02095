"""SQL for what a model made of a row: its scores, and the class or classes that it predicted."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from monitor.config import Model, Threshold
from monitor.engine import expressions, questions
from monitor.engine.expressions import choice
from monitor.tables import Scoring

_LARGEST, _LOWEST = "1e100", "-1e101"  # of a raw score, and below them all


@dataclass(frozen=True)
class Decisions:
    model: Model
    types: Mapping[str, str]  # of the predictions' columns
    scores: Sequence[str]  # their aliases

    @property
    def parameters(self) -> dict[str, str]:
        """The versions and segment values that thresholds name."""
        return {
            f"{name}_{form.lower()}": unicodedata.normalize(form, value)
            for entry in self.model.threshold
            for name, _, value in self._named_by(entry)
            for form in ("NFC", "NFD")
        }

    def name(self, alias: str) -> str:
        """A version or a segment value."""
        spell = expressions.version_text if alias == "version" else expressions.segment_text
        return spell(alias, self.types[alias])

    def are_sound(self) -> str:
        """True, or else false or NULL."""
        if self.model.scoring is Scoring.RAW:
            return expressions.balanced("AND", [f"abs(CAST({alias} AS DOUBLE)) < {_LARGEST}" for alias in self.scores])
        if self.model.multi_label:  # they need not add up to 1
            return expressions.balanced("AND", [expressions.are_probabilities([alias]) for alias in self.scores])
        return expressions.are_probabilities(self.scores)

    def score(self, alias: str) -> str:
        """The higher, the likelier the class. It may use the column `pick`."""
        model, value = self.model, f"CAST({self._within_bounds(alias)} AS DOUBLE)"
        if model.scoring is Scoring.RAW:
            return f"0 - {value}" if model.lower_is_positive else value
        if model.predictions.confidence and model.has_one_score:
            return f"CASE WHEN pick = {model.positive_index} THEN {value} ELSE 1 - {value} END"
        return value

    def from_scores(self) -> tuple[str, str]:
        """For a helper column `pick`, and for the prediction given that. It is NULL if no threshold applies."""
        model, scores = self.model, self.scores
        if model.multi_label and len(scores) == len(model.classes):
            return questions.packed([self._reaches(index) for index in range(len(scores))]), "pick"
        if (positive := model.positive_index) is not None and model.threshold and f"score_{positive}" in scores:
            return f"CAST({self._reaches(positive)} AS TINYINT)", "pick" if positive else "1 - pick"
        if len(scores) < 2:
            return "0", "pick"
        return ("0", self._highest_of_those_reached()) if model.threshold else self._highest()

    def _highest(self) -> tuple[str, str]:
        best = f"{'least' if self.model.lower_is_positive else 'greatest'}({', '.join(self.scores)})"
        return best, choice([(f"{alias} = pick", index) for index, alias in enumerate(self.scores)], 0)

    def _highest_of_those_reached(self) -> str:
        """A class that reaches its threshold goes first, then those without one, and last those that fall short."""
        scores = [self.score(alias) for alias in self.scores]
        reached = [self._reaches(index) for index in range(len(scores))]
        cases: list[tuple[str, object]] = []
        for rank in ("{}", "({}) IS NULL", "TRUE"):
            ranked = {index: rank.format(own) for index, own in enumerate(reached) if rank.format(own) != "NULL"}
            own_scores = (choice([(holds, scores[index])], _LOWEST) for index, holds in ranked.items())
            best = f"greatest({', '.join(own_scores)}, {_LOWEST})"
            cases += [(f"{holds} AND {scores[index]} = {best}", index) for index, holds in ranked.items()]
        return choice(cases, 0)

    def _reaches(self, index: int) -> str:
        """NULL where the class has no threshold."""
        entries = self.model.thresholds_of(self.model.classes[index])
        if not entries:
            return "NULL"
        score = f"score_{index}"  # one of 16 bits is compared at its exact value

        def reaches(entry: Threshold) -> str:
            return expressions.reaches(
                self._within_bounds(score) if entry.value == 0 else score,
                self.types[score],
                entry.value,
                from_above=self.model.lower_is_positive,
            )

        # The first general entry also covers the time before its own start, unless the highest score can decide.
        is_needed = self.model.multi_label or self.model.positive_index is not None
        first = next((entry for entry in entries if entry.is_general and (is_needed or not entry.start)), None)
        cases = [(self._applies(entry), reaches(entry)) for entry in entries[::-1] if entry is not first or first.start]
        return choice(cases, reaches(first) if first else "NULL")

    def _within_bounds(self, alias: str) -> str:
        return alias if self.model.scoring is Scoring.RAW else expressions.probability(alias)

    def _applies(self, entry: Threshold) -> str:
        return self.selects(entry) + ("" if entry.start is None else f' AND "time" >= {entry.start}')

    def selects(self, entry: Threshold) -> str:
        """Whether a row has the entry's version and segment values."""
        names: dict[str, list[str]] = {}
        for name, alias, _ in self._named_by(entry):
            names.setdefault(alias, []).append(f"${name}_nfc, ${name}_nfd")
        if not names.keys() <= self.types.keys():  # a test set has no versions
            return "FALSE"
        conditions = [f"{self.name(alias)} IN ({', '.join(own)})" for alias, own in names.items()]
        return " AND ".join(conditions) or "TRUE"

    def _named_by(self, entry: Threshold) -> list[tuple[str, str, str]]:
        """For each value that an entry names: a name for its parameter, its column's alias, and the value."""
        columns, number = self.model.threshold_columns, self.model.threshold.index(entry)
        by_alias = {"version": entry.version} | {
            f"where_{columns.index(name)}": own for name, own in entry.where.items()
        }
        return [
            (f"threshold_{number}_{alias}_{at}", alias, value)
            for alias, values in by_alias.items()
            for at, value in enumerate(values)
        ]
