"""Payloads that no path reaches into: base64, and scores that are apart from the names of their classes."""

import base64
import re

from monitor.infer import vocabulary
from monitor.infer.class_scores import entry_keys, names_beside, pairs_lists
from monitor.infer.column_profile import MOSTLY, ColumnProfile
from monitor.infer.log import Log
from monitor.infer.sql import json_path
from monitor.sources.nested.scores import ENTRY_LABELS, ENTRY_SCORES

_ID_KEY = re.compile(r'(?:"|_|(?<=[a-z])(?=I))(?i:id|uuid|key)s?"')


def decode_base64(log: Log) -> bool:
    for column in log.profile.columns:
        marker = _encoding_beside(column)
        texts = [text for text in map(_decoded, column.present[:200]) if text]
        is_encoded = marker or (_is_payload(column) and len(texts) > MOSTLY * len(column.present[:200]))
        # Decode a request only if it contains an id.
        if not is_encoded or (column.is_named(vocabulary.INPUT) and not any(map(_ID_KEY.search, texts))):
            continue
        log.require_files(f"{column.name!r} must be decoded from base64")
        value = f"TRY(decode(from_base64({column.value})))"
        if marker:
            value = f"CASE WHEN upper({marker.value}) = 'BASE64'\n    THEN {value}\n    ELSE {column.value} END"
        name = "_".join(word for word in column.words if word not in f"{vocabulary.PAYLOAD} 64".split()) or "payload"
        log.add_column(name, value, f"{column.name} is decoded from base64.", hide=[column])
        return True
    return False


def _is_payload(column: ColumnProfile) -> bool:
    is_unnamed = isinstance(column.path[-1], str) and column.path[-1].lower() in vocabulary.PAYLOAD.split()
    return is_unnamed or column.is_named(f"{vocabulary.PAYLOAD} {vocabulary.OUTPUT} {vocabulary.INPUT}")


def _encoding_beside(column: ColumnProfile) -> ColumnProfile | None:
    """The column that says of each row whether its payload is base64."""
    beside = column.parent.children if column.parent else column.profile.top
    markers = (other for other in beside if other.is_named("encoding") and other is not column and _is_payload(column))
    return next((marker for marker in markers if "BASE64" in map(str.upper, marker.counts)), None)


def _decoded(value: object) -> str | None:
    try:
        text = base64.b64decode(str(value), validate=True).decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None


def name_scores(log: Log) -> bool:
    """Scores are paired with the names of their classes, if they are not in a form that `scores` takes as it is."""
    for column in log.profile.lists:
        if (names := names_beside(column)) and names.distinct > 1 and not pairs_lists(column.parent):
            lists, used = (names.inside("[*]"), column.inside("[*]")), [column, names]
        elif (keys := entry_keys(column)) and not (keys[0] in ENTRY_LABELS and keys[1] in ENTRY_SCORES):
            name, score = (column.inside("[*]" + json_path([key])) for key in keys)
            lists, used = (name, score), [column]
        else:
            continue
        log.require_files(f"the scores in {column.name!r} must be paired with their classes")
        entry = "{'label': pair[1], 'score': TRY_CAST(pair[2] AS DOUBLE)}"
        value = f"[{entry}\n    FOR pair IN list_zip({lists[0]}, {lists[1]})]"
        log.add_column("class_scores", value, f"Each score in {column.name} is paired with its class.", hide=used)
        return True
    return False
