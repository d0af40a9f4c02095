"""The embedded engine: DuckDB reads and checks the rows, and NumPy joins and summarises them exactly."""

from functools import cached_property
from typing import NamedTuple

from monitor import limits
from monitor.engine.checked import Scanner
from monitor.engine.interface import Rejections, WindowPlan, refuse_too_many_in_a_day
from monitor.engine.join import Joiner, Matched, OutcomeCount
from monitor.engine.joined_rows import JoinedRows
from monitor.engine.parts import SplitRows
from monitor.engine.query import Query
from monitor.engine.runner import Runner
from monitor.engine.text_codes import DistinctTexts, TextCodes
from monitor.engine.time_tally import TimeTally
from monitor.sources.casts.columns import is_numeric
from monitor.sources.connection import Connection
from monitor.tables import Columns, Windows


class _Scanned(NamedTuple):
    rows: JoinedRows
    outcomes: OutcomeCount
    times: TimeTally


class EmbeddedEngine:
    """Without `merges_repeats` every row counts, as in a test set whose id need not identify a row."""

    def __init__(self, db: Connection, query: Query, *, merges_repeats: bool = True) -> None:
        self.query, self.runner, self._merges_repeats = query, Runner(db, query.parameters), merges_repeats

    def fetch(self, sql: str) -> Columns:
        return self.runner.fetch(sql)

    def match_outcomes(self) -> tuple[int, int]:
        return self._read.outcomes.total, self._read.outcomes.unmatched

    def unmatched_id(self) -> list[str | None] | None:
        if (stray := self._read.outcomes.example) is None:
            return None
        return self.scanner.one_written_id("outcomes", stray["key"], f"file = {stray['file'][0]}")

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        return self.rows.summarise(plan)

    @property
    def rows(self) -> JoinedRows:
        """The sources are read when this is first asked for."""
        return self._read.rows

    @property
    def times(self) -> TimeTally:
        """It comes with `rows`."""
        return self._read.times

    @cached_property
    def scanner(self) -> Scanner:
        query = self.query
        codes = {alias: self._codes_of_grouping(alias) for alias in query.groupings}
        for alias in query.aliases("extra_"):
            kind = query.predictions.types[alias]
            if not (is_numeric(kind) or kind.startswith(("DATE", "TIMESTAMP"))):
                text = f"coalesce(CAST({alias} AS VARCHAR), '')"
                codes[alias] = DistinctTexts(self.runner, query.predictions, alias, text).codes()
        return Scanner(query, self.runner, codes)

    @cached_property
    def joiner(self) -> Joiner:
        version = self.scanner.names.get("version")
        return Joiner(self.query, self.runner, version.values if version else None)

    def _codes_of_grouping(self, alias: str) -> TextCodes:
        most = limits.VERSIONS if alias == "version" else limits.SEGMENT_VALUES
        texts = DistinctTexts(self.runner, self.query.predictions, alias, self.query.name(alias))
        if texts.count_meanings() > most:
            refuse_too_many_in_a_day(self, alias, most)
        return texts.codes()

    @cached_property
    def _read(self) -> _Scanned:
        times = TimeTally(self.query)
        parts = SplitRows(self.scanner, times)
        rows = JoinedRows.empty(self.scanner, on_disk=parts.count > 1)
        count = OutcomeCount()
        for predictions, outcomes in parts:
            joined = Matched(predictions, OutcomeCount())
            if self._merges_repeats:
                joined = self.joiner.join(predictions, outcomes)
            rows.add(joined.batches)
            for batch in () if self.query.dates_labels_in_their_source else joined.batches:
                times.add_joined(batch)
            count += joined.outcomes
            del predictions, joined  # before the next part is loaded
        return _Scanned(rows, count, times)
