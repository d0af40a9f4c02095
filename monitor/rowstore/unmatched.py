"""The row store keeps no ids, so the example of an unmatched outcome comes from the rows that were just read."""

import dataclasses

import numpy as np

from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.unmatched import beside_a_prediction, written_ids
from monitor.rowstore.folder import RowFolder
from monitor.rowstore.keys import key_columns, keys_of
from monitor.rowstore.listing import Files


def unmatched_example(engine: EmbeddedEngine, folder: RowFolder, unmatched: Files) -> str:
    """Empty if none of the opened outcomes is in these files."""
    query = dataclasses.replace(engine.query, for_row_store=True)
    if not unmatched or not (source := query.outcomes):
        return ""
    keys, types = np.concatenate([folder.read_keys(file) for file in unmatched]), query.id_types(source)
    keys.sort()
    ids = ", ".join(f"{part} AS id_{index}" for index, part in enumerate(query.ids(source)))
    rows = f"SELECT {written_ids(query, source)}, {ids} FROM ({query.seen_outcomes(source.sql)}) AS seen"
    outcome_id = None
    for batch in engine.runner.arrow_batches(
        f"SELECT COLUMNS('written_'), {', '.join(key_columns(types))} FROM ({rows})"
    ):
        own = keys_of(batch, len(types))
        if len(found := np.flatnonzero(keys.take(keys.searchsorted(own), mode="clip") == own)):
            outcome_id = [batch[f"written_id_{part}"][int(found[0])].as_py() for part in range(len(types))]
            break
    return beside_a_prediction(engine, outcome_id) if outcome_id else ""
