"""The bundled flights, delivered as files a day at a time. The demo's clock is the end of the last delivery."""

from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb

from monitor.windows import to_micros

_DATA = Path(__file__).with_name("flights_cancelled.parquet")
_ZONE = ZoneInfo("America/New_York")
_FIRST_DAY = datetime(2013, 4, 12, tzinfo=_ZONE)  # the weeks before arrive at once
_LAST_DAY = datetime(2014, 1, 1, tzinfo=_ZONE)

# The delays are simulated: from two hours to four days, most of them short.
_LOAD = """
    CREATE TABLE flights AS
    SELECT *, if(label = 1, 'cancelled', 'flew') AS outcome,
        ts + to_minutes((120 + 5640 * (hash(id) % 1000 / 1000) ** 3)::BIGINT) AS known_at
    FROM read_parquet(?)
"""
_SOURCES = {
    "predictions": ("id, ts, score, carrier, origin, daypart", "ts"),
    "outcomes": ("id, outcome, known_at", "known_at"),
}


class Feeder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._db = duckdb.connect(config={"threads": 1})
        self._db.execute(_LOAD, [str(_DATA)])
        self.today = datetime(2013, 1, 1, tzinfo=_ZONE)
        self.deliver_until(_FIRST_DAY)

    @property
    def finished(self) -> bool:
        return self.today >= _LAST_DAY

    def clock(self) -> int:
        return to_micros(self.today)

    def deliver_day(self) -> None:
        self.deliver_until(self.today + timedelta(days=1))

    def deliver_until(self, day: datetime) -> None:
        for source, (columns, time) in _SOURCES.items():
            folder = self._folder / source
            folder.mkdir(exist_ok=True)
            draft = self._folder / "draft.parquet"
            due = f"epoch_us({time}) >= {self.clock()} AND epoch_us({time}) < {to_micros(day)}"
            self._db.sql(f"SELECT {columns} FROM flights WHERE {due}").to_parquet(str(draft))
            draft.rename(folder / f"until-{day:%Y-%m-%d}.parquet")
        self.today = day
