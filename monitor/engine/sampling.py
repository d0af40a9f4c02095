"""A sample of each period's inputs that is the same every time, and the profiles made of it.

A row's key is a hash of its time and score, and the sample is the rows with low keys. So it does not depend on the
order or the format of files, and a sample can take in further rows without a second look at the earlier ones.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from monitor.engine import expressions
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.input_values import live_rows, number_of, text_of
from monitor.engine.periods import Periods, sample_size
from monitor.engine.runner import Runner, concat, in_threads, numbers_in, take
from monitor.engine.time_index import bucket_of
from monitor.stats.profiles import NO_TEXTS, Profiles, Values, coded, profile
from monitor.tables import Bools, Columns, Ints, Objects
from monitor.windows import EARLIEST

if TYPE_CHECKING:
    import pyarrow as pa

_KEYS = 2**53  # keys lie below this, so that a float holds them exactly
_NO_CASE = 0  # of a row without an id
_CHANCE = 5  # standard deviations by which a sample's size may be off

RowFilter = Callable[[Ints, Ints], Bools]  # given each row's origin and time


def _no_rows(*names: str) -> Columns:
    return dict.fromkeys(("origin", "time", *names), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Sample:
    """It holds raw values, so it is kept in memory only. A row's `origin` is the serial of its file."""

    periods: Periods = field(default_factory=Periods)
    counts: Columns = field(default_factory=lambda: _no_rows("rows"))  # of all live rows, sampled or not
    rows: Columns = field(default_factory=lambda: _no_rows("key", "case"))  # with number_ALIAS and text_ALIAS
    names: Mapping[str, str] = field(default_factory=dict)  # of the inputs, by alias

    @classmethod
    def concat(cls, parts: Sequence["Sample"]) -> "Sample":
        start, firsts = np.unique(np.concatenate([part.periods.start for part in parts]), return_index=True)
        end = np.concatenate([part.periods.end for part in parts])[firsts]
        columns = {column: None for part in parts for column in part.rows}
        filled = [part for part in parts if len(part.rows["time"])] or parts[:1]
        rows = concat([{column: part._column(column) for column in columns} for part in filled])
        names = {alias: name for part in parts for alias, name in part.names.items()}
        return cls(Periods(start, end), concat([part.counts for part in parts]), rows, names)

    def where(self, keeps: RowFilter) -> "Sample":
        def kept(columns: Columns) -> Columns:
            chosen = keeps(columns["origin"], columns["time"])
            return columns if chosen.all() else take(columns, np.flatnonzero(chosen))

        return replace(self, counts=kept(self.counts), rows=kept(self.rows))

    def within(self, periods: Periods) -> "Sample":
        inside = self.where(lambda _, time: periods.hold(time))
        return replace(inside, periods=self.periods.take(periods.hold(self.periods.start)))

    def without(self, periods: Periods) -> "Sample":
        return self.within(self.periods.take(~periods.hold(self.periods.start)))

    def key_limits(self, size: int) -> Ints:
        """For each period, the key under which about `size` of its rows lie."""
        rows = np.bincount(self.periods.position_of(self.counts["time"]), self.counts["rows"], len(self.periods))
        return (_KEYS * (size / np.maximum(rows, size))).astype(np.int64)

    def profiles(self, aliases: Iterable[str]) -> dict[str, Profiles]:
        """Of the periods that have rows. Rows with one id and one time count once."""
        case = self.rows["case"]
        counts_once = case == _NO_CASE
        counts_once[np.unique(case, return_index=True)[1]] = True
        chosen = slice(None) if counts_once.all() else np.flatnonzero(counts_once)
        position = self.periods.position_of(self.rows["time"][chosen])
        rows = np.bincount(position, minlength=len(self.periods))

        def of_column(alias: str) -> Profiles:
            texts = NO_TEXTS
            if f"text_{alias}" in self.rows:
                names, codes = coded(self.rows[f"text_{alias}"][chosen])
                is_text = (names != "")[codes]
                texts = Values(position[is_text], codes[is_text], names=names)
            numbers = Values(position, self._column(f"number_{alias}")[chosen])
            return profile(self.periods.start, self.periods.end, rows, numbers, texts).take(rows > 0)

        aliases = list(aliases)
        return dict(zip(aliases, in_threads(of_column, aliases), strict=True))

    def _column(self, name: str) -> Objects:
        """An input that the rows lack is empty."""
        if name in self.rows:
            return self.rows[name]
        size = len(self.rows["time"])
        return np.full(size, "", object) if name.startswith("text_") else np.full(size, np.nan)


