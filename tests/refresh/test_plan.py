"""What a refresh reads, given its checkpoint and what the sources say has changed."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.config.definition import recipe
from monitor.engine.time_index import TimeIndex, bucket_of
from monitor.refresh.checkpoint import WHOLE_SOURCE, Bookmark, Checkpoint
from monitor.refresh.finality import final_before
from monitor.refresh.plan import Occasion, plan_refresh
from monitor.sources.relation import File
from monitor.sources.source import Changes, Unit
from monitor.windows import ALL_TIME, DAY, HOUR, MINUTE
from tests.builders import START, model_config

MODEL = model_config()
NOW = START + 10 * DAY + 12 * HOUR
ROUTINE = Occasion(NOW, uses_row_store=True, is_first=False)
OLD, OTHER, NEW = (File(f"{name}.parquet", 100, START) for name in ("old", "other", "new"))


def checkpoint_of(bookmark, **changes):
    read = NOW - MINUTE
    times = TimeIndex.of_rows(np.full(2, WHOLE_SOURCE), np.array([START, read - HOUR]), read, bucket_of(MODEL))
    checkpoint = Checkpoint(
        now=read,
        reconciled=read,
        recipe=recipe(MODEL),
        predictions=bookmark,
        prediction_times=times,
        final_before=final_before(MODEL, read, None),
        rows_are_current=True,
    )
    return replace(checkpoint, **changes)


def plan_of_files(changes, occasion=ROUTINE, **checkpoint):
    plan = plan_refresh(
        MODEL, checkpoint_of(Bookmark({OLD: 1, OTHER: 2}), **checkpoint), {"predictions": changes}, occasion
    )
    return plan and plan.sources["predictions"]


def portion_of_table(rows, occasion=ROUTINE, **checkpoint):
    checkpoint = checkpoint_of(Bookmark(rows={WHOLE_SOURCE: rows}), **checkpoint)
    plan = plan_refresh(MODEL, checkpoint, {"predictions": Changes(Unit.TIME_RANGE)}, occasion)
    return plan.sources["predictions"].portion


def test_nothing_is_read_if_no_file_has_changed_even_when_reconciliation_is_due():
    assert plan_of_files(Changes(Unit.FILE, [OLD, OTHER]), reconciled=START) is None


def test_only_a_new_file_is_read_and_the_rows_of_a_vanished_one_are_replaced():
    plan = plan_of_files(Changes(Unit.FILE, [OTHER, NEW], changed=[NEW], gone=[OLD]))
    assert (plan.portion.files, plan.serials, plan.replaces) == ([NEW], {OTHER: 2, NEW: 3}, {1, 3})


def test_a_query_reads_all_files_when_one_changes():
    assert plan_of_files(Changes(Unit.ALL_FILES, [OLD, OTHER, NEW], changed=[NEW])).portion.files == [OLD, OTHER, NEW]


@pytest.mark.parametrize(
    "cause",
    [
        {"recipe": "another"},
        {"now": NOW + HOUR},
        {"rows_are_current": False},
        {"occasion": replace(ROUTINE, rebuild=ALL_TIME)},
    ],
    ids=["config", "clock", "row store", "rebuild"],
)
def test_everything_is_read_again(cause):
    plan = plan_of_files(Changes(Unit.FILE, [OLD, OTHER]), **cause)
    assert (plan.portion.files, plan.replaces) == ([OLD, OTHER], None)


def test_a_large_table_is_asked_for_its_newest_rows():
    assert NOW - DAY < portion_of_table(10**6).since <= NOW - MINUTE - 2 * HOUR


def test_a_table_is_read_whole_if_it_is_small_or_due_to_be_reconciled():
    assert portion_of_table(1000).since is None
    assert portion_of_table(10**6, reconciled=NOW - DAY).since is None
