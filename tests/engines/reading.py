"""One source, read into Python values."""

from pathlib import Path
from zoneinfo import ZoneInfo

from monitor.config import SourceConfig
from monitor.sources.connection import connect
from monitor.sources.databases import DatabaseSource
from monitor.sources.relation import Kind, Request, Wanted
from monitor.sources.source import Portion
from monitor.windows import MINUTE, SECOND

_KINDS = {"time": Kind.TIME, "score": Kind.NUMBER}


def read(source, *, since=None, zone="UTC", seconds=120, **columns):
    """Lists by alias. `columns` maps an alias to a column; with none, every column is read."""
    wanted = tuple(Wanted(alias, name, _KINDS.get(alias, Kind.KEY), alias) for alias, name in columns.items())
    request = Request("models.m.predictions", wanted, ZoneInfo(zone), seconds * SECOND)
    with connect(request.place, request.zone, 5 * MINUTE) as db:
        relation = DatabaseSource(SourceConfig.model_validate(source, context={"folder": Path()})).open(
            db, request, Portion(since=since)
        )
        found = db.sql(relation.sql).to_arrow_table().to_pydict()
    assert set(found.pop("file")) <= {0}
    return found
