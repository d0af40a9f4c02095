"""From the row store's files to summaries."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.engine.blocks import rejections_in, summarise_batches
from monitor.engine.grouping import Coded
from monitor.engine.interface import Rejections, WindowPlan
from monitor.engine.join import Joiner, with_marks
from monitor.engine.key_index import are_among
from monitor.engine.query import Query
from monitor.engine.questions import no_label
from monitor.engine.runner import Runner, in_threads, row_count
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.listing import RowListing, expired, rows_in
from monitor.rowstore.table import RowTable, common_names
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Columns, Ints, Windows
from monitor.windows import DAY, LATEST

_VALUES_AT_ONCE = 12_000_000
_WINDOWS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class _Home:
    predictions: RowTable
    outcomes: RowTable | None
    expired_times: Ints  # of the predictions that have expired, or whose outcome has


class StoredRows:
    """Like an engine, over the row store."""

    def __init__(self, folder: RowFolder, listing: RowListing, query: Query, runner: Runner) -> None:
        self._folder, self._listing, self._runner, self._model = folder, listing, runner, folder.model
        self._query = query

    def plans(self, days: Collection[int], final_before: int) -> Iterator[WindowPlan]:
        """For the windows of some days, as many at a time as memory allows."""
        model, listing = self._model, self._listing
        counts = listing.predictions_by_day(expired=False) + listing.predictions_by_day(expired=True)
        filled = np.array(sorted(counts.keys() & days), np.int64)
        rows = np.array([counts[day] for day in filled.tolist()], np.int64)
        most_rows = _VALUES_AT_ONCE // len(self._folder.aliases("predictions"))
        for lot in Runs.of_sizes(rows).blocks(most_rows, max(1, _WINDOWS_AT_ONCE * model.window.nominal // DAY)):
            starts, ends = model.calendar.starting_on(filled[lot])
            day = filled[lot].searchsorted(starts // DAY)
            yield WindowPlan(starts, ends, (rows[lot] // np.bincount(day))[day], final_before)

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        days = set(self._model.calendar.days_of(plan.starts.astype(np.int64)).tolist())
        homes = self._load([home for home in self._listing.predictions if self._listing.days_of(home) & days])
        if not homes:
            return Windows.blank(0, len(self._model.answers)), Rejections.concat([])
        names = common_names([home.predictions for home in homes])
        predictions = [home.predictions.recoded(names).columns for home in homes]
        outcomes = [home.outcomes.columns for home in homes if home.outcomes]
        joined = Joiner(self._query, self._runner, names.get("version")).join(predictions, outcomes)

        def marked(batch: Columns) -> Columns:
            rows = RowTable({alias: column for alias, column in batch.items() if alias != "key"})
            return with_marks(self._model, rows.where(_is_in(plan, rows["time"])).columns, plan.final_before)

        batches = list(filter(row_count, in_threads(marked, joined.batches)))
        rejections = Rejections.concat([rejections_in(batch, plan.starts) for batch in batches])
        coded = {alias: Coded.of_sorted(values) for alias, values in names.items()}
        found = summarise_batches(self._model, batches, plan, coded)
        times = np.concatenate([home.expired_times for home in homes])
        kept = plan.starts[np.unique(plan.starts.searchsorted(times[_is_in(plan, times)], "right") - 1)]
        return found.replace(kept=np.isin(found.start, kept)), rejections

    def labelled_predictions(self, homes: Collection[int]) -> TimeIndex:
        """When the predictions happened that have an outcome with a label. Each entry's `file` is their home."""

        def of_home(home: int) -> TimeIndex:
            [rows] = self._load([home])
            assert rows.outcomes is not None
            labelled = rows.outcomes["key"][rows.outcomes["label"] != no_label(self._model)]
            times = rows.predictions["time"][are_among(rows.predictions["key"], labelled)]
            return TimeIndex.of_rows(np.full(len(times), home), times, LATEST, bucket_of(self._model))

        joined = [home for home in homes if home in self._listing.predictions and home in self._listing.outcomes]
        return TimeIndex().merged(*in_threads(of_home, joined))

    def _load(self, homes: Sequence[int]) -> list[_Home]:
        return list(in_threads(self._read, homes))

    def _read(self, home: int) -> _Home:
        folder, files, labels = self._folder, self._listing.predictions[home], self._listing.outcomes.get(home, ())
        predictions = folder.read("predictions", sorted(files, key=lambda file: not file.expired), with_origin=False)
        times = [predictions["time"][: rows_in(expired(files))]]
        for file in expired(labels):
            times.append(predictions["time"][are_among(predictions["key"], folder.read_keys(file))])
        return _Home(
            predictions,
            folder.read("outcomes", labels, with_origin=False) if labels else None,
            np.concatenate(times),
        )


def _is_in(plan: WindowPlan, times: Ints) -> Bools:
    if len(times):
        first, last = plan.starts.searchsorted((times.min(), times.max()), "right") - 1
        is_unbroken = first >= 0 and (plan.ends[first:last] == plan.starts[first + 1 : last + 1]).all()
        if is_unbroken and times.max() < plan.ends[last]:
            return np.ones(len(times), bool)
    window = plan.starts.searchsorted(times, "right") - 1
    return (window >= 0) & (times < plan.ends[window])
