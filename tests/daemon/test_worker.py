import json
import logging
import threading

import pytest

from monitor.daemon import worker as worker_module
from monitor.daemon.logs import log, start_logging
from monitor.daemon.worker import Worker
from monitor.errors import InputError, keep_secret
from monitor.refresh.refresher import Refresher
from monitor.store import recorder
from monitor.store.recorder import Recorder
from monitor.store.writer import Writer
from monitor.windows import DAY
from tests.servers import wait_until


@pytest.fixture
def writer(site):
    with Writer(site.config.state) as writer:
        yield writer


@pytest.fixture
def worker(site, writer):
    return Worker(
        site.config.models["m"], Recorder(writer, "m"), lambda: site.now, row_store=site.folder / "state/rows"
    )


def raising(error):
    def refresh(*_, **__):
        raise error

    return refresh


def test_nothing_is_healthy_before_the_first_read(worker):
    worker.restore()
    assert (worker.result().health.source_up, worker.result().cannot_tell) == (False, True)


def test_a_bug_is_shown_as_down_without_its_words(worker, monkeypatch, capsys):
    start_logging("json")
    worker.refresh()
    good = worker.result()
    with monkeypatch.context() as patch:
        patch.setattr(Refresher, "refresh", raising(KeyError("row 17")))
        worker.refresh()
    down = worker.result()
    assert (down.health.source_up, down.health.error) == (False, "Unexpected KeyError. The log has the details.")
    assert (down.versions, down.health.last_success) == (good.versions, good.health.last_success)
    worker.refresh()
    assert worker.health.source_up
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert [(line["level"], line["model"]) for line in lines] == [("info", "m"), ("error", "m"), ("info", "m")]
    assert "row 17" in lines[1]["traceback"]


def test_an_example_row_goes_to_the_log_only(worker, monkeypatch, caplog):
    monkeypatch.setattr(Refresher, "refresh", raising(InputError("Every row was rejected.", "For example, Ada.")))
    worker.refresh()
    assert worker.health.error == "Every row was rejected."
    assert "Ada" in caplog.text


def test_a_warning_is_not_repeated(site, worker, caplog):
    site.label(-50)
    for day in (-2, -1):
        site.predict(day)
        worker.refresh()
    assert caplog.text.count("match no prediction") == 1


def test_staleness_follows_the_clock_without_a_refresh(site, worker):
    worker.refresh()
    assert not worker.result().stale
    site.now += 4 * DAY
    assert worker.result().stale


def test_a_read_that_never_returns_is_shown_and_left_behind(site, worker, monkeypatch):
    released, refresh = threading.Event(), Refresher.refresh
    with monkeypatch.context() as patch:
        patch.setattr(Refresher, "refresh", lambda *a, **k: released.wait() and refresh(*a, **k))
        hung = threading.Thread(target=worker.refresh, daemon=True)
        hung.start()
        wait_until(lambda: worker.health.refreshing_since)
        worker.refresh()  # returns at once, as the first still has time
    monkeypatch.setattr(worker_module._Attempt, "outlasts", lambda *_, **__: True)
    assert "hangs" in worker.result().health.error
    worker.refresh()
    recovered = worker.health
    released.set()
    hung.join()
    assert recovered.source_up
    assert worker.health == recovered


def test_a_state_that_hangs_holds_no_result_back(site, writer, worker, monkeypatch):
    monkeypatch.setattr(recorder, "_SLOW_WRITE_SECONDS", 0)
    released = threading.Event()
    worker.restore()
    writer.submit(released.wait)
    try:
        worker.refresh(patience=0)
        site.fill(range(-4, 0), recall=0.3)
        worker.refresh(patience=0)
        assert (worker.result().breached, worker.result().health.state_up) == (True, False)
    finally:
        released.set()
    wait_until(lambda: worker.result().health.state_up)
    assert site.stored() == site.evaluated()


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_an_entry_is_one_line_without_secrets(capsys, log_format):
    keep_secret(secret := 'pa"ss\\wörd')
    start_logging(log_format)
    log(logging.ERROR, f"first\nsecond {secret}", model=f"a b {secret}")
    logging.getLogger("driver").warning("login %s", secret, exc_info=ValueError(secret))
    lines = capsys.readouterr().err.splitlines()
    assert [line.count("***") for line in lines] == [2, 2]
