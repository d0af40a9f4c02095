"""The one query: check rows, drop repeats, pick the latest label, join. In DuckDB's dialect, for every engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

from monitor.config import Model
from monitor.engine import answers, expressions
from monitor.engine.decisions import Decisions
from monitor.engine.expressions import choice
from monitor.engine.live_rows import shadow_condition, shadow_parameters, with_live
from monitor.engine.questions import assumed_label, no_label
from monitor.sources.columns import BY_CLASS
from monitor.sources.relation import Relation
from monitor.tables import NO_CLUSTER
from monitor.windows import EARLIEST, LATEST, NO_TIME

_WHOLE_TYPES = {"TINYINT": 7, "SMALLINT": 15, "INTEGER": 31, "BIGINT": 63}  # and their bits


class Mark(IntEnum):
    """What is special about a row. From BAD_SCORE on the row does not count; just below, it is left unlabelled."""

    NONE = 0
    ASSUMED = 1  # labelled by `unlabeled_as`
    BAD_LABEL = 2
    BAD_LABEL_TIME = 3
    BAD_LABEL_WEIGHT = 4
    CONFLICTING_LABELS = 5
    BAD_SCORE = 6
    BAD_WEIGHT = 7
    BAD_PREDICTION = 8
    REPEATED_ID = 9

    @property
    def reason(self) -> str:
        return "bad_weight" if self is Mark.BAD_LABEL_WEIGHT else self.name.lower()


@dataclass(frozen=True, eq=False)
class Repeats:
    """Sorting out repeated ids is costly, so an engine that knows where they are limits it to those rows."""

    rows: str  # a SELECT of at least the source's rows whose id is repeated, other than by a shadow
    others: str | None  # the condition that the source's other rows meet; None if there are none


@dataclass(frozen=True, eq=False)
class Query:
    model: Model
    predictions: Relation
    outcomes: Relation | None
    now: int  # later predictions and labels are unseen
    prediction_repeats: Repeats | None = None  # None: no id is repeated
    outcome_repeats: Repeats | None = None
    embedded: bool = False  # it runs in DuckDB itself, and is not translated
    detailed: bool = False  # also carry ids, files, labels as written and extra columns
    joins_by_key: bool = False  # each source is read whole and by itself, so its ids keep their own type
    respells_ids: bool = True  # if not, ids of text stay as they are written
    codes: Mapping[str, str] = field(default_factory=dict)  # by alias, SQL for a number in place of a text

    @cached_property
    def parameters(self) -> dict[str, Any]:
        of_outcomes = self.outcomes.parameters if self.outcomes else {}
        own = (
            expressions.class_parameters(self.model.classes) | self.decisions.parameters | shadow_parameters(self.model)
        )
        return {**own, **self.predictions.parameters, **of_outcomes}

    def aliases(self, prefix: str) -> list[str]:
        """The predictions' columns of one family, such as score_0 and score_1."""
        return _family(prefix, self.predictions)

    @property
    def has_predicted(self) -> bool:
        return "predicted" in self.predictions.types or len(self.aliases(BY_CLASS["predicted"])) == len(
            self.model.classes
        )

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self.model, self.predictions.types, self.aliases("score_"))

    @property
    def groupings(self) -> list[str]:
        return self.aliases("version") + self.aliases("segment_")

    @property
    def marks_live(self) -> bool:
        """Whether some rows may not be live. If not, the query spares itself the column."""
        return bool(self.aliases("version") and (self.model.shadow or self.prediction_repeats))

    @property
    def is_shadow(self) -> str:
        """The condition on the source's own rows."""
        return shadow_condition(self.model, self.name("version")) if self.aliases("version") else "FALSE"

    def ids(self, source: Relation) -> list[str]:
        """SQL for each part of the id, comparable between the sources."""
        return [self._id(alias, source.types[alias]) for alias in self.aliases("id_")]

    def id_types(self, source: Relation) -> list[str]:
        return ["BIGINT" if self._is_whole(alias, source.types[alias]) else "VARCHAR" for alias in self.aliases("id_")]

    def _is_whole(self, alias: str, kind: str) -> bool:
        sources = (self.predictions, self.outcomes or self.predictions)
        kinds = {kind} if self.joins_by_key else {source.types[alias] for source in sources}
        return all(map(expressions.is_whole, kinds))

    def _id(self, alias: str, kind: str) -> str:
        if self._is_whole(alias, kind):
            return f"CAST({alias} AS BIGINT)"
        if not self.respells_ids:
            return alias
        return expressions.id_value(alias, kind) if self.embedded else expressions.id_text(alias, kind)

    def name(self, alias: str) -> str:
        return self.decisions.name(alias)

    def rows(self, start: int, end: int, final_before: int = NO_TIME) -> str:
        """One row per prediction in a range: time, score_N, predicted, label (`no_label` if it has none) and
        mark; and where the model has them, version, segment_N, weight, cluster_key, label_weight and label_time.
        If it `marks_live`, also live, which is 1 or 0."""
        none, rows = no_label(self.model), self._joined(start, end)
        label = [(f"label < {none}", "label")]
        mark: list[tuple[str, object]] = [("fault > 0", "fault"), (f"label > {none}", f"label - {none}")]
        if self.model.unlabeled_as is not None:
            assumed = f'label = {none} AND "time" < {final_before}'
            label.append((assumed, str(assumed_label(self.model))))
            mark.append((assumed, Mark.ASSUMED))
        columns = [
            *self._values,
            *self._details,
            *["live"] * self.marks_live,
            f"CAST({choice(label, none)} AS {self._small_type}) AS label",
            f"CAST({choice(mark, Mark.NONE)} AS TINYINT) AS mark",
        ]
        if self.model.has_label_times:
            columns.append(f"CASE WHEN label < {none} THEN label_time ELSE {NO_TIME} END AS label_time")
        if self.outcomes and "weight" in self.outcomes.types:
            columns.append(f"CASE WHEN label < {none} THEN label_weight ELSE 1 END AS label_weight")
        if self.detailed:
            columns += [*self.aliases("id_"), "written_label"]
        return f"SELECT {', '.join(columns)} FROM ({rows}) AS joined"

    def label_events(self) -> str:
        """The file and time of each label. Without label times, those of its prediction."""
        source = self.outcomes or self.predictions
        labelled = self._is_labelled(source)
        if self.dates_labels_in_their_source:
            return f'SELECT file, {self._event_time} AS "time" FROM ({source.sql}) AS labels WHERE {self._is_event}'
        labels = f"SELECT {self.id_columns(source)} FROM ({source.sql}) AS source_rows WHERE {labelled}"
        return (
            f'SELECT file, "time" FROM ({self._identified(self.predictions.sql)}) AS p '
            f"WHERE EXISTS (SELECT 1 FROM ({labels}) AS o WHERE {self._same_id})"
        )

    @property
    def dates_labels_in_their_source(self) -> bool:
        """If not, a label's time is known only after the join."""
        return self.model.has_label_times or self.outcomes is None

    @property
    def _event_time(self) -> str:
        return "label_time" if self.model.has_label_times and self.outcomes is None else '"time"'

    @property
    def _is_event(self) -> str:
        """Even an empty label is one if it is still to come, since it will replace an earlier label."""
        labelled, time = self._is_labelled(self.outcomes or self.predictions), self._event_time
        return f"{labelled} OR ({time} >= {self.now} AND {time} < {LATEST})" if self.model.has_label_times else labelled

    def seen_outcomes(self, rows: str) -> str:
        assert self.outcomes
        if "time" not in self.outcomes.types:
            return rows
        return f'SELECT * FROM ({rows}) AS every WHERE "time" IS NULL OR "time" < {self.now} OR "time" >= {LATEST}'

    def unmatched(self, condition: str = "TRUE") -> str:
        """Counts the `outcomes` that meet a condition, and those of them that are `unmatched` by any prediction."""
        assert self.outcomes
        outcomes = f"SELECT {self.id_columns(self.outcomes)} FROM ({self.seen_outcomes(self.outcomes.sql)}) AS seen"
        known = f"SELECT DISTINCT {self.id_columns(self.predictions)} FROM ({self.seen_predictions()}) AS seen"
        return (
            "SELECT count(*) AS outcomes, count(*) - count(p.id_0) AS unmatched "
            f"FROM ({outcomes} WHERE {condition}) AS o LEFT JOIN ({known}) AS p ON {self._same_id}"
        )

    def unmatched_outcomes(self) -> str:
        """The outcomes that match no prediction, with their `written_ids`."""
        assert self.outcomes
        columns = f"{self.written_ids(self.outcomes)}, {self.id_columns(self.outcomes)}"
        own = f"SELECT {columns} FROM ({self.seen_outcomes(self.outcomes.sql)}) AS seen"
        known = f"SELECT {self.id_columns(self.predictions)} FROM ({self.seen_predictions()}) AS seen"
        return f"SELECT o.* FROM ({own}) AS o LEFT JOIN ({known}) AS p ON {self._same_id} WHERE p.id_0 IS NULL"

    def seen_predictions(self) -> str:
        return self.predictions.between(EARLIEST, self.now)

    def counted_predictions(self, start: int, end: int) -> str:
        """The predictions of a range, checked, and with their repeats sorted out."""
        end = min(end, self.now)

        def marked(rows: str, shared_ids: Sequence[str] = ()) -> str:
            return with_live(self.model, rows, shared_ids) if self.marks_live else rows

        def sorted_out(rows: str) -> str:
            ranked = marked(self.earliest(self.checked_predictions(rows), self._details), self.aliases("id_"))
            return f'SELECT * FROM ({ranked}) AS ranked WHERE "time" >= {start} AND "time" < {end}'

        rows = self.predictions.between(start, end)
        return _union(self.prediction_repeats, rows, lambda rows: marked(self.checked_predictions(rows)), sorted_out)

    def _joined(self, start: int, end: int) -> str:
        predictions = self.counted_predictions(start, end)
        if self.outcomes is None:
            return predictions
        outcomes = _union(
            self.outcome_repeats,
            self.outcomes.sql,
            self.checked_outcomes,
            lambda rows: self.latest(self.checked_outcomes(rows), self.aliases("id_"), []),
        )
        labels = [f"coalesce(o.label, {no_label(self.model)}) AS label", "o.label_time", "o.label_weight"]
        return (
            f"SELECT p.*, {', '.join(labels + ['o.written_label'] * self.detailed)} "
            f"FROM ({predictions}) AS p LEFT JOIN ({outcomes}) AS o ON {self._same_id}"
        )

    def checked_predictions(self, rows: str) -> str:
        types, scores = self.predictions.types, self.aliases("score_")
        faults: list[tuple[str, object]] = []
        if scores:
            faults.append((f"NOT coalesce({self.decisions.are_sound()}, FALSE)", Mark.BAD_SCORE))
        if "weight" in types:
            faults.append((f"NOT coalesce({expressions.is_weight('weight')}, FALSE)", Mark.BAD_WEIGHT))
        pick, predicted = self._prediction()
        if self.has_predicted:
            faults.append((f"pick >= {no_label(self.model)}", Mark.BAD_PREDICTION))
        elif not all(entry.is_general for entry in self.model.threshold):
            faults.append(("pick IS NULL", Mark.BAD_PREDICTION))
        columns = [
            *([self.id_columns(self.predictions)] if self.aliases("id_") else []),
            '"time"',
            *(f"{self.decisions.score(alias)} AS {alias}" for alias in scores),
            *(f"CAST({alias} AS DOUBLE) AS {alias}" for alias in self.aliases("weight")),
            *(f"{self.codes.get(alias) or self.name(alias)} AS {alias}" for alias in self.groupings),
            *(f"{self._cluster(alias)} AS {alias}" for alias in self.aliases("cluster_key")),
            f"CAST({predicted} AS {self._small_type}) AS predicted",
            f"{choice(faults, Mark.NONE)} AS fault",
            *(f"{self.codes.get(alias, alias)} AS {alias}" for alias in self._details),
            *([] if self.outcomes else self._label_columns(self.predictions, "label_time", None)),
        ]
        rows = self._with_lists_read(self.predictions, rows)
        return f"SELECT {', '.join(columns)} FROM (SELECT *, {pick} AS pick FROM ({rows}) AS source_rows) AS picked"

    def _cluster(self, alias: str) -> str:
        """Only one window's rows are ever compared by it, so its hash need not outlast an upgrade of DuckDB."""
        text = expressions.id_text(alias, self.predictions.types[alias])
        hashed = expressions.text_hash(text)
        return f"CASE WHEN {text} IS NULL THEN {NO_CLUSTER} ELSE {hashed} END::UBIGINT" if self.embedded else text

    def _prediction(self) -> tuple[str, str]:
        """SQL for a helper column `pick`, and for the prediction given that. From `no_label` up, `pick` is a fault."""
        if self.has_predicted:
            return self._class("predicted", self.predictions), "pick"
        return self.decisions.from_scores()

    def checked_outcomes(self, rows: str) -> str:
        assert self.outcomes
        columns = [self.id_columns(self.outcomes), *self._label_columns(self.outcomes, "time", "weight")]
        columns += ["file"] * self.joins_by_key
        rows = self._with_lists_read(self.outcomes, rows if self.joins_by_key else self.seen_outcomes(rows))
        return f"SELECT {', '.join(columns)} FROM ({rows}) AS source_rows"

    def _label_columns(self, source: Relation, time: str, weight: str | None) -> list[str]:
        """`label` is a class's index or a row's answers; `no_label` if there is none; or that plus a Mark."""
        none, label = no_label(self.model), self._class("label", source)
        filled = self._is_labelled(source)
        overrides: list[tuple[str, object]] = []
        label_time = f"CAST({NO_TIME} AS BIGINT)"
        if time in source.types:
            timed = f'"{time}" >= {EARLIEST} AND "{time}" < {self.now}'
            label_time = f'CASE WHEN {timed} THEN "{time}" ELSE {NO_TIME} END'
            unreadable = f'("{time}" < {EARLIEST} OR "{time}" >= {LATEST}) AND {filled}'
            overrides.append((f"NOT ({timed})", choice([(unreadable, none + Mark.BAD_LABEL_TIME)], none)))
        if weight in source.types:
            unweighed = f"NOT coalesce({expressions.is_weight('weight')}, FALSE) AND {filled}"
            overrides.append((unweighed, none + Mark.BAD_LABEL_WEIGHT))
        return [
            f"CAST({choice(overrides, label)} AS {self._small_type}) AS label",
            f"{label_time} AS label_time",
            f"CAST({weight if weight in source.types else 1} AS DOUBLE) AS label_weight",
            *([f"{self._as_written(source)} AS written_label"] if self.detailed else []),
            *(self._event_columns if self.joins_by_key and self.dates_labels_in_their_source else []),
        ]

    @property
    def _event_columns(self) -> list[str]:
        """What `label_events` selects, as columns of every row."""
        return [f"{self._event_time} AS event_time", f"CAST({self._is_event} AS TINYINT) AS is_event"]

    def latest(self, rows: str, keys: list[str], carried: list[str]) -> str:
        """One label per key: the latest. Among equally late ones an empty label yields, and the others must agree."""
        none, key = no_label(self.model), ", ".join(keys)
        label, weight = f"nullif(label, {none})", f"CASE WHEN label < {none} THEN label_weight END"
        conflict = f"min({label}) <> max({label}) OR min({weight}) <> max({weight})"
        settled = choice([(conflict, none + Mark.CONFLICTING_LABELS)], f"coalesce(min({label}), {none})")
        columns = [
            *keys,
            *(f"min({alias}) AS {alias}" for alias in carried),
            f"CAST({settled} AS {self._small_type}) AS label",
            "max(label_time) AS label_time",
            f"max({weight}) AS label_weight",
            *(["max(written_label) AS written_label"] if self.detailed else []),
        ]
        dated = f"SELECT *, max(label_time) OVER (PARTITION BY {key}) AS newest FROM ({rows}) AS labels"
        return f"SELECT {', '.join(columns)} FROM ({dated}) AS dated WHERE label_time = newest GROUP BY {key}"

    def earliest(self, rows: str, carried: list[str]) -> str:
        """Identical predictions merge. Of the rest with one id and version, only the earliest sound one counts."""
        ids = self.aliases("id_")
        seen = f'SELECT * FROM ({rows}) AS checked WHERE "time" >= {EARLIEST} AND "time" < {self.now}'
        keys = [*ids, *self._values, "fault"]
        labels: list[str] = []
        if self.outcomes:
            columns = [*keys, *(f"min({alias}) AS {alias}" for alias in carried)]
            merged = f"SELECT {', '.join(columns)} FROM ({seen}) AS seen GROUP BY {', '.join(keys)}"
        else:
            merged = self.latest(seen, keys, carried)
            labels = ["label", "label_time", "label_weight", *["written_label"] * self.detailed]
        order = f"PARTITION BY {', '.join(ids + self.aliases('version'))} ORDER BY fault, {', '.join(self._values)}"
        fault = f"CASE WHEN fault = 0 AND row_number() OVER ({order}) > 1 THEN {Mark.REPEATED_ID} ELSE fault END"
        columns = [*ids, *self._values, f"{fault} AS fault", *carried, *labels]
        return f"SELECT {', '.join(columns)} FROM ({merged}) AS merged"

    @property
    def value_aliases(self) -> list[str]:
        """What makes a prediction, in the order of `checked_predictions`, since a UNION goes by position."""
        columns = [*self.aliases("score_"), *self.aliases("weight"), *self.groupings, *self.aliases("cluster_key")]
        return ["time", *columns, "predicted"]

    @property
    def _values(self) -> list[str]:
        return ['"time"' if alias == "time" else alias for alias in self.value_aliases]

    @property
    def _details(self) -> list[str]:
        return ["file", *self.aliases("extra_")] if self.detailed or self.joins_by_key else []

    @property
    def _small_type(self) -> str:
        bits = (no_label(self.model) + len(Mark)).bit_length()
        return next(name for name, most in _WHOLE_TYPES.items() if bits <= most)

    @property
    def _same_id(self) -> str:
        return " AND ".join(f"p.{alias} = o.{alias}" for alias in self.aliases("id_"))

    def id_columns(self, source: Relation) -> str:
        return ", ".join(f"{sql} AS id_{index}" for index, sql in enumerate(self.ids(source)))

    def written_ids(self, source: Relation) -> str:
        """A column of text for each part of the id, as the source has it: written_id_0 and so on."""

        def written(alias: str) -> str:
            return expressions.id_value(alias, "BLOB") if source.types[alias] == "BLOB" else f"CAST({alias} AS VARCHAR)"

        return ", ".join(f"{written(alias)} AS written_{alias}" for alias in self.aliases("id_"))

    def _identified(self, rows: str) -> str:
        return f'SELECT file, "time", {self.id_columns(self.predictions)} FROM ({rows}) AS source_rows'

    def _class(self, alias: str, source: Relation) -> str:
        """Of `label` or `predicted`, in rows that have been `_with_lists_read`."""
        classes, none = self.model.classes, no_label(self.model)
        unknown = none + Mark.BAD_LABEL
        if not self.model.multi_label:
            return expressions.class_index(alias, source.types[alias], classes, empty=none, unknown=unknown)
        if alias in source.types:
            return answers.from_list(alias, f"classes_in_{alias}", classes, empty=none, unknown=unknown)
        return answers.from_columns(_by_class(alias, source), unknown=unknown, may_be_empty=alias == "label")

    def _with_lists_read(self, source: Relation, rows: str) -> str:
        lists = [alias for alias in ("label", "predicted") if self.model.multi_label and alias in source.types]
        read = "".join(f", {answers.classes_in(alias, self.model.classes)} AS classes_in_{alias}" for alias in lists)
        return f"SELECT *{read} FROM ({rows}) AS listed" if lists else rows

    def _as_written(self, source: Relation) -> str:
        if not self.model.multi_label:
            return "CAST(label AS VARCHAR)"
        if "label" in source.types:
            return "array_to_string(label, ', ')"
        return f"concat_ws(', ', {', '.join(f'CAST({alias} AS VARCHAR)' for alias in _by_class('label', source))})"

    def _is_labelled(self, source: Relation) -> str:
        classes = self.model.classes
        if self.model.multi_label and "label" in source.types:
            return f"NOT ({answers.is_empty('label', classes)})"
        types = _by_class("label", source) or {"label": source.types["label"]}
        return f"({' OR '.join(expressions.is_filled(alias, kind, classes) for alias, kind in types.items())})"


def _by_class(key: str, source: Relation) -> dict[str, str]:
    """The types of the yes-or-no columns of `label` or `predicted`, in the order of the classes."""
    return {alias: source.types[alias] for alias in _family(BY_CLASS[key], source)}


def _family(prefix: str, source: Relation) -> list[str]:
    found = (alias for alias in source.types if alias.startswith(prefix))
    return sorted(found, key=lambda alias: (len(alias), alias))


def _union(repeats: Repeats | None, rows: str, check: Callable[[str], str], sort_out: Callable[[str], str]) -> str:
    """`sort_out` checks the repeated rows and chooses among them. The others need only `check`."""
    if repeats is None:
        return check(rows)
    parts = [sort_out(repeats.rows)]
    if repeats.others:
        parts.insert(0, check(f"SELECT * FROM ({rows}) AS every WHERE {repeats.others}"))
    return " UNION ALL ".join(parts)
