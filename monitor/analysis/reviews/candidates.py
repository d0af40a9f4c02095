"""Every id of a model once, with what decides its chance of a review."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.analysis.finding import CannotAnalyse
from monitor.config import Model
from monitor.engine.blocks import rows_of
from monitor.engine.key_index import are_among
from monitor.engine.keys import NO_ID, Keys
from monitor.engine.live_rows import live_in
from monitor.engine.opening import open_locally, whole_sources
from monitor.engine.query import Mark
from monitor.engine.questions import columns_for, no_label
from monitor.engine.runner import where
from monitor.refresh.cases.holding import Pile, by_time, share_that_fits
from monitor.refresh.cases.scan import Scan
from monitor.refresh.cases.written_ids import Id, written_ids
from monitor.tables import Bools, Columns, Floats, Ints, Rows
from monitor.windows import ALL_TIME, NO_TIME

_IS_USED = re.compile(r"time|key|live|score_\d+|predicted|label|mark|weight|label_weight")


@dataclass(frozen=True, eq=False)
class Candidates:
    """By time. Where versions share an id, its row is that of the version that decided.

    Of a log that is too large to hold, these are its reviews and the rows with the lowest lots, which a draw takes
    first. The unlabelled ones then pass for all there are: lots and the weights of labels are scaled to them.
    """

    model: Model
    now: int
    columns: Columns  # those of `Query.rows`, and the id's `key`
    without_id: int  # unlabelled rows, which no answer could be joined to
    share: float  # of the log's unlabelled rows
    labelled_share: float  # of those with an ordinary label

    def __len__(self) -> int:
        return len(self.time)

    @property
    def time(self) -> Ints:
        return self.columns["time"]

    def lots_at(self, positions: Ints) -> Floats:
        """Between 0 and 1, and the same for an id in every release."""
        return _lots(self.columns["key"][positions]) / self.share

    @property
    def own_weight(self) -> Floats:
        return self.columns.get("weight", np.broadcast_to(1.0, len(self)))

    @cached_property
    def label_weight(self) -> Floats:
        """How many of these rows each label stands for."""
        weight = self.columns.get("label_weight", np.broadcast_to(1.0, len(self)))
        if not self.is_sampled:
            return weight
        return weight * self.share / np.where(self.is_review, 1, self.labelled_share)

    @property
    def is_sampled(self) -> bool:
        return min(self.share, self.labelled_share) < 1

    @property
    def is_labelled(self) -> Bools:
        return np.asarray(self.columns["label"] < no_label(self.model))

    @property
    def is_unlabelled(self) -> Bools:
        """Not those with a rejected label, which a second one would clash with."""
        return ~self.is_labelled & self.has_mark(Mark.NONE) & (self.own_weight > 0)

    @cached_property
    def is_review(self) -> Bools:
        """Whether its label stands for other rows too."""
        return _are_reviews(self.model, self.columns)

    def has_mark(self, mark: Mark) -> Bools:
        return np.asarray(self.columns["mark"] == int(mark))

    def rows_for(self, class_index: int) -> tuple[Rows, int]:
        """The rows as a class sees them, and its index in them."""
        if not self.model.multi_label:
            return rows_of(self.model, self.columns), class_index
        question = self.model.asking(class_index)
        return rows_of(question, columns_for(question, self.columns)), 1

    def ids_at(self, positions: Ints) -> list[Id]:
        ids = written_ids(self.model, self.now, self.columns["key"][positions], self.time[positions])
        if None in ids:
            raise CannotAnalyse(f"The predictions of {self.model.name} changed while they were read. Ask again.")
        return list(filter(None, ids))


def read_candidates(model: Model, now: int) -> Candidates:
    """Labels are as the source has them: `unlabeled_as` fills in none."""
    with open_locally(model, now, *whole_sources(model)) as engine:
        scan = Scan.of_engine(engine, NO_TIME)
    count, share, labelled_share, without_id = scan.rows_in(ALL_TIME), 1.0, 1.0, 0
    if share_that_fits(scan.rows.types, count) < 1:  # each kind gets half of the room, so a few unlabelled rows all fit
        labelled = sum(int(np.count_nonzero(rows["label"] < no_label(model))) for rows in scan.rows.between(*ALL_TIME))
        share, labelled_share = (share_that_fits(scan.rows.types, 2 * own) for own in (count - labelled, labelled))
        count = round(share * (count - labelled) + labelled_share * labelled)
    pile = Pile(count)
    for rows in scan.stretches(ALL_TIME):
        rows = {name: column for name, column in rows.items() if _IS_USED.fullmatch(name)}
        is_usable, has_id = rows["mark"] < int(Mark.BAD_SCORE), rows["key"] != NO_ID
        without_id += int(np.count_nonzero(is_usable & ~has_id & (rows["label"] == no_label(model))))
        if min(share, labelled_share) < 1:
            is_drawn = _lots(rows["key"]) < np.where(rows["label"] < no_label(model), labelled_share, share)
            is_usable &= is_drawn | _are_reviews(model, rows)
        pile.add(by_time(where(rows, is_usable & has_id)))
    if not len(pile) and not without_id:
        raise CannotAnalyse(f"{model.name} has no usable predictions yet. `recallwatch check` shows what is read.")
    return Candidates(model, now, _once_each(pile.columns), without_id, share, labelled_share)


def _lots(keys: Keys) -> Floats:
    return np.asarray((keys + 0.5) / 2.0**64)


def _are_reviews(model: Model, rows: Columns) -> Bools:
    if "label_weight" not in rows:
        return np.zeros(len(rows["label"]), bool)
    return np.asarray((rows["label"] < no_label(model)) & (rows["label_weight"] > 1))


def _once_each(rows: Columns) -> Columns:
    """Of an id's rows the live one or, if only shadows scored it, the first."""
    if "live" not in rows or rows["live"].all():
        return rows
    is_kept = live_in(rows)
    others = np.flatnonzero(~is_kept)
    others = others[~are_among(rows["key"][others], rows["key"][is_kept])]
    is_kept[others[np.unique(rows["key"][others], return_index=True)[1]]] = True
    return where(rows, is_kept)
