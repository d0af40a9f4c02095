"""Which columns are the ids, and so which outcome belongs to which prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from monitor.engine.expressions import id_value, text_hash
from monitor.errors import InputError
from monitor.infer import evidence, vocabulary
from monitor.infer.column_profile import MOSTLY, ColumnProfile, best_named, column_of
from monitor.infer.columns import find_version
from monitor.infer.hints import Hints
from monitor.infer.log import Log
from monitor.infer.outputs import Output
from monitor.infer.profile import Profile
from monitor.sources.casts.columns import literal, unique_name

_MOST_CANDIDATES = 8
_CLEAR_SPREAD = 15
_NUMBERED = r"^(.+)([-_:#/.|])(\d{1,5})$"  # such as a request's id, and the position in it


@dataclass(frozen=True)
class Join:
    own: tuple[ColumnProfile, ...]  # of the predictions
    other: tuple[ColumnProfile, ...] = ()  # of the outcomes, if they are in a source of their own
    note: str = ""

    def aligned(self, column: ColumnProfile) -> ColumnProfile:
        """A column of the outcomes, with its value for each row of the predictions' sample."""
        if not self.other:
            return column
        profile, keys = column.profile, [f"key_{index}" for index in range(len(self.own))]
        rows = np.arange(len(self.own[0].sample))
        profile.db.register("wanted", pa.table([rows, *(own.sample for own in self.own)], ["row", *keys]))
        ids = ", ".join(f"{_id(other.text)} AS {key}" for other, key in zip(self.other, keys, strict=True))
        value = column.inside("") if column.is_nested else f"{column.value}::VARCHAR"
        found = profile.fetch(
            f"SELECT max(value) FROM (SELECT row, {', '.join(f'{_id(key)} AS {key}' for key in keys)} FROM wanted) "
            f"LEFT JOIN (SELECT {ids}, {value} AS value FROM ({profile.sql})) USING ({', '.join(keys)}) "
            "GROUP BY row ORDER BY row"
        )
        return replace(column, values=column_of(profile, column.path, [value for (value,) in found]).values)

    @cached_property
    def unique_share(self) -> float:
        profile = self.own[0].profile
        return profile.unique_share([*self.own, find_version(profile)])

    def extended(self, pair: "Join") -> "Join":
        return Join(self.own + pair.own, self.other + pair.other)

    @property
    def is_by_reference(self) -> bool:
        """Whether the outcomes' column says whose id it is, as prediction_id does, or txn_id in both sources."""
        own, other = self.own[0], self.other[0]
        is_shared = own.words == other.words and len(other.words) > 1
        return other.is_named(vocabulary.ID) and (is_shared or other.is_named(vocabulary.REFERENCE))

    @property
    def names(self) -> str:
        return f"{self.own[0].name}={self.other[0].name}"


def _id(text: str) -> str:
    return id_value(text, "VARCHAR")


def own_id(log: Log, hints: Hints) -> Join:
    """Of a source that has its labels beside its predictions."""
    profile = log.profile
    if hints.id:
        return Join(tuple(profile.named(name, "--id") for name in hints.id))
    named = best_named(profile.columns, vocabulary.ID, unless=lambda column: Join((column,)).unique_share < 0.999)
    position = profile.find(log.position) if log.position else None
    if named and position and position.distinct == 1:  # it may be a request's id, which a later batch would repeat
        return Join((named, position))
    return Join((named,) if named else ())


def find_join(predictions: Log, outcomes: Log, output: Output, hints: Hints) -> Join:
    scored, labels = predictions.profile, outcomes.profile
    if hints.id:
        pairs = [_hinted(scored, labels, name, output) for name in hints.id]
        return Join(tuple(pair.own[0] for pair in pairs), tuple(pair.other[0] for pair in pairs))
    pairs = _overlapping(_candidates(scored), _candidates(labels))
    joins = [_made_unique(pair, pairs, predictions) for pair in pairs if not _is_position(pair, predictions)]
    if not joins:
        raise labels.lacks("an id of the predictions", "--id")
    return _likeliest(joins, output)


