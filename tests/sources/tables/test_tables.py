"""A table gives the rows of its library's own scan, or a refusal."""

import json
import shutil
import sys
import threading
from datetime import UTC, date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent
from pyiceberg.transforms import DayTransform
from pyiceberg.types import DoubleType, LongType, StringType

from monitor.config import load_config
from monitor.config.definition import settings
from monitor.errors import InputError, SourceError
from monitor.sources.files import list_files
from monitor.sources.files.listing import list_source
from monitor.sources.relation import Kind, Wanted
from monitor.windows import MINUTE, to_micros
from tests.sources.files.reading import CLEAN, ID, PLACE, ROWS, TIME, read, save, source_of
from tests.sources.tables.lakes import Delta, Iceberg

NOON = datetime(2026, 1, 31, 12, tzinfo=UTC)
either_format = pytest.mark.parametrize("kind", [Delta, Iceberg])


def rows(*ids, **columns):
    regions = [("eu", "us")[number % 2] for number in ids]
    return pa.table({"id": ids, "ts": [NOON] * len(ids), "region": regions, **columns})


def ids(path, **options):
    return sorted(number for (number,) in read(path, [ID], **options).rows)


def assert_reads_as_scanned(lake, *names):
    wanted = [Wanted(f"c{index}", name, Kind.KEY, name) for index, name in enumerate(("id", *names))]
    scanned = [tuple(row.values()) for row in lake.scan().select(["id", *names]).to_pylist()]
    assert sorted(read(lake.root, wanted).rows) == sorted(scanned) != []


@pytest.fixture(params=[Delta, Iceberg])
def overwritten(request, tmp_path):
    lake = request.param(tmp_path, rows(1, 2), ["region"])
    lake.overwrite(rows(3, 4, 5))
    return lake


def test_a_table_is_found_from_above_and_through_globs_and_links(overwritten, tmp_path):
    root = overwritten.root
    (tmp_path / "link").symlink_to(root)
    for path in (root, root.parent, root / "*", root / "**/*.parquet", tmp_path / "*/sc*", tmp_path / "link"):
        assert ids(path) == [3, 4, 5], path
    assert ids(tmp_path / "lake/**/*.parquet") == [3, 4, 5]
    assert ids(root, query="FROM source WHERE region = 'eu'") == [4]


def test_a_partition_gives_its_present_rows(overwritten, tmp_path):
    [partition] = overwritten.root.glob("**/region=us")
    (tmp_path / "link").symlink_to(partition)
    for path in (partition, partition / "*.parquet", overwritten.root / "**/region=u*", tmp_path / "link"):
        assert ids(path) == [3, 5], path


def test_single_files_of_a_table_are_refused(overwritten, tmp_path):
    files = list(overwritten.root.glob("**/*.parquet"))
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.parquet").symlink_to(files[0])
    for path in (*files, files[0].with_name(f"{files[0].name[:12]}*"), tmp_path / "links"):
        with pytest.raises(InputError, match=f"only some files of the .* table.*Set `path` to {overwritten.root},"):
            ids(path)


def test_files_beside_a_table_and_exports_within_it_are_plain_files(overwritten):
    pq.write_table(rows(9), overwritten.root.parent / "more.parquet")
    assert ids(overwritten.root.parent) == [3, 4, 5, 9]
    export = save(overwritten.root / "export.csv", CLEAN)
    assert read(export).rows == read(overwritten.root.parent / "**/*.csv").rows == ROWS
    assert ids(overwritten.root) == [3, 4, 5]


def test_a_partition_is_refused_once_some_rows_lie_outside_such_folders(tmp_path):
    lake = Iceberg(tmp_path, rows(1, 2))
    with lake.table.update_spec() as spec:
        spec.add_identity("region")
        spec.add_field("ts", DayTransform())
    lake.append(rows(3, 4))
    assert_reads_as_scanned(lake, "region", "ts")
    with pytest.raises(InputError, match="only some files"):
        ids(lake.root / "data/region=eu")


