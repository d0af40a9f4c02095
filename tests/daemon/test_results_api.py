import gzip
import http.client
import itertools
import json
import socket
from contextlib import ExitStack

import pytest

from monitor.daemon import results_api
from monitor.errors import StateError
from monitor.segments import Segments
from monitor.windows import DAY, rfc3339
from tests.daemon.test_http import serving
from tests.servers import wait_until

PATH = "/api/v1/results"


def day(site, number):
    return rfc3339(site.today + number * DAY)[:10]


def test_a_query_chooses_the_model_and_the_windows(site):
    def models(query):
        return {entry["model"]: entry for entry in json.loads(client.get(f"{PATH}?{query}").body)["models"]}

    site.configure(others={"east": {"timezone": "Asia/Tokyo"}})
    with serving(site) as client:
        whole, part = models(""), models(f"from={day(site, -8)}&to={day(site, -5)}")
        assert part["m"] == whole["m"] | {"windows": whole["m"]["windows"][2:5]}
        assert part["east"] == whole["east"] | {"windows": whole["east"]["windows"][2:5]}
        assert part["east"]["windows"][0]["start"] == f"{day(site, -9)}T15:00:00Z"
        assert set(part["m"]["windows"][0]["segments"]["region"]) == {"eu", "us"}
        for time, count in (("T02:00:00+02:00", 2), ("T02:00%2B02:00", 2), ("+02:00+0200", 2), ("+02:00", 1)):
            assert len(models(f"model=m&from={day(site, -2)}{time}")["m"]["windows"]) == count
        assert models("model=m&to=2001-01-01") == {"m": whole["m"] | {"windows": []}}
        assert list(json.loads(client.get(f"{PATH}?model=east").body)["health"]) == ["east"]


def test_a_bad_query_is_explained_in_plain_text(site):
    with serving(site) as client:
        for query, status, words in (
            ("model=M", 404, "Did you mean 'm'?"),
            ("model=%ff", 404, "There is no model"),
            ("from=yesterday", 400, "`from`: 'yesterday' is not a time"),
            ("to=9999-01-01", 400, "`to`: '9999-01-01' is outside"),
            ("from=2026-02-01&to=2026-01-01", 400, "earlier than"),
        ):
            response = client.get(f"{PATH}?{query}")
            assert (response.status, response.headers.get_content_type()) == (status, "text/plain")
            assert words in response.body.decode()


def test_blocks_join_up_with_and_without_gzip(site, monkeypatch):
    with serving(site) as client:
        whole = client.results()["models"]
        monkeypatch.setattr(results_api, "BLOCK_BYTES", 1000)
        assert client.results()["models"] == whole
        assert json.loads(gzip.decompress(client.get(PATH, {"Accept-Encoding": "gzip"}).body))["models"] == whole
        head = client.get(PATH, method="HEAD")
        assert (head.status, head.body) == (200, b"")


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_state_that_fails_gives_no_whole_answer(site, monkeypatch, encoding):
    def fail(_):
        raise StateError("db.internal is down")

    site.configure(refresh="1h")
    with serving(site) as client:
        monkeypatch.setattr(Segments, "chunks", fail)
        early = client.get(PATH, {"Accept-Encoding": encoding})
        assert (early.status, early.body) == (503, b"The stored results could not be loaded. The log says why.\n")
        monkeypatch.setattr(results_api, "BLOCK_BYTES", 100)
        with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
            client.get(PATH, {"Accept-Encoding": encoding})


def test_clients_that_stall_or_vanish_hold_nobody_up_and_are_let_go(site, monkeypatch):
    begun, ended, json_pieces = [], [], results_api.json_pieces

    def endless(*_, **__):
        begun.append(True)
        try:
            yield from itertools.repeat(b" " * 100_000)
        finally:
            ended.append(True)

    monkeypatch.setattr(results_api, "_STREAMS", 2)
    monkeypatch.setattr(results_api, "_PATIENCE_SECONDS", 0.2)
    with serving(site) as client:
        monkeypatch.setattr(results_api, "json_pieces", endless)
        with ExitStack() as stack:
            for _ in range(5):
                stalled = stack.enter_context(socket.create_connection(client.address))
                stalled.sendall(f"GET {PATH} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            wait_until(lambda: len(begun) == 5)
            monkeypatch.setattr(results_api, "json_pieces", json_pieces)
            assert client.results()["models"][0]["model"] == "m"
        wait_until(lambda: len(ended) == 5)