@dataclass(frozen=True, eq=False)
class Sampler:
    engine: EmbeddedEngine
    periods: Periods
    serials: Ints  # by the relation's `file`
    is_read: RowFilter  # the rows to take from the engine, in place of any that an earlier sample has

    def draw(self, earlier: Sample) -> tuple[Sample, Sample]:
        """Samples of the periods that can take in further rows later, and of those that cannot.

        `earlier` stands for the rows that are not read. A period is left out if it proves too small for that.
        """
        periods, size = self.periods, sample_size(self.engine.query.model)
        earlier = earlier.within(periods)
        unread = earlier.where(lambda origin, time: ~self.is_read(origin, time))
        counted = Sample.concat([unread, self._taken(Sample(periods, counts=self._counts()))])
        limits = counted.key_limits(size)
        drawn = self._taken(Sample(periods, rows=self._fetch(self._with_low_keys(), limits)))
        sample = Sample.concat([counted, drawn])
        position = periods.position_of(sample.rows["time"])
        is_low = sample.rows["key"] < limits[position]
        sample = sample if is_low.all() else Sample(periods, sample.counts, take(sample.rows, is_low))

        is_lumpy = (limits < _KEYS) & ~_has_size(sample, size)
        has_shrunk = np.zeros(len(periods), bool)
        known = periods.position_of(earlier.periods.start)
        has_shrunk[known] = limits[known] > earlier.key_limits(size)
        is_whole = ~np.isin(np.arange(len(periods)), periods.position_of(unread.counts["time"]))
        even = sample.within(periods.take(~is_lumpy & (is_whole | ~has_shrunk)))
        if not (thins := is_lumpy & is_whole).any():
            return even, Sample()
        return even, self._taken(Sample(periods.take(thins), rows=self._fetch(self._thinned(), limits * thins)))

    def _taken(self, sample: Sample) -> Sample:
        return sample.where(lambda origin, time: self.is_read(origin, time) & self.periods.hold(time))

    @property
    def _grain(self) -> int:
        """Every period starts and ends a multiple of this after the first."""
        return int(np.gcd.reduce(np.concatenate((self.periods.start, self.periods.end)) - self.periods.start[0]))

    @property
    def _cell(self) -> str:
        return f'("time" - ({self.periods.start[0]})) // {self._grain}'

    @property
    def _live_rows(self) -> str:
        return live_rows(self.engine.query, self.periods)

    def _counts(self) -> Columns:
        """A later read replaces whole files, or whole buckets of the time index, so no count straddles those."""
        bucket = f'("time" - ({EARLIEST})) // {bucket_of(self.engine.query.model)}'
        found = self.engine.fetch(
            f'SELECT file, min("time") AS oldest, count(*) AS n FROM ({self._live_rows}) '
            f"GROUP BY file, {self._cell}, {bucket}"
        )
        return {"origin": self.serials[found["file"]], "time": found["oldest"], "rows": found["n"]}

    def _with_low_keys(self) -> str:
        scores = "".join(f", TRY_CAST({alias} AS FLOAT)" for alias in self.engine.query.aliases("score_")[:1])
        keyed = f'SELECT *, {_as_key(f"""hash("time"{scores})""")} AS key FROM ({self._live_rows})'
        return f"SELECT * FROM ({keyed}) WHERE key < $limits[{self._cell} + 1]"

    def _thinned(self) -> str:
        """For batches with one time and few scores, whose rows share keys. It takes two passes over every input.

        Rows that are alike even in their inputs get their share of the sample, rounded up or down by their hash.
        """
        values = (
            f"CASE WHEN {alias} IS NULL THEN 0 ELSE hash({alias}, '{alias}') END::HUGEINT" for alias in self._inputs
        )
        alike = f'hash("time", {expressions.balanced("+", ["0", *values])})'
        rows = f"SELECT *, $limits[{self._cell} + 1] AS key_limit, {self._case} AS known FROM ({self._live_rows})"
        key = _as_key(f"CASE WHEN known = {_NO_CASE} THEN {alike} ELSE known END")
        keyed = f"SELECT *, {key} AS key FROM ({rows}) WHERE key_limit > 0"
        copies = f"floor((count(*) * max(key_limit)::DOUBLE + key) / {_KEYS})::BIGINT"
        picked = f"SELECT key, {copies} AS copies FROM ({keyed}) GROUP BY key HAVING copies > 0"
        firsts = f"SELECT DISTINCT ON (key) * FROM ({keyed}) JOIN ({picked}) USING (key)"
        return f"SELECT *, unnest(range(copies)) AS copy FROM ({firsts})"

    @property
    def _inputs(self) -> list[str]:
        return list(self.engine.query.predictions.inputs)

    @property
    def _case(self) -> str:
        query = self.engine.query
        ids = [expressions.id_value(alias, query.predictions.types[alias]) for alias in query.aliases("id_")]
        is_unknown = " OR ".join(f"{part} IS NULL" for part in ids) or "true"
        return f"""CASE WHEN {is_unknown} THEN {_NO_CASE} ELSE hash({", ".join([*ids, '"time"'])}) END::UBIGINT"""

    def _fetch(self, sampled: str, limits: Ints) -> Columns:
        """`sampled` may look each row's limit up in $limits, by its cell."""
        query, periods = self.engine.query, self.periods
        cells = np.arange(periods.start[0], periods.end[-1], self._grain)
        by_cell = limits[periods.position_of(cells)] * periods.hold(cells)
        runner = Runner(self.engine.runner.db, query.parameters | {"limits": by_cell.tolist()})
        texts = [alias for alias in self._inputs if query.predictions.types[alias] == "VARCHAR"]
        columns = [
            f'file, "time", key, {self._case} AS "case"',
            *(f"coalesce({alias}, 'NaN') AS number_{alias}" for alias in self._inputs if alias not in texts),
            *(f"coalesce({alias}, '') AS {alias}" for alias in texts),
        ]
        if not (batches := list(runner.arrow_batches(f"SELECT {', '.join(columns)} FROM ({sampled})"))):
            return Sample().rows
        import pyarrow as pa

        table = pa.concat_batches(batches)
        rows = {name: numbers_in(table[name]) for name in table.schema.names if name not in texts}
        rows["origin"] = self.serials[rows.pop("file")]
        for alias in texts:
            rows[f"number_{alias}"], rows[f"text_{alias}"] = _read_texts(runner, table[alias])
        return rows