@pytest.mark.parametrize("ending", ["", "t", "t/eu", "t/eu/a.parquet", "t/*/*.parquet", "**/*.parquet", "t/.hoodie"])
def test_hudi_is_refused_by_name(tmp_path, ending):
    save(tmp_path / "t/.hoodie/hoodie.properties", "hoodie.table.name=t")
    save(tmp_path / "t/eu/a.parquet", "")
    with pytest.raises(InputError, match=f"the Hudi table {tmp_path}/t,.*through Trino or Spark"):
        ids(tmp_path / ending)


def test_a_folder_called_metadata_is_no_table(tmp_path):
    save(tmp_path / "metadata/a.csv", CLEAN)
    assert read(tmp_path).rows == read(tmp_path / "metadata").rows == ROWS


@either_format
def test_partition_values_keep_their_types(kind, tmp_path):
    values = {"day": [date(2026, 1, 31)] * 3, "flag": [True, False, None], "odd": ["a b/c=%20'é", "007", None]}
    lake = kind(tmp_path, rows(1, 2, 3, **values), ["ts", *values])
    assert_reads_as_scanned(lake, "ts", *values)
    assert read(lake.root, [TIME], zone="Asia/Tokyo").rows == [(to_micros(NOON),)] * 3


@either_format
def test_an_added_column_is_empty_in_older_files(kind, tmp_path):
    lake = kind(tmp_path, rows(1, 2, meta=[{"a": 1}, None]))
    lake.append(rows(3, meta=[{"a": 2, "b": "x"}], price=[Decimal("1.50")], file_index=[7]))
    assert_reads_as_scanned(lake, "meta", "price", "file_index")


NESTED = {
    "a": [1.0, 2.0],
    "b": [3.0, 4.0],
    "items": [[{"x": 1, "y": 2}], None],
    "by_name": pa.array([[("k", {"x": 5})], []], pa.map_(pa.string(), pa.struct({"x": pa.int64()}))),
}


@pytest.mark.parametrize("mode", ["name", "id"])
def test_delta_columns_that_swapped_names(tmp_path, mode):
    lake = Delta(tmp_path, rows(1, 2, **NESTED), ["region"], columnMapping_mode=mode)
    before = list_files(source_of(lake.root), PLACE)

    def rename(fields):
        fields["a"]["name"], fields["b"]["name"] = "b", "a"
        fields["items"]["type"]["elementType"]["fields"][0]["name"] = "z"

    lake.change_schema(rename)
    assert_reads_as_scanned(lake, "region", "a", "b", "items")
    assert sorted(read(lake.root, [Wanted("c", "a", Kind.KEY, "a")]).rows) == [(3.0,), (4.0,)]
    assert set(before).isdisjoint(list_files(source_of(lake.root), PLACE))


def test_iceberg_columns_that_were_renamed_widened_or_dropped_and_added_again(tmp_path):
    lake = Iceberg(tmp_path, rows(1, 2, **NESTED, small=pa.array([1, 2], pa.int32())))
    with lake.table.update_schema() as schema:
        schema.delete_column("a").delete_column("region").update_column("small", LongType())
        schema.rename_column("items.element.x", "z").rename_column("by_name.value.x", "z")
    with lake.table.update_schema() as schema:
        schema.rename_column("b", "a").add_column("region", StringType())
    with lake.table.update_schema() as schema:
        schema.add_column("b", DoubleType())
    assert_reads_as_scanned(lake, "a", "b", "region", "items", "small")
    wanted = [ID, Wanted("c", "by_name", Kind.KEY, "by_name")]
    assert sorted(read(lake.root, wanted).rows) == [(1, {"k": {"z": 5}}), (2, {})]


