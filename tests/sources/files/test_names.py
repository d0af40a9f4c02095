"""Rotated, compressed, sharded and encrypted files."""

import base64
import bz2
import gzip
import io
import lzma
import zlib

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.parquet import encryption

from monitor.errors import InputError
from monitor.sources.files import names
from tests.sources.files.reading import CLEAN, ID, ROWS, SCORE, in_hadoop_blocks, read, save

FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str}, keep_default_na=False)
LINES = FRAME.to_json(orient="records", lines=True).encode()


PACKERS = [
    ("gz", gzip.compress),
    ("gz", lambda content: gzip.compress(content[:30]) + gzip.compress(content[30:])),
    ("bz2", bz2.compress),
    ("xz", lzma.compress),
    ("deflate", zlib.compress),
    ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ("zstd", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ("lz4", lambda content: pa.compress(content, "lz4", asbytes=True)),
    ("lz4", lambda content: in_hadoop_blocks(content, "lz4_raw")),
    ("snappy", lambda content: in_hadoop_blocks(content, "snappy")),
]


@pytest.mark.parametrize(("extension", "pack"), PACKERS)
def test_compressed_files_are_read_whole_or_not_at_all(tmp_path, extension, pack):
    for name, content in {"a.csv": CLEAN.encode(), "b.jsonl.2": LINES, "c.parquet": FRAME.to_parquet()}.items():
        save(tmp_path / f"{name}.{extension}", pack(content))
    assert read(tmp_path).rows == ROWS * 3
    save(tmp_path / f"a.csv.{extension}", pack(CLEAN.encode())[:-3])
    with pytest.raises(InputError, match=rf"a\.csv\.{extension} is damaged, cut short"):
        read(tmp_path)


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4"])
def test_a_parquet_file_may_be_named_after_the_codec_inside_it(tmp_path, codec):
    save(tmp_path / f"a.parquet.{codec}", FRAME.to_parquet(compression=codec))
    assert read(tmp_path).rows == ROWS


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("p.jsonl.1", ("jsonl", "")),
        ("p.jsonl.12.gz", ("jsonl", "gz")),
        ("p.jsonl.gz.1", ("jsonl", "gz")),
        ("p.csv-20260131.zst", ("csv", "zst")),
        ("P.CSV.2026-01-31_08", ("csv", "")),
        ("p.csv.2026-01-31T08:00:00Z.gz", ("csv", "gz")),
        ("p.json-00000-of-00002", ("json", "")),
        ("p.csv.1.parquet", ("parquet", "")),
        ("part-00000-ab.c000.snappy.parquet", ("parquet", "")),
        ("part-00000.deflate", ("", "deflate")),
        ("prediction.results-00000-of-00002", ("jsonl", "")),
    ],
)
def test_the_format_shows_through_rotation_and_sharding(name, expected):
    assert names.extensions(f"logs.old/{name}") == expected and names.is_data(name, matched=False)


@pytest.mark.parametrize("name", ["p.log.1", "p.jsonl.old", "p.csv.bak", "p.csv.br", "model.pkl"])
def test_other_files_are_neither_read_nor_known_to_be_harmless(name):
    assert not names.is_data(name, matched=False) and not names.is_bookkeeping(name)


@pytest.mark.parametrize("pattern", ["", "prediction.*"])
def test_of_a_vertex_batch_the_results_are_read_and_the_errors_are_not(tmp_path, pattern):
    for index, line in enumerate(LINES.splitlines(keepends=True)):
        save(tmp_path / f"prediction.results-0000{index}-of-00002", line)
    for name in ("prediction.errors_stats-00000-of-00001", "prediction.errors-00000-of-00001"):
        save(tmp_path / name, LINES)
    assert read(tmp_path / pattern).rows == ROWS


class KeysInTheClear(encryption.KmsClient):
    def __init__(self, _):
        super().__init__()

    def wrap_key(self, key, _):
        return base64.b64encode(key)

    def unwrap_key(self, key, _):
        return base64.b64decode(key)


@pytest.mark.parametrize("name", ["b.parquet", "b-00000"])
@pytest.mark.parametrize("plain_footer", [False, True])
def test_an_encrypted_parquet_file_is_named_as_such(tmp_path, name, plain_footer):
    settings = encryption.EncryptionConfiguration("a", column_keys={"b": ["id"]}, plaintext_footer=plain_footer)
    keys = encryption.CryptoFactory(KeysInTheClear).file_encryption_properties(
        encryption.KmsConnectionConfig(), settings
    )
    pq.write_table(pa.table(FRAME), tmp_path / name, encryption_properties=keys)
    pq.write_table(pa.table(FRAME), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=f"{name} is encrypted"):
        read(tmp_path, [ID, SCORE])
    if plain_footer:
        assert read(tmp_path / name, [SCORE]).rows == [(0.95,), (0.125,)]


def test_an_empty_dataframe_has_no_rows(tmp_path):
    save(tmp_path / "a.parquet", pd.DataFrame().to_parquet())
    save(tmp_path / "b.parquet", FRAME.to_parquet())
    assert read(tmp_path).rows == ROWS