def _read_texts(runner: Runner, column: "pa.Array") -> tuple[Objects, Objects]:
    """The number and the text that each value spells. Each distinct one is read once."""
    encoded = column.dictionary_encode()
    distinct = runner.table_of("written", {"written": np.array(encoded.dictionary.to_pylist(), object)})
    numbered = f"SELECT written, {number_of('written')} AS number FROM ({distinct})"
    found = runner.fetch(
        f"SELECT coalesce(number, 'NaN') AS numbers, coalesce({text_of('written', 'number')}, '') AS texts "
        f"FROM ({numbered})"
    )
    codes = numbers_in(encoded.indices)
    return found["numbers"][codes], found["texts"][codes]


def _as_key(hashed: str) -> str:
    return f"CAST({hashed} >> 11 AS BIGINT)"


def _has_size(sample: Sample, size: int) -> Bools:
    """Whether each period has about that many rows, and as many keys. If not, rows went in or out by the lot."""
    position, periods = sample.periods.position_of(sample.rows["time"]), len(sample.periods)
    rows = np.bincount(position, minlength=periods)
    keys = np.bincount(position[np.unique(sample.rows["key"], return_index=True)[1]], minlength=periods)
    leeway = _CHANCE * size**0.5
    has_size: Bools = (keys > size - leeway) & (rows < size + leeway)
    return has_size
