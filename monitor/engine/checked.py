"""One scan of a source: its checked rows as NumPy columns, with a key for each id and a code for each text."""

import dataclasses
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from monitor.engine import expressions, plain_uuids
from monitor.engine.grouping import Coded
from monitor.engine.join import label_aliases
from monitor.engine.keys import Keys, key_columns, keys_of, serial_keys
from monitor.engine.query import Query
from monitor.engine.runner import Runner, numbers_in, row_count, where
from monitor.engine.text_codes import TextCodes
from monitor.engine.time_tally import TimeTally
from monitor.results import Side
from monitor.sources.casts.columns import is_numeric
from monitor.sources.relation import BAD_TIME, Relation
from monitor.tables import Bools, Columns
from monitor.windows import EARLIEST, LATEST, NO_TIME

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Scanner:
    unkeyed_query: Query
    runner: Runner
    codes: Mapping[str, TextCodes]  # of the version, the segments, and the extra columns that hold text
    needs_lasting_keys: bool = False

    @cached_property
    def query(self) -> Query:
        codes = {alias: own.sql for alias, own in self.codes.items()}
        return dataclasses.replace(self.unkeyed_query, joins_by_key=True, codes=codes)

    @property
    def names(self) -> dict[str, Coded]:
        """For each coded column, the value of every code."""
        return {alias: Coded.of_sorted(own.coded.values) for alias, own in self.codes.items()}

    @cached_property
    def has_serial_keys(self) -> bool:
        """An id that is one whole number can be its own key, which is quicker to make and to join."""
        kinds = [source.types.get("id_0", "") for source in (self.query.predictions, self.query.outcomes) if source]
        is_one_number = len(self.query.aliases("id_")) == 1 and all(map(expressions.is_whole, kinds))
        return is_one_number and not self.needs_lasting_keys

    def aliases(self, side: Side) -> list[str]:
        """The columns of a side's checked rows, apart from `key`."""
        query = self.query
        labels = label_aliases(query.model)
        if side == "outcomes":
            return labels
        return [*query.value_aliases, "fault", *query.aliases("extra_"), *([] if query.outcomes else labels)]

    def scan(self, side: Side, aliases: Sequence[str], tally: TimeTally | None = None) -> Iterator[Columns]:
        """These columns of the rows that are seen by now, and their `key` if the model has an id.

        A `tally` is told of every row, seen or not.
        """
        query = self.query
        timing = ["file", "time"] if side == "predictions" else ["file"]
        if query.dates_labels_in_their_source and (side == "outcomes" or query.outcomes is None):
            timing += ["event_time", "is_event"]
        for batch in self._every_row(side, list(dict.fromkeys([*aliases, *timing]))):
            if tally:
                tally.add(batch)
            wanted = {alias: batch[alias] for alias in (*aliases, "key") if alias in batch}
            seen = where(wanted, self._are_seen(side, batch))
            if "key" in seen:  # a view keeps the whole Arrow batch in memory, and so would keep the ids
                seen = {alias: np.require(column, requirements=["OWNDATA"]) for alias, column in seen.items()}
            if row_count(seen):
                yield seen

    def _are_seen(self, side: Side, batch: Columns) -> Bools:
        if side == "predictions":
            return (batch["time"] >= EARLIEST) & (batch["time"] < self.query.now)
        if "event_time" not in batch:
            return np.ones(row_count(batch), bool)
        return (batch["event_time"] < self.query.now) | (batch["event_time"] >= LATEST)

    def _every_row(self, side: Side, aliases: Sequence[str]) -> Iterator[Columns]:
        source = self.source(side)
        ids, assumes_uuids = self.query.id_types(source), plain_uuids.starts_with_one(self.runner, source)
        query = dataclasses.replace(self.query, respells_ids=not assumes_uuids)
        rows = (query.checked_predictions if side == "predictions" else query.checked_outcomes)(source.sql)
        columns = [f'{self._without_null(alias)} AS "{alias}"' for alias in aliases]
        if ids:
            columns += plain_uuids.ASSUMED_KEY_COLUMNS if assumes_uuids else key_columns(ids)
        for batch in self.runner.arrow_batches(f"SELECT {', '.join(columns)} FROM ({rows}) AS checked", len(columns)):
            found = {alias: numbers_in(batch[alias]) for alias in aliases}
            found |= {alias: own.coded.codes.take(found[alias]) for alias, own in self.codes.items() if alias in found}
            if assumes_uuids:
                found["key"] = plain_uuids.keys_of_assumed(self.runner, batch)
            elif ids:
                found["key"] = self._keys_of(batch)
            yield found

    def _keys_of(self, batch: "pa.RecordBatch") -> Keys:
        return serial_keys(batch) if self.has_serial_keys else keys_of(batch, len(self.query.aliases("id_")))

    def written_ids(
        self, side: Side, keys: Keys, condition: str = "TRUE"
    ) -> Generator[tuple[int, list[str | None]], None, None]:
        """The key, and each part of the id as the source has it, of every row that has one of these keys."""
        query, source, wanted = self.query, self.source(side), np.sort(keys)
        seen = query.seen_predictions() if side == "predictions" else query.seen_outcomes(source.sql)
        rows = f"SELECT {query.written_ids(source)}, {query.id_columns(source)} FROM ({seen}) AS seen WHERE {condition}"
        ids = query.id_types(source)
        selected = f"SELECT COLUMNS('written_'), {', '.join(key_columns(ids))} FROM ({rows}) AS identified"
        for batch in self.runner.arrow_batches(selected) if len(wanted) else ():
            own = self._keys_of(batch)
            for row in np.flatnonzero(wanted.take(wanted.searchsorted(own), mode="clip") == own):
                yield int(own[row]), [batch[f"written_id_{part}"][row].as_py() for part in range(len(ids))]

    def one_written_id(self, side: Side, keys: Keys, condition: str = "TRUE") -> list[str | None] | None:
        with closing(self.written_ids(side, keys, condition)) as found:
            return next((parts for _, parts in found), None)

    def source(self, side: Side) -> Relation:
        source = self.query.predictions if side == "predictions" else self.query.outcomes
        assert source
        return source

    def _without_null(self, alias: str) -> str:
        """NumPy would read a NULL as whatever lies in memory, and identical rows would then differ."""
        if alias in self.codes or alias == "file":
            return alias
        if alias in ("time", "event_time"):
            return f'coalesce("{alias}", {BAD_TIME})'
        if alias.startswith("extra_"):
            if is_numeric(self.query.predictions.types[alias]):
                return f"coalesce(CAST({alias} AS DOUBLE), 'NaN')"
            return f"coalesce(epoch_us({alias}), {NO_TIME})"
        if alias.startswith(("score_", "weight", "label_weight")):
            return f"coalesce({alias}, 'NaN')"
        return "CAST(fault AS TINYINT)" if alias == "fault" else f"coalesce({alias}, 0)"
