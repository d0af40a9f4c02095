import gzip
import socket
import sys

import pytest

from monitor.errors import InputError, SourceError
from monitor.sources.files import list_files
from tests.servers.network import free_port
from tests.sources.files.reading import CLEAN, PLACE, ROWS, parquet, read, source_of

SELECT = "SELECT '007' AS id, TIMESTAMP '2026-01-31 08:00' AS ts, 0.95::DOUBLE AS score"


@pytest.fixture
def bucket(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return s3


@pytest.mark.servers
def test_an_object_a_folder_and_a_glob(bucket):
    one = bucket.put("logs/a.csv", CLEAN.encode())
    bucket.put("logs/b [1].csv.gz", gzip.compress(CLEAN.replace(",", ";").encode()))
    bucket.put("logs/label=NA/c.parquet", parquet(SELECT))
    for other in ("logs/_SUCCESS", "logs/_temporary/d.csv", "logs2/e.csv"):
        bucket.put(other, b"x")
    logs = one.removesuffix("/a.csv")
    assert read(one).rows == read(f"{logs}/b [1].csv.gz").rows == read(f"{logs}/*.csv").rows == ROWS
    assert read(logs).rows == read(f"{logs}/").rows == read(f"{logs}/*").rows == [*ROWS, *ROWS, ROWS[0]]
    assert read(f"{logs}/**/*.parquet").rows == ROWS[:1]


@pytest.mark.servers
def test_a_replaced_object_is_noticed(bucket):
    source = source_of(bucket.put("replaced.csv", b"one"))
    before = list_files(source, PLACE)
    assert list_files(source, PLACE) == before
    bucket.put("replaced.csv", b"two")
    assert list_files(source, PLACE) != before


@pytest.mark.servers
def test_an_object_is_whole_however_its_last_line_looks(bucket):
    result = read(bucket.put("whole.csv", b"id,ts,label,score\n1,5,a,0.95\n2,5,a,0.9"), patient=True)
    assert (result.rows[-1][2], result.relation.unsettled) == (0.9, set())


@pytest.mark.servers
def test_outages_may_pass(bucket, monkeypatch):
    url = bucket.put("outage.csv", CLEAN.encode())
    for missing in (f"{url}.gone", "s3://no-such-bucket/logs/"):
        with pytest.raises(SourceError, match=missing):
            read(missing)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-test-secret")
    with pytest.raises(SourceError, match=r"cannot be read.*AWS credentials"):
        read(url)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(SourceError, match="cannot be read: Could not connect"):
        read(url)


@pytest.mark.servers
def test_a_server_that_never_answers_is_given_up_on(bucket, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(SourceError, match="did not answer within `timeout`"):
            list_files(source_of("s3://recallwatch/logs"), PLACE, timeout=500_000)


def test_a_missing_driver_is_answered_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(InputError, match=r"pip install 'recallwatch\[s3\]'"):
        read("s3://bucket/logs/")
