"""The baseline's test set: read when its files change, and kept when they shrink or go."""

from dataclasses import replace

import numpy as np

from monitor.config import Model, Table
from monitor.config.definition import digest, recipe
from monitor.errors import SourceError
from monitor.refresh.baseline import read_test_set
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.plan import Occasion, is_reconciliation_due
from monitor.results import Record
from monitor.sources.kinds import source_of
from monitor.windows import ALL_TIME


def refresh_test_set(
    model: Model, record: Record, checkpoint: Checkpoint, occasion: Occasion
) -> tuple[Record, Checkpoint, list[str]]:
    """With warnings."""
    table, stored = model.baseline, record.reference
    if not isinstance(table, Table):
        return record, checkpoint, []
    may_shrink = not len(stored) or occasion.rebuild == ALL_TIME
    try:
        changes = source_of(model, "baseline", table).changes(known=())
        files = digest([recipe(model), *((file.name, file.size, file.modified, file.mark) for file in changes.files)])
        is_due = files != checkpoint.test_set or (table.url and is_reconciliation_due(model, checkpoint, occasion))
        if not (is_due or may_shrink):
            return record, checkpoint, []
        fresh, warnings = read_test_set(model, table)
        warnings += changes.warnings
    except SourceError as error:
        if may_shrink:
            raise
        return _kept(record), checkpoint, [f"{error} The stored baseline stands."]
    checkpoint = replace(checkpoint, test_set=files)
    if not may_shrink and any(
        (getattr(fresh.totals(), name) < getattr(stored.totals(), name)).any() for name in ("rows", "sourced")
    ):
        return _kept(record), checkpoint, warnings
    return replace(record, reference=fresh), checkpoint, warnings


def _kept(record: Record) -> Record:
    stored = record.reference
    return record if stored.kept.all() else replace(record, reference=stored.replace(kept=np.ones(len(stored), bool)))
