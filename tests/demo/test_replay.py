import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from monitor import demo
from monitor.config import load_config
from monitor.demo.feeder import Feeder
from monitor.demo.replay import _Narrator
from monitor.refresh.refresher import Refresher
from tests.daemon.running import Running
from tests.servers import fetch


def test_the_clock_waits_for_a_slow_daemon_so_nothing_looks_stale(tmp_path):
    model = load_config(Path(shutil.copy(Path(demo.__file__).with_name("recallwatch.yml"), tmp_path))).models["flights"]
    feeder, refresher, shown = Feeder(tmp_path), Refresher(model), SimpleNamespace()
    narrator, began = _Narrator(feeder, SimpleNamespace(snapshot=lambda: shown)), feeder.today
    for _ in range(3):
        shown.models = [refresher.refresh(feeder.clock()).result]
        for _ in range(20):
            narrator.tick()
            assert not replace(shown.models[0], as_of=feeder.clock()).stale
    assert (feeder.today - began).days >= 6


def test_the_page_says_that_it_is_a_replay():
    with Running("demo", "--listen", "127.0.0.1:0") as running:
        assert "This demo is a replay" in fetch(running.url)
