"""A model's predictions with their labels, read once and then held by day: in memory, or on disk if they are many."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from monitor import limits, progress
from monitor.config import Model
from monitor.engine.blocks import rejections_in, summarise_batches
from monitor.engine.buckets import Buckets, BucketsInMemory, BucketsOnDisk, Filed
from monitor.engine.checked import Scanner
from monitor.engine.grouping import Coded
from monitor.engine.interface import Rejections, WindowPlan
from monitor.engine.join import with_marks
from monitor.engine.keys import Keys, lasting_keys
from monitor.engine.runner import in_threads, row_count, where
from monitor.stats.ragged import Runs
from monitor.tables import Columns, Windows
from monitor.windows import DAY

_VALUES_IN_A_SLICE = 40_000_000


@dataclass(frozen=True, eq=False)
class JoinedRows:
    """It needs no connection, so it may outlive the read."""

    model: Model
    names: Mapping[str, Coded]  # for each coded column, the value of every code
    by_day: Buckets
    types: Mapping[str, str]  # DuckDB's type of each of the predictions' columns, as the source has it
    has_serial_keys: bool

    @classmethod
    def empty(cls, scanner: Scanner, *, on_disk: bool) -> "JoinedRows":
        by_day = BucketsOnDisk() if on_disk else BucketsInMemory()
        return cls(scanner.query.model, scanner.names, by_day, scanner.query.predictions.types, scanner.has_serial_keys)

    def add(self, batches: list[Columns]) -> None:
        for filed in in_threads(lambda batch: Filed.of(batch, batch["time"] // DAY), batches):
            self.by_day.add(filed)

    def between(self, start: int, end: int) -> Iterator[Columns]:
        """The rows as they were joined, for start <= time < end."""
        for batch in self.by_day.between(start // DAY, (end - 1) // DAY):
            time = batch["time"]
            # Only the first and the last day can reach out of the range, and a batch is ordered by day.
            if time[0] // DAY * DAY >= start and (time[-1] // DAY + 1) * DAY <= end:
                yield batch
            elif row_count(inside := where(batch, (time >= start) & (time < end))):
                yield inside

    def slices(self, plan: WindowPlan) -> Iterator[tuple[WindowPlan, list[Columns]]]:
        """Stretches of windows that fit in memory, oldest first, each with its rows as `Query.rows` gives them."""
        for part in Runs.of_sizes(plan.rows).blocks(_VALUES_IN_A_SLICE // (2 + len(self.types)), limits.WINDOWS):
            some = plan.take(part)
            yield some, self._marked(self.between(int(some.starts[0]), int(some.ends[-1])), plan.final_before)

    def lasting(self, keys: Keys) -> Keys:
        """For values of the column `key`: those that the same ids have in any source and any release."""
        return lasting_keys(keys) if self.has_serial_keys else keys

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        unused = ("key", "file", "extra_")
        summaries, rejections = [Windows.blank(0, len(self.model.answers))], []
        names = {alias: coded for alias, coded in self.names.items() if not alias.startswith("extra_")}
        with progress.step("Computing the metrics"):
            for some, batches in self.slices(plan):
                batches = [{alias: own[alias] for alias in own if not alias.startswith(unused)} for own in batches]
                rejections += [rejections_in(batch, some.starts) for batch in batches]
                summaries.append(summarise_batches(self.model, batches, some, names))
                batches.clear()
        return Windows.concat(summaries), Rejections.concat(rejections)

    def _marked(self, batches: Iterable[Columns], final_before: int) -> list[Columns]:
        return list(in_threads(lambda batch: with_marks(self.model, batch, final_before), list(batches)))
