"""Nested values in each database, and reading them both ways: streamed, and by a cluster itself."""

import json
import math
from pathlib import Path
from zoneinfo import ZoneInfo

from monitor.config import SourceConfig
from monitor.engine.cluster.portable import translate
from monitor.engine.cluster.remote import MustStream, open_remote
from monitor.sources.connection import connect
from monitor.sources.databases import DatabaseSource
from monitor.sources.databases.session import deadline_of, session
from monitor.sources.relation import ClassSlot, Kind, Request, Wanted
from monitor.sources.source import Portion
from monitor.windows import MINUTE

NAN = "NaN"
_KINDS = {"time": Kind.TIME, "score": Kind.NUMBER, "tags": Kind.NAMES}

# Two rows with a struct, a list, a map and a list of entries. PostgreSQL has jsonb for all but the lists.
TYPED = {
    "PostgreSQL": """
        SELECT n, jsonb_build_object('at', TIMESTAMPTZ '2026-03-01 08:00:00.000500+00', 'b.c', '00' || n) AS meta,
            CASE n WHEN 1 THEN ARRAY[0.25, 0.75] ELSE ARRAY[1.0] END::float4[] AS proba,
            '{"Dog": 0.75, "cat": 0.25}'::json AS by_class,
            CASE n WHEN 1 THEN '[{"label": "dog", "score": 0.75}, {"label": "cat", "score": 0.25}]'
                ELSE '[{"label": "cat", "score": 1}]' END::jsonb AS entries,
            CASE n WHEN 1 THEN ARRAY['topic:a', 'b c'] ELSE '{}' END AS tags
        FROM generate_series(1, 2) AS n""",
    "Trino": """
        SELECT n, CAST(ROW(TIMESTAMP '2026-03-01 08:00:00.000500 UTC', '00' || CAST(n AS varchar))
                AS row(at timestamp(6) with time zone, "b.c" varchar)) AS meta,
            CAST(IF(n = 1, ARRAY[0.25, 0.75], ARRAY[1.0]) AS array(real)) AS proba,
            MAP(ARRAY['Dog', 'cat'], ARRAY[0.75e0, 0.25e0]) AS by_class,
            CAST(IF(n = 1, ARRAY[ROW('dog', 0.75), ROW('cat', 0.25)], ARRAY[ROW('cat', 1.0)])
                AS array(row(label varchar, score double))) AS entries,
            IF(n = 1, ARRAY['topic:a', 'b c'], ARRAY[]) AS tags
        FROM UNNEST(ARRAY[1, 2]) AS numbers(n)""",
    "Spark": """
        SELECT n, named_struct('at', TIMESTAMP '2026-03-01 08:00:00.000500Z', 'b.c', '00' || n) AS meta,
            IF(n = 1, array(0.25F, 0.75F), array(1F)) AS proba,
            map('Dog', 0.75D, 'cat', 0.25D) AS by_class,
            IF(n = 1, array(named_struct('label', 'dog', 'score', 0.75D), named_struct('label', 'cat', 'score', 0.25D)),
                array(named_struct('label', 'cat', 'score', 1D))) AS entries,
            IF(n = 1, array('topic:a', 'b c'), array()) AS tags
        FROM VALUES (1), (2) AS numbers(n)""",
}


def request_for(**columns):
    """`scores` stands for one column for each of the classes cat and dog."""
    wanted = [Wanted("n", "n", Kind.KEY, "id")]
    for alias, path in columns.items():
        if alias.startswith("scores"):
            slots = [ClassSlot(name, index, 2) for index, name in enumerate(("cat", "dog"))]
            wanted += [Wanted(f"{alias}_{slot.index}", path, Kind.NUMBER, "scores", slot=slot) for slot in slots]
        else:
            wanted.append(Wanted(alias, path, _KINDS.get(alias, Kind.KEY), alias))
    return Request("models.m.predictions", tuple(wanted), ZoneInfo("Asia/Tokyo"), 5 * MINUTE)


def streamed(source, request, since=None):
    with connect(request.place, request.zone, request.timeout) as db:
        relation = DatabaseSource(_config(source)).open(db, request, Portion(since=since))
        return _tidy(db.execute(relation.sql).fetchall())


def pushed_down(source, request, since=None):
    """Raises MustStream where a refresh would stream."""
    with session(_config(source), request, deadline_of(request)) as database:
        remote = open_remote(database, _config(source), request, Portion(since=since), "stored")

        def run(sql):
            sql = f"WITH {remote.definition} {translate(sql, database.dialect, {})[0]}"
            return [
                tuple(_restored(name, value) for name, value in row.items())
                for batch in database.batches(sql, remote.values)
                for row in batch.to_pylist()
            ]

        for column, probe in remote.probes.items():
            if run(probe):
                raise MustStream.for_column(column)
        return _tidy(run(remote.relation.sql))


def _restored(name, value):
    """From Trino, lists and the numbers beside a NaN arrive as text."""
    if isinstance(value, str) and name == "tags":
        return json.loads(value)
    return float(value) if isinstance(value, str) and name.startswith("score") else value


def _config(source):
    return SourceConfig.model_validate(source, context={"folder": Path()})


def _tidy(rows):
    """In the order of `n`, without it and `file`."""
    return [
        tuple(NAN if isinstance(value, float) and math.isnan(value) else value for value in row[2:])
        for row in sorted(rows, key=lambda row: row[1])
    ]