def _hinted(scored: Profile, labels: Profile, name: str, output: Output) -> Join:
    own, other = scored.find(name), labels.find(name)
    if not own and not other:
        own_name, _, other_name = name.partition("=")
        return Join((scored.named(own_name, "--id"),), (labels.named(other_name, "--id"),))
    if own and other:
        return Join((own,), (other,))
    if not (pairs := _overlapping([own] if own else _candidates(scored), [other] if other else _candidates(labels))):
        raise InputError(
            f"Only one source has the column {name!r} (--id), and no column of the other shares its values. "
            "Name both, as in --id id=prediction_id."
        )
    return _likeliest(pairs, output)


def _candidates(profile: Profile) -> list[ColumnProfile]:
    def could_be_id(column: ColumnProfile) -> bool:
        return column.distinct > 0 and not column.has_fractions and not column.has_dates and not _counts_rows(column)

    fitting = [column for column in profile.columns if could_be_id(column)]
    named = [column for column in fitting if column.is_named(vocabulary.ID)]
    varied = [column for column in fitting if not column.is_categorical or column.distinct > 100]
    ranked = sorted(named, key=lambda column: -column.distinct) + sorted(varied, key=lambda column: -column.distinct)
    return list(dict.fromkeys(ranked))[:_MOST_CANDIDATES]


def _counts_rows(column: ColumnProfile) -> bool:
    """Whether it is a row counter, like the index that pandas and R save. Such a column cannot join two files."""
    if column.words[:1] != ("unnamed",) or not column.is_numeric:
        return False
    return column.profile.count(f"max(TRY_CAST({column.value} AS DOUBLE))") <= column.profile.rows


def _overlapping(owns: Sequence[ColumnProfile], others: Sequence[ColumnProfile]) -> list[Join]:
    """The pairs of columns that share most of their values, or any if both are named like ids. Best first."""
    tables = {column: unique_name() for column in (*owns, *others)}
    for column, table in tables.items():
        ids = f"SELECT {_id('text')} AS id FROM (SELECT {column.text} AS text FROM ({column.profile.sql}))"
        hashes = f"SELECT DISTINCT CASE WHEN id IS NOT NULL THEN {text_hash('id')} END AS id FROM ({ids})"
        column.profile.fetch(f"CREATE TEMP TABLE {table} AS {hashes}")
    shared = {}
    for own in owns:
        for other in others:
            sizes = ", ".join(f"(SELECT count(id) FROM {tables[column]})" for column in (own, other))
            counts = f"SELECT count(*), least({sizes})"
            [(both, fewest)] = own.profile.fetch(f"{counts} FROM {tables[own]} JOIN {tables[other]} USING (id)")
            are_named = own.words == other.words or (own.is_named(vocabulary.ID) and other.is_named(vocabulary.ID))
            if both > (0 if are_named else fewest / 2):
                shared[Join((own,), (other,))] = both
    return sorted(shared, key=lambda pair: -shared[pair])


def _is_position(pair: Join, predictions: Log) -> bool:
    return pair.own[0].name == predictions.position


def _made_unique(join: Join, pairs: Sequence[Join], predictions: Log) -> Join:
    """Adds more columns to the join while its key is not unique."""
    scored, labels = join.own[0].profile, join.other[0].profile
    more = [pair for pair in pairs if pair.own[0].words == pair.other[0].words and pair.own[0].is_named(vocabulary.ID)]
    if predictions.position and (position := _position_in(labels)):
        by_position = Join((scored.named(predictions.position, "--id"),), (position,))
        more.insert(0, by_position)
        if set(position.sample) == set(by_position.own[0].sample) and position.distinct == 1:  # no batch has come yet
            join = join.extended(by_position)
    dates = [column for column in scored.columns if column.has_dates]
    more += [Join((date,), (same,)) for date in dates if (same := labels.find(date.name))]
    for pair in more:
        if join.unique_share < 0.999 and pair.own[0] not in join.own:
            longer = join.extended(pair)
            join = longer if longer.unique_share > join.unique_share + 0.01 else join
    return join


def _position_in(labels: Profile) -> ColumnProfile | None:
    """The column that says which prediction of a request an outcome is of."""
    words = "index idx position pos row item instance offset seq number n i"
    return best_named(labels.columns, words, unless=lambda column: not column.is_mostly_within(0, 100_000))


