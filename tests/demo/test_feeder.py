import shutil
from datetime import datetime
from pathlib import Path

import pandas as pd

from monitor import demo
from monitor.config import load_config
from monitor.demo.feeder import Feeder
from monitor.refresh.refresher import Refresher


def test_the_floor_holds_at_first_fails_from_may_and_recovers_in_winter(tmp_path):
    model = load_config(Path(shutil.copy(Path(demo.__file__).with_name("recallwatch.yml"), tmp_path))).models["flights"]
    feeder, refresher, seen = Feeder(tmp_path), Refresher(model), []
    for day in (None, (2013, 5, 10), (2013, 11, 15), (2014, 1, 1)):
        if day:
            feeder.deliver_until(datetime(*day, tzinfo=model.timezone))
        result = refresher.refresh(feeder.clock()).result
        seen.append((result.breached, result.cannot_tell))
    assert seen == [(False, False), (True, False), (True, False), (False, False)]
    assert feeder.finished
    assert result.versions[0].windows.rows.sum() == 284_821


def test_a_day_holds_only_what_is_known_by_its_end(tmp_path):
    feeder = Feeder(tmp_path)
    before = feeder.today
    feeder.deliver_day()
    for source, time in (("predictions", "ts"), ("outcomes", "known_at")):
        rows = pd.read_parquet(max((tmp_path / source).iterdir()))
        assert len(rows) > 500
        assert rows[time].between(before, feeder.today, inclusive="left").all()
