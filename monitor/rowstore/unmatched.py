"""The row store keeps no ids, so the example of an unmatched outcome comes from the rows that were just read."""

import dataclasses

import numpy as np

from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.unmatched import beside_a_prediction
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.listing import Files


def unmatched_example(engine: EmbeddedEngine, folder: RowFolder, unmatched: Files) -> str:
    """Empty if none of the opened outcomes is in these files."""
    if not unmatched or not engine.query.outcomes:
        return ""
    scanner = dataclasses.replace(engine.scanner, needs_lasting_keys=True)
    outcome_id = scanner.one_written_id("outcomes", np.concatenate([folder.read_keys(file) for file in unmatched]))
    return beside_a_prediction(engine, outcome_id) if outcome_id else ""