def _likeliest(joins: Sequence[Join], output: Output) -> Join:
    """Chooses the join under which the scores best predict the labels.

    Shared values are not enough, because any two serial numbers overlap.
    """

    def rank(join: Join) -> tuple[bool, int]:
        return join.unique_share >= MOSTLY, sum(side[0].is_named(vocabulary.ID) for side in (join.own, join.other))

    is_unique = max(rank(join)[0] for join in joins)
    rivals = sorted((join for join in joins if rank(join)[0] == is_unique), key=rank, reverse=True)
    if len(rivals) == 1:
        return rivals[0]
    labels = [column for column in rivals[0].other[0].profile.columns if column.is_categorical and column.distinct]
    labels = sorted(labels, key=lambda column: not column.is_named(vocabulary.LABEL))[:3]
    aligned = {join: [join.aligned(label) for label in labels] for join in rivals}
    spreads = {
        join: max((evidence.spread(label, output.signals) for label in aligned[join]), default=0) for join in rivals
    }
    most = max(spreads.values())
    if most >= _CLEAR_SPREAD:
        close = [join for join in rivals if spreads[join] > most / 1.5]
        best, *others = [join for join in close if join.is_by_reference] or close
    else:
        best, *others = [join for join in rivals if rank(join) == rank(rivals[0])]
    if other := next((join for join in others if any(map(_says_otherwise, aligned[join], aligned[best]))), None):
        raise InputError(
            "The outcomes could be joined to the predictions in more than one way, and the rows do not tell which "
            f"is right. Choose one, such as --id {best.names} or --id {other.names}."
        )
    return replace(best, note="GUESS: other columns share values too. These fit the names and the scores best.")


def _says_otherwise(label: ColumnProfile, chosen: ColumnProfile) -> bool:
    return bool((np.array(label.sample) != np.array(chosen.sample))[label.is_given].any())


def derive_id(predictions: Log, outcomes: Log) -> bool:
    """Adds a step that builds the outcomes' id from several columns of the predictions. Returns whether it did."""
    scored, labels = predictions.profile, outcomes.profile
    if predictions.source.url:
        return False
    owns = [column for column in _candidates(scored) if column.is_named(vocabulary.ID)]
    others = _candidates(labels)
    if predictions.position:
        return _number_as_outcomes_do(predictions, predictions.position, owns, others)
    if all(own.is_given.all() for own in owns):
        return False
    pairs = _overlapping(owns, others)
    for given in (pair for pair in pairs if not pair.own[0].is_given.all()):
        for made in (pair for pair in pairs if pair.other == given.other and pair.own[0].is_given.all()):
            first, second = given.own[0], made.own[0]
            if not first.is_numeric:
                value = f"coalesce(nullif({first.text}, ''),\n    {second.text})"
                note = f"Outcomes have {first.name}, or {second.name} where there is none."
                predictions.add_column("joined_id", value, note, hide=[first, second])
                return True
    return False


def _number_as_outcomes_do(
    predictions: Log, position: str, owns: Sequence[ColumnProfile], others: Sequence[ColumnProfile]
) -> bool:
    if not others:
        return False
    labels, note = others[0].profile, "The predictions of a request are numbered as the outcomes number them."
    if (theirs := _position_in(labels)) and labels.count(f"min(TRY_CAST({theirs.value} AS BIGINT))") == 1:
        predictions.position = predictions.add_column("item_number", f"{position} + 1", note)
        return True
    for other in others:
        request, mark, number = (f"regexp_extract({other.text}, '{_NUMBERED}', {group})" for group in (1, 2, 3))
        for own in owns:
            [(matches, separator, first)] = labels.fetch(
                f"SELECT count(*), mode({mark}), min(TRY_CAST({number} AS BIGINT)) FROM ({labels.sql}) "
                f"WHERE {mark} <> '' AND {request} IN (SELECT {own.text} FROM ({own.profile.sql}))"
            )
            if matches > labels.rows / 2:
                counted = f"({position} + 1)" if first == 1 else position
                predictions.add_column("item_id", f"{own.value} || {literal(separator)} || {counted}", note)
                return True
    return False