def test_iceberg_files_without_ids_go_by_the_name_mapping(tmp_path):
    lake = Iceberg(tmp_path, rows(1))
    pq.write_table(rows(2), tmp_path / "imported.parquet")
    lake.table.add_files([str(tmp_path / "imported.parquet")])
    with lake.table.update_schema() as schema:
        schema.rename_column("region", "area")
    assert_reads_as_scanned(lake, "area")


def test_sparks_times_are_instants(tmp_path):
    lake = Delta(tmp_path, rows(1))
    [file] = lake.root.glob("*.parquet")
    pq.write_table(rows(1), file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(lake.root, [TIME], zone="Asia/Tokyo").rows == [(to_micros(NOON),)]


@pytest.mark.parametrize("inline", [False, True])
def test_deletion_vectors(tmp_path, inline):
    lake = Delta(tmp_path, rows(100, 101), enableDeletionVectors="true")
    for first in (0, 10):
        lake.append(rows(*range(first, first + 6)))
        lake.delete_in_place([0], inline)
        lake.delete_in_place([0, 2 + first // 10], inline)
    assert_reads_as_scanned(lake)
    assert ids(lake.root) == [1, 3, 4, 5, 11, 12, 14, 15, 100, 101]


def test_a_damaged_deletion_vector_is_named(tmp_path):
    lake = Delta(tmp_path, rows(1, 2), enableDeletionVectors="true")
    lake.delete_in_place([0])
    [vector] = lake.root.glob("ab/*.bin")
    vector.write_bytes(vector.read_bytes()[:-6] + b"\x01\x00" + vector.read_bytes()[-4:])
    with pytest.raises(SourceError, match=f"{vector.name} is damaged"):
        ids(lake.root)


def test_position_deletes_apply_and_equality_deletes_are_refused(tmp_path):
    lake = Iceberg(tmp_path, rows(100, 101))
    lake.append(rows(*range(6)))
    lake.delete_in_place([0])
    lake.delete_in_place([2, 3])
    assert_reads_as_scanned(lake)
    assert ids(lake.root) == [1, 4, 5, 100, 101]
    lake.add_delete_file(pa.table({"id": [4]}), DataFileContent.EQUALITY_DELETES, equality_ids=[1])
    with pytest.raises(InputError, match="has equality deletes"):
        ids(lake.root)


def test_icebergs_deletion_vectors(tmp_path):
    lake = Iceberg(tmp_path, rows(*range(5)))
    lake.add_deletion_vector([1, 3])
    assert_reads_as_scanned(lake)
    assert ids(lake.root) == [0, 2, 4]


def test_a_partition_beside_icebergs_metadata_is_no_plain_folder(tmp_path):
    lake = Iceberg(tmp_path, rows(1), ["region"])
    with lake.table.transaction() as transaction:
        transaction.set_properties({"write.data.path": f"file://{lake.root}"})
    for number in (2, 4):
        lake.overwrite(rows(number, number + 1))
    assert ids(lake.root / "region=eu") == [4]


def test_a_delta_feature_that_is_not_known_is_refused(tmp_path):
    lake = Delta(tmp_path, rows(1))
    features = {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
    lake.commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(InputError, match="fromTheFuture"):
        ids(lake.root)


@either_format
def test_a_missing_file_is_an_error_and_an_emptied_table_has_no_files(kind, tmp_path):
    lake = kind(tmp_path, rows(1))
    [file] = lake.root.glob("**/*.parquet")
    file.rename(tmp_path / "away")
    with pytest.raises(SourceError, match=f"{file.name}, a file of the .* table .*, is missing"):
        ids(lake.root)
    (tmp_path / "away").rename(file)
    lake.delete("id > 0")
    assert list_source(source_of(lake.root), PLACE, MINUTE, may_be_empty=True).files == []


def test_a_moved_table_is_read_where_it_is(overwritten, tmp_path):
    assert ids(shutil.move(overwritten.root, tmp_path / "moved [1] é%20")) == [3, 4, 5]


def test_a_metadata_file_pins_its_version_and_says_so(tmp_path):
    lake = Iceberg(tmp_path, rows(1))
    pinned = lake.table.metadata_location.removeprefix("file://")
    lake.overwrite(rows(2))
    assert (ids(pinned), ids(lake.root)) == ([1], [2])
    assert "Later changes to the table are not seen" in list_source(source_of(pinned), PLACE, MINUTE).warnings[0]


def test_a_folder_that_leaves_the_present_metadata_in_doubt_is_refused(tmp_path):
    lake = Iceberg(tmp_path, rows(1))
    current = max(lake.root.glob("metadata/*.json"))
    rival = shutil.copy(current, current.with_name(f"{current.name[:5]}-rival.metadata.json"))
    with pytest.raises(SourceError, match="does not show which metadata file is current"):
        ids(lake.root)
    hint = save(lake.root / "metadata/version-hint.text", current.name)
    assert ids(lake.root) == [1]
    hint.unlink()
    rival.unlink()
    lake.append(rows(2))
    lake.catalog.drop_table("lake.scored")
    with pytest.raises(SourceError, match="dropped and made again"):
        ids(Iceberg(tmp_path, rows(3)).root)


def model_with(folder, **source):
    model = {"predictions": source | {"time": "ts", "score": "score", "label": "label"}, "threshold": 0.5}
    return load_config(save(folder / "c.yml", json.dumps({"models": {"m": model}}))).models["m"]


def test_a_catalog_keeps_its_secrets_and_names_a_missing_table(tmp_path):
    Iceberg(tmp_path, rows(1))
    catalog = {"name": "prod", "uri": "sqlite:///catalog.db", "s3.secret-access-key": "test-only-lake-secret"}
    model = model_with(tmp_path, catalog=catalog, table="lake.scored")
    assert len(list_files(model.predictions, PLACE)) == 1
    assert "lake-secret" not in f"{model!r} {settings(model)} {InputError('test-only-lake-secret')}"
    with pytest.raises(InputError, match=r"the catalog 'prod' has no table 'lake\.other'"):
        list_files(model_with(tmp_path, catalog=catalog, table="lake.other").predictions, PLACE)
    with pytest.raises(InputError, match="With `catalog`, give the `table`"):
        model_with(tmp_path, catalog="prod")


def test_a_rest_catalog(tmp_path):
    lake = Iceberg(tmp_path, rows(1))

    class Catalog(BaseHTTPRequestHandler):
        def do_GET(self):
            table = lake.table
            loaded = {"metadata-location": table.metadata_location, "metadata": table.metadata.model_dump(mode="json")}
            self.send_response(200 if self.headers["Authorization"] == "Bearer test-only-token" else 403)
            self.end_headers()
            self.wfile.write(
                json.dumps({"defaults": {}, "overrides": {}} if "config" in self.path else loaded).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Catalog) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ids_with(token):
            catalog = {"uri": f"http://127.0.0.1:{server.server_port}", "token": token}
            source = model_with(tmp_path, catalog=catalog, table="lake.scored").predictions
            return ids(tmp_path, files=list_files(source, PLACE))

        try:
            assert ids_with("test-only-token") == [1]
            lake.overwrite(rows(2))
            assert ids_with("test-only-token") == [2]
            with pytest.raises(SourceError, match=r"the Iceberg table lake\.scored cannot be read"):
                ids_with("a-wrong-test-token")
        finally:
            server.shutdown()


@pytest.mark.parametrize(("kind", "package"), [(Delta, "deltalake"), (Iceberg, "pyiceberg")])
def test_a_missing_library_is_answered_with_its_install_command(kind, package, tmp_path, monkeypatch):
    lake, extra = kind(tmp_path, rows(1)), kind.__name__.lower()
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"monitor.sources.tables.{extra}", raising=False)
    monkeypatch.delattr(f"monitor.sources.tables.{extra}", raising=False)
    with pytest.raises(InputError, match=f"`{extra}` extra. Run: pip install '{package}'"):
        ids(lake.root)
