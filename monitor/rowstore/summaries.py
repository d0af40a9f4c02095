"""From the row store's files to summaries. Stored rows are ordered by key, so a search joins them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.config import Model
from monitor.engine.blocks import rejections_in, summarise_batches
from monitor.engine.grouping import Coded
from monitor.engine.interface import Rejections, WindowPlan
from monitor.engine.live_rows import are_shadows, scored_first
from monitor.engine.lookup import latest_labels, table_of_repeats, with_labels
from monitor.engine.query import Query
from monitor.engine.questions import no_label
from monitor.engine.runner import Runner, concat, in_threads, take
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.key_search import find_sorted
from monitor.rowstore.keys import NO_ID, Keys
from monitor.rowstore.listing import RowListing, expired, rows_in
from monitor.rowstore.table import RowTable, common_names
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Columns, Ints, Objects, Windows
from monitor.windows import DAY

_VALUES_AT_ONCE = 12_000_000
_WINDOWS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class _Home:
    predictions: RowTable  # by key
    outcomes: RowTable | None  # by key
    expired_times: Ints  # of the predictions that have expired, or whose outcome has


class StoredRows:
    """Like an engine, over the row store. The query's own SQL sorts out the few rows that share a key."""

    def __init__(self, folder: RowFolder, listing: RowListing, query: Query, runner: Runner) -> None:
        self._folder, self._listing, self._runner, self._model = folder, listing, runner, folder.model
        types = dict.fromkeys(folder.aliases("predictions"), "") | {"id_0": "UBIGINT"}
        self._query = replace(query, predictions=replace(query.predictions, types=types))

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
        counted = self._without_repeats([home.predictions.recoded(names) for home in homes])
        labels = self._latest_labels([home.outcomes for home in homes])

        def join(index: int) -> Columns:
            rows = _with_live(self._model, counted[index], names["version"]) if "version" in names else counted[index]
            rows = rows.where(_is_in(plan, rows["time"]))
            return self._joined(rows, labels[index], plan.final_before)

        batches = [batch for batch in in_threads(join, range(len(homes))) if len(batch["time"])]
        rejections = Rejections.concat([rejections_in(batch, plan.starts) for batch in batches])
        coded = {alias: Coded(np.arange(len(values), dtype=np.int32), values) for alias, values in names.items()}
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
            times = rows.predictions["time"][find_sorted(labelled, rows.predictions["key"])[1]]
            return TimeIndex.of_times(home, times, bucket_of(self._model))

        joined = [home for home in homes if home in self._listing.predictions and home in self._listing.outcomes]
        return TimeIndex().merged(*in_threads(of_home, joined))

    def _load(self, homes: Sequence[int]) -> list[_Home]:
        return list(in_threads(self._read, homes))

    def _read(self, home: int) -> _Home:
        folder, files, labels = self._folder, self._listing.predictions[home], self._listing.outcomes.get(home, ())
        predictions = folder.read("predictions", sorted(files, key=lambda file: not file.expired), with_origin=False)
        times = [predictions["time"][: rows_in(expired(files))]]
        predictions = predictions.by_key()
        for file in expired(labels):
            times.append(predictions["time"][find_sorted(folder.read_keys(file), predictions["key"])[1]])
        return _Home(
            predictions,
            folder.read("outcomes", labels, with_origin=False).by_key() if labels else None,
            np.concatenate(times),
        )

    def _without_repeats(self, homes: list[RowTable]) -> list[RowTable]:
        """Identical predictions merged, and later ones with the same key and version marked as repeats."""
        if not self._model.predictions.id:
            return homes
        is_repeated = list(in_threads(_repeats, homes))
        if not any(repeats.any() for repeats in is_repeated):
            return homes
        rows = dict(RowTable.concat([home.where(own) for home, own in zip(homes, is_repeated, strict=True)]).columns)
        keys = rows.pop("key")
        table = table_of_repeats(self._runner, "repeated_predictions", rows | {"id_0": keys})
        selected = [f'"{alias}"' for alias in rows if alias != "fault"]
        settled = f"SELECT id_0 AS key, CAST(fault AS TINYINT) AS fault, {', '.join(selected)}"
        found = concat(list(self._runner.batches(f"{settled} FROM ({self._query.earliest(table)}) AS earliest")))
        kept = [
            RowTable({alias: home[alias] for alias in found}).where(~own)
            for home, own in zip(homes, is_repeated, strict=True)
        ]
        sorted_out = RowTable(found).by_key()
        return [
            RowTable.concat([others, sorted_out.where(find_sorted(home["key"][own], sorted_out["key"])[1])])
            if own.any()
            else others
            for home, own, others in zip(homes, is_repeated, kept, strict=True)
        ]

    def _latest_labels(self, homes: list[RowTable | None]) -> list[RowTable | None]:
        """The outcomes of each home, in which the first with each key holds the label that counts."""
        repeated = {index: home.where(_shares_key(home["key"])) for index, home in enumerate(homes) if home}
        if not (repeated := {index: rows for index, rows in repeated.items() if len(rows)}):
            return homes
        rows = RowTable.concat(list(repeated.values()))
        columns = {alias: rows[alias] for alias in rows.columns if alias.startswith("label")}
        latest = concat(list(latest_labels(self._query, self._runner, columns | {"id_0": rows["key"]})))
        latest = take(latest, np.argsort(latest["id_0"]))
        settled = list(homes)
        for index, own in repeated.items():
            home = homes[index]
            assert home
            changed = {alias: home[alias].copy() for alias in columns}
            for alias, column in changed.items():
                column[home["key"].searchsorted(own["key"])] = latest[alias][latest["id_0"].searchsorted(own["key"])]
            settled[index] = RowTable(changed | {"key": home["key"]})
        return settled

    def _joined(self, predictions: RowTable, outcomes: RowTable | None, final_before: int) -> Columns:
        model, none = self._model, no_label(self._model)
        aliases = [alias for alias in self._folder.aliases("outcomes") if alias.startswith("label")]
        own = {alias: column for alias, column in predictions.columns.items() if alias != "key"}
        if not model.outcomes:
            labels = {alias: predictions[alias].copy() for alias in aliases}
        elif outcomes:
            position, found = find_sorted(outcomes["key"], predictions["key"])
            labels = {alias: outcomes[alias].take(position, mode="clip") for alias in aliases}
            labels["label"][~found] = none
        else:
            types = {"label": predictions["predicted"].dtype.name, "label_time": "int64", "label_weight": "float64"}
            labels = {alias: np.full(len(predictions), none, types[alias]) for alias in aliases}
        return with_labels(model, own, labels, final_before)


