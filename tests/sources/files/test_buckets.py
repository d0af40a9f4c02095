"""Files and tables in each cloud's object store."""

import base64
import gzip
import socket
import sys
import uuid

import pyarrow as pa
import pytest

from monitor.config import SourceConfig
from monitor.errors import InputError, SourceError
from monitor.sources.files import list_files
from tests.servers.network import free_port
from tests.sources.files.reading import CLEAN, ID, PLACE, ROWS, parquet, read, source_of
from tests.sources.tables.lakes import Delta, Iceberg

SELECT = "SELECT '007' AS id, TIMESTAMP '2026-01-31 08:00' AS ts, 0.95::DOUBLE AS score"


def pointed_at(server, monkeypatch, address=None):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value.replace(server.address, address or server.address))
    return server


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.servers) for name in ("s3", "gcs", "azure")])
def bucket(request, monkeypatch):
    return pointed_at(request.getfixturevalue(request.param), monkeypatch)


def ids(path):
    return sorted(number for (number,) in read(path, [ID]).rows)


def test_an_object_a_folder_and_a_glob(bucket):
    one = bucket.put("logs/a.csv", CLEAN.encode())
    bucket.put("logs/b [1].csv.gz", gzip.compress(CLEAN.replace(",", ";").encode()))
    bucket.put("logs/label=NA/c.parquet", parquet(SELECT))
    for other in ("logs/_SUCCESS", "logs/_temporary/d.csv", "logs2/e.csv"):
        bucket.put(other, b"x")
    logs = one.removesuffix("/a.csv")
    assert read(one).rows == read(f"{logs}/b [1].csv.gz").rows == read(f"{logs}/*.csv").rows == ROWS
    assert read(f"{logs}/?.csv").rows == read(f"{logs.removesuffix('s')}?/a.csv").rows == ROWS
    assert read(logs).rows == read(f"{logs}/").rows == read(f"{logs}/*").rows == [*ROWS, *ROWS, ROWS[0]]
    assert read(f"{logs}/**/*.parquet").rows == ROWS[:1]


def test_a_replaced_object_is_noticed_and_an_unchanged_one_looks_the_same_by_any_path(bucket):
    url = bucket.put("replaced/a.csv", b"one")
    before = list_files(source_of(url), PLACE)
    assert list_files(source_of(url), PLACE) == list_files(source_of(url.removesuffix("a.csv")), PLACE) == before
    bucket.put("replaced/a.csv", b"two")
    assert list_files(source_of(url), PLACE) != before


def test_an_object_is_whole_however_its_last_line_looks(bucket):
    result = read(bucket.put("whole.csv", b"id,ts,label,score\n1,2026-01-01,a,0.95\n2,2026-01-01,a,0.9"), patient=True)
    assert (result.rows[-1][2], result.relation.unsettled) == (0.9, set())


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_table_as_it_changes(bucket, kind, tmp_path):
    options = {"enableDeletionVectors": "true"} if kind is Delta else {}
    lake, top, uploaded = kind(tmp_path, pa.table({"id": [1], "r": ["a b"]}), ["r"], **options), uuid.uuid4().hex, {}

    def upload():
        for file in lake.root.rglob("*"):
            if file.is_file() and file not in uploaded:
                uploaded[file] = bucket.put(f"{top}/{file.relative_to(tmp_path)}", file.read_bytes())
        return next(iter(uploaded.values())).partition("/lake/")[0]

    assert ids(f"{upload()}/lake/scored") == [1]
    lake.overwrite(pa.table({"id": [2, 3, 4], "r": ["a b"] * 3}))
    lake.delete_in_place([1])
    url = upload()
    [partition] = lake.root.glob("**/r=*")
    for path in ("lake/scored/", "lake", "lake/scored/**/*.parquet", partition.relative_to(tmp_path)):
        assert ids(f"{url}/{path}") == [2, 4], path
    with pytest.raises(InputError, match="only some files"):
        ids(uploaded[next(partition.glob("*.parquet"))])


def test_hudi_and_uncommitted_parts(bucket):
    bucket.put("hudi/.hoodie/hoodie.properties", b"x")
    file = bucket.put("hudi/eu/a.parquet", parquet(SELECT))
    for path in (file, file.removesuffix("/a.parquet"), file.replace("hudi/eu/a", "hu*/**/*")):
        with pytest.raises(InputError, match="the Hudi table"):
            read(path)
    bucket.put("job/_started_1", b"\n")
    bucket.put("job/part-0-tid-1-a.csv", CLEAN.encode())
    bucket.put("job/_committed_2", b'{"added": ["part-0-tid-2-a.csv"], "removed": []}')
    assert read(bucket.put("job/part-0-tid-2-a.csv", CLEAN.encode()).replace("0-tid-2-a.csv", "*")).rows == ROWS


def test_what_is_missing_may_come_later(bucket):
    url = bucket.put("outage.csv", CLEAN.encode())
    for missing in (f"{url}.gone", url.replace("recallwatch", "no-such-bucket")):
        with pytest.raises(SourceError, match=missing.removesuffix("/outage.csv")):
            read(missing)


def test_a_server_that_never_answers_is_given_up_on(bucket, monkeypatch):
    url = bucket.put("silent.csv", b"x")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pointed_at(bucket, monkeypatch, f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(SourceError, match="did not answer within `timeout`"):
            list_files(source_of(url), PLACE, timeout=500_000)


@pytest.mark.servers
def test_s3_with_a_wrong_key_or_endpoint(s3, monkeypatch):
    url = pointed_at(s3, monkeypatch).put("login.csv", CLEAN.encode())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-test-secret")
    with pytest.raises(SourceError, match=r"cannot be read.*AWS credentials"):
        read(url)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(SourceError, match="cannot be read: Could not connect"):
        read(url)


@pytest.mark.servers
def test_azure_urls_and_logins(azure, monkeypatch):
    url = pointed_at(azure, monkeypatch).put("login.csv", CLEAN.encode())
    assert read("az://recallwatch/login.csv").rows == ROWS
    with pytest.raises(SourceError, match="is for another account than other"):
        read(url.replace(azure.account, "other"))
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azure.connection_string(base64.b64encode(b"wrong").decode()))
    with pytest.raises(SourceError, match=r"cannot be read.*Azure credentials"):
        read(url)


@pytest.mark.servers
def test_a_catalogs_own_login_reaches_its_files(s3, tmp_path):
    login = {
        "s3.endpoint": s3.endpoint,
        "s3.access-key-id": s3.access_key,
        "s3.secret-access-key": s3.secret_key,
        "s3.region": "us-east-1",
        "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
    }
    lake = Iceberg(tmp_path, pa.table({"id": [1]}), warehouse=f"s3://{s3.bucket}/warehouse", **login)
    lake.overwrite(pa.table({"id": [2]}))
    source = SourceConfig.model_validate(
        {"catalog": lake.settings, "table": "lake.scored"}, context={"folder": tmp_path}
    )
    assert read(tmp_path, [ID], files=list_files(source, PLACE)).rows == [(2,)]


@pytest.mark.parametrize(
    ("scheme", "module", "extra"), [("s3", "s3fs", "s3"), ("gs", "gcsfs.core", "gcs"), ("az", "adlfs", "azure")]
)
def test_a_missing_driver_is_answered_with_its_install_command(monkeypatch, scheme, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", "not one that a client was made with")
    with pytest.raises(InputError, match=f"`{extra}` extra. Run: pip install '{module.removesuffix('.core')}'"):
        read(f"{scheme}://bucket/logs/")
