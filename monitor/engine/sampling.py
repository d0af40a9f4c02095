"""Drawing a sample of each period's inputs that is the same every time, on the embedded engine.

A row's key is a hash of its time and score, and the sample is the rows with low keys. So it does not depend on the
order or the format of files, and a sample can take in further rows without a second look at the earlier ones.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from monitor.engine import expressions
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.input_values import live_rows, number_of, text_of
from monitor.engine.periods import Periods, sample_size
from monitor.engine.runner import Runner, numbers_in
from monitor.engine.samples import KEYS, NO_CASE, InputSample, RowFilter
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.tables import Columns, Ints
from monitor.windows import EARLIEST

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class OpenedRows:
    """What is known of the predictions that an engine has opened."""

    times: TimeIndex  # of all those to take, if not more
    serials: Ints  # by the relation's `file`
    are_taken: RowFilter = lambda origin, _: np.ones(len(origin), bool)  # in place of those in an earlier sample


@dataclass(frozen=True, eq=False)
class Sampler:
    engine: EmbeddedEngine
    periods: Periods
    rows: OpenedRows

    def draw(self, earlier: InputSample) -> tuple[InputSample, InputSample]:
        """Samples of the periods that can take in further rows later, and of those that cannot.

        `earlier` stands for the rows that are not taken. A period is left out if it proves unfit for that.
        """
        periods, size = self.periods, sample_size(self.engine.query.model)
        earlier = earlier.within(periods)
        unread = earlier.where(lambda origin, time: ~self.rows.are_taken(origin, time))
        counted = InputSample.concat([unread, self._taken(InputSample(periods, counts=self._counts()))])
        limits = counted.key_limits(size)
        sample = InputSample.concat(
            [counted.under(limits), self._fetch(self._low(self._hash_of_time_and_score), limits)]
        )

        is_lumpy = (limits < KEYS) & ~sample.has_about(size)
        has_shrunk = np.zeros(len(periods), bool)
        known = periods.position_of(earlier.periods.start)
        has_shrunk[known] = limits[known] > earlier.key_limits(size)
        is_whole = ~periods.met_by(unread.counts["time"], unread.counts["time"])
        growing = sample.within(periods.take(~is_lumpy & (is_whole | ~has_shrunk)))
        batches = replace(self, periods=periods.take(is_lumpy & is_whole))
        return growing, batches._draw_by_values(limits[is_lumpy & is_whole], size) if batches.periods else InputSample()

    def _draw_by_values(self, limits: Ints, size: int) -> InputSample:
        """For batches with one time and few scores, whose rows would share keys. It costs further passes."""
        sample = self._fetch(self._low(self._hash_of_values), limits)
        if (is_even := sample.has_about(size)).all():
            return sample
        thinned = self._fetch(self._thinned(), limits * ~is_even)
        return InputSample.concat([sample.within(self.periods.take(is_even)), thinned])

    def _taken(self, sample: InputSample) -> InputSample:
        return sample.where(lambda origin, time: self.rows.are_taken(origin, time) & self.periods.hold(time))

    def _counts(self) -> Columns:
        """A later read replaces whole files, or whole buckets of the time index, so no count straddles those."""
        times, periods, query = self.rows.times, self.periods, self.engine.query
        times = times.take(periods.meet(times.first, times.last))
        is_within = periods.hold(times.first) & (periods.position_of(times.first) == periods.position_of(times.last))
        if is_within.all() and not query.model.shadow:  # which spares a pass over the times
            return {"origin": times.file, "time": times.first, "rows": times.rows}
        found = self.engine.fetch(
            f'SELECT file, min("time") AS oldest, count(*) AS n FROM ({live_rows(query, periods)}) '
            f'GROUP BY file, {self._cell}, ("time" - ({EARLIEST})) // {bucket_of(query.model)}'
        )
        return {"origin": self.rows.serials[found["file"]], "time": found["oldest"], "rows": found["n"]}

    def _keyed(self, hashed: str) -> str:
        """The rows with their `key`, and the `key_limit` of their period, which `_fetch` binds."""
        columns = f"CAST({hashed} >> 11 AS BIGINT) AS key, $limits[{self._cell} + 1] AS key_limit"
        return f"SELECT *, {columns} FROM ({live_rows(self.engine.query, self.periods)})"

    def _low(self, hashed: str) -> str:
        return f"SELECT * FROM ({self._keyed(hashed)}) WHERE key < key_limit"

    def _thinned(self) -> str:
        """Rows that are alike even in their inputs get their share of the sample, rounded up or down by their key."""
        keyed = f"SELECT * FROM ({self._keyed(self._hash_of_values)}) WHERE key_limit > 0"
        copies = f"floor((count(*) * max(key_limit)::DOUBLE + key) / {KEYS})::BIGINT"
        picked = f"SELECT key, {copies} AS copies FROM ({keyed}) GROUP BY key HAVING copies > 0"
        firsts = f"SELECT DISTINCT ON (key) * FROM ({keyed}) JOIN ({picked}) USING (key)"
        return f"SELECT *, unnest(range(copies)) AS copy FROM ({firsts})"

    @property
    def _hash_of_time_and_score(self) -> str:
        scores = "".join(f", TRY_CAST({alias} AS FLOAT)" for alias in self.engine.query.aliases("score_")[:1])
        return f'hash("time"{scores})'

    @property
    def _hash_of_values(self) -> str:
        """Of the id, or else of the inputs. An empty one adds nothing, like one that the opened files lack."""
        values = (
            f"CASE WHEN {alias} IS NULL THEN 0 ELSE hash({alias}, '{alias}') END::UBIGINT"
            for alias in self.engine.query.predictions.inputs
        )
        inputs = reduce(lambda others, value: f"xor({others}, {value})", values, "0::UBIGINT")
        return self._case(otherwise=f'hash({inputs}, "time")')

    def _case(self, otherwise: object) -> str:
        """A hash of the id and the time, if the row has an id."""
        query = self.engine.query
        ids = [expressions.id_value(alias, query.predictions.types[alias]) for alias in query.aliases("id_")]
        is_unknown = " OR ".join(f"{part} IS NULL" for part in ids) or "true"
        parts = ", ".join([*ids, '"time"'])
        return f"CASE WHEN {is_unknown} THEN {otherwise} ELSE hash({parts}) END::UBIGINT"

    @property
    def _grain(self) -> int:
        """Every period starts and ends a multiple of this after the first."""
        return int(np.gcd.reduce(np.concatenate((self.periods.start, self.periods.end)) - self.periods.start[0]))

    @property
    def _cell(self) -> str:
        return f'("time" - ({self.periods.start[0]})) // {self._grain}'

    def _fetch(self, sampled: str, limits: Ints) -> InputSample:
        import pyarrow as pa

        query, periods = self.engine.query, self.periods
        cells = np.arange(periods.start[0], periods.end[-1], self._grain)
        by_cell = limits[periods.position_of(cells)] * periods.hold(cells)
        runner = Runner(self.engine.runner.db, query.parameters | {"limits": by_cell.tolist()})
        texts = [alias for alias in query.predictions.inputs if query.predictions.types[alias] == "VARCHAR"]
        columns = [
            f'file, "time", key, {self._case(otherwise=NO_CASE)} AS "case"',
            *(f"{_single(alias)} AS number_{alias}" for alias in query.predictions.inputs if alias not in texts),
            *(f"coalesce({alias}, '') AS {alias}" for alias in texts),
        ]
        if not (batches := list(runner.arrow_batches(f"SELECT {', '.join(columns)} FROM ({sampled})"))):
            return InputSample(periods)
        table = pa.Table.from_batches(batches)
        rows = {name: numbers_in(table[name].combine_chunks()) for name in table.schema.names if name not in texts}
        rows["origin"] = self.rows.serials[rows.pop("file")]
        for alias in texts:
            rows |= _read_texts(runner, alias, table[alias])
        return self._taken(InputSample(periods, rows=rows))


def _read_texts(runner: Runner, alias: str, column: "pa.ChunkedArray") -> Columns:
    """The numbers and the texts that the values spell, if any do. Each distinct value is read once."""
    encoded = column.dictionary_encode().combine_chunks()
    distinct = runner.table_of("written", {"written": np.array(encoded.dictionary.to_pylist(), object)})
    found = runner.fetch(
        f"SELECT {_single('number')} AS numbers, coalesce(nfc_normalize({text_of('written', 'number')}), '') AS texts "
        f"FROM (SELECT written, {number_of('written')} AS number FROM ({distinct}))"
    )
    codes, columns = numbers_in(encoded.indices), {}
    if not np.isnan(found["numbers"]).all():
        columns[f"number_{alias}"] = found["numbers"][codes]
    if (found["texts"] != "").any():
        columns[f"text_{alias}"] = found["texts"][codes]
    return columns


def _single(number: str) -> str:
    """As precise as profiles are, which halves the memory. NaN if there is none."""
    beyond = f"(sign({number}) * {expressions.double(float(np.finfo(np.float32).max))})::FLOAT"
    return f"coalesce(TRY_CAST({number} AS FLOAT), {beyond}, 'NaN'::FLOAT)"