def _with_live(model: Model, home: RowTable, versions: Objects) -> RowTable:
    """All rows with one key have one home."""
    live = ~are_shadows(model, versions, home["version"], home["time"])
    if "key" in home:
        deciding = np.flatnonzero(live)
        deciding = deciding[np.argsort(home["key"][deciding], kind="stable")]  # quick, since most are in order
        shared = deciding[_shares_key(home["key"][deciding])]
        live[shared] = scored_first(versions, *(home[alias][shared] for alias in ("version", "time", "key")))
    return RowTable({**home.columns, "live": live}, home.names)


def _shares_key(keys: Keys) -> Bools:
    """Of sorted keys."""
    same = np.zeros(len(keys) + 1, bool)
    np.equal(keys[1:], keys[:-1], out=same[1:-1])
    shares: Bools = (same[1:] | same[:-1]) & (keys != NO_ID)
    return shares


def _repeats(predictions: RowTable) -> Bools:
    """Which share their key and their version with another."""
    shared = _shares_key(predictions["key"])
    if "version" in predictions and shared.any():
        for version in np.unique(predictions["version"][shared]):
            own = np.flatnonzero(predictions["version"] == version)
            shared[own] = _shares_key(predictions["key"][own])
    return shared


def _is_in(plan: WindowPlan, times: Ints) -> Bools:
    if len(times):
        first, last = plan.starts.searchsorted((times.min(), times.max()), "right") - 1
        is_unbroken = first >= 0 and (plan.ends[first:last] == plan.starts[first + 1 : last + 1]).all()
        if is_unbroken and times.max() < plan.ends[last]:
            return np.ones(len(times), bool)
    window = plan.starts.searchsorted(times, "right") - 1
    return (window >= 0) & (times < plan.ends[window])
