import gzip
import json
import subprocess
import sys
import zlib
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

from monitor.config import Frame
from monitor.errors import InputError
from monitor.sources.files import compression, opening
from monitor.sources.relation import Kind, Wanted
from tests.sources.files.reading import CLEAN, ID, LABEL, ROWS, SCORE, TIME, at, parquet, read, save, workbook

RECORDS = [
    {"id": "007", "ts": "2026-01-31T08:00:00Z", "score": 0.95, "label": "NA"},
    {"label": "no", "score": 0.125, "ts": 1769938200, "id": 9007199254740993, "more": {"a": 1}},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SHEET = [
    ["id", "ts", "score", "label"],
    ["007", datetime(2026, 1, 31, 8), 0.95, "NA"],
    ["9007199254740993", "2026-02-01 09:30", "12,5%", "no"],
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.log", LINES.rstrip()),
        ("a.ndjson.gz", gzip.compress(LINES.encode())),
        ("a.jsonl.gz", gzip.compress(LINES[:9].encode()) + gzip.compress(LINES[9:].encode())),
        ("a.jsonl.gz", zlib.compress(LINES.encode())),
        ("a.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("a.jsonl", LINES.replace('"score"', '"Score "')),
        ("a.json", json.dumps(RECORDS, indent=2)),
    ],
)
def test_json(tmp_path, name, content):
    result = read(save(tmp_path / name, content))
    assert result.rows == ROWS and not result.relation.malformed


def test_a_json_key_may_first_appear_late_but_must_appear(tmp_path):
    path = save(tmp_path / "a.jsonl", '{"id": 1}\n' * 30_000 + '{"id": 2, "label": true}\n')
    assert read(path, [ID, LABEL]).rows[-2:] == [("1", None), ("2", "true")]
    with pytest.raises(InputError, match=r"a\.jsonl has no column 'score'"):
        read(path, [ID, SCORE])


def test_a_young_json_file_may_have_no_labels_yet(tmp_path):
    young = save(tmp_path / "b.jsonl", '{"id": 8, "ts": 500000000, "score": 0.5}\n')
    save(tmp_path / "a.jsonl", LINES)
    settings = {"time": "ts", "score": "score", "label": "label"}
    assert read(tmp_path, **settings).rows == ROWS + read(young, continues=True, **settings).rows
    with pytest.raises(InputError, match="has no column 'label'"):
        read(young, **settings)


def test_compressed_files_are_read_alike_in_lots_whose_copies_do_not_pile_up(tmp_path, monkeypatch):
    contents = {
        "a.jsonl.gz": b'{"id": 8, "ts": 500000000, "score": 0.5}\n',  # only later files have the label's key
        "b.parquet.gz": pd.DataFrame({"id": ["x"], "ts": [500000000], "score": [0.5], "label": ["y"]}).to_parquet(),
        "c.jsonl.gz": f"{LINES}cut short\n".encode(),
        "d.csv.gz": CLEAN.encode(),
        "e.jsonl.gz": LINES.encode(),
    }
    for name, content in contents.items():
        save(tmp_path / name, gzip.compress(content))
    settings = {"time": "ts", "score": "score", "label": "label"}
    at_once = read(tmp_path, **settings)
    copies = []

    def decompress(batch, extensions):
        copies.append(len(list(Path(batch.folder).iterdir())))
        compression.decompress(batch, extensions)

    monkeypatch.setattr(opening, "_LOT_BYTES", 1)
    monkeypatch.setattr(opening, "decompress", decompress)
    in_lots = read(tmp_path, **settings)
    assert (in_lots.rows, in_lots.files) == (at_once.rows, [0, 1, 2, 2, 3, 3, 4, 4])
    assert in_lots.relation.malformed == {2: 1}
    assert copies == [0, 1, 2, 1, 1]


def test_spark_times_are_instants_and_a_column_may_be_all_null(tmp_path):
    frame = pd.DataFrame({"ts": [pd.Timestamp("2026-01-31 08:00Z")], "label": [None], "score": [None]})
    save(tmp_path / "a.parquet", frame.to_parquet(use_deprecated_int96_timestamps=True))
    save(tmp_path / "b.parquet", frame.assign(label=1, score=0.5, ts=frame.ts.dt.tz_localize(None)).to_parquet())
    rows = read(tmp_path, [TIME, SCORE, LABEL], zone="Europe/Berlin").rows
    assert [(time, score, label and int(label)) for time, score, label in rows] == [
        (at("2026-01-31T08:00"), None, None),
        (at("2026-01-31T07:00"), 0.5, 1),
    ]


def test_a_broken_json_line_takes_no_other_along(tmp_path):
    first, second = LINES.splitlines()
    result = read(save(tmp_path / "a.jsonl", f'{first}\n{{"id": 8, "ts":\n{second}\n[1]\n'))
    assert result.rows == ROWS and result.relation.malformed == {0: 2}
    assert "a.jsonl, line 2" in result.relation.example


def test_a_json_line_of_40_mb_is_refused_with_its_file_and_the_limit(tmp_path):
    save(tmp_path / "a.json", json.dumps(RECORDS * 15_000))
    save(tmp_path / "b.jsonl", LINES + LINES.replace("NA", "x" * 40_000_000))
    with pytest.raises(InputError, match=r"b\.jsonl has a line of over 2,000,000 bytes"):
        read(tmp_path)


def test_json_in_another_encoding_is_named_as_such(tmp_path):
    path = save(tmp_path / "a.jsonl", LINES.replace("no", "欺诈").encode("gbk"))
    with pytest.raises(InputError, match="Set `encoding`"):
        read(path)
    assert read(path, encoding="gbk").rows[1][3] == "欺诈"


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_columns_that_differ_only_by_case_stay_apart(tmp_path, name):
    frame = pd.DataFrame({"p_a": [0.1], "p_A": [0.9], "file_index": [7]})
    path = save(
        tmp_path / name, frame.to_parquet() if "parquet" in name else frame.to_json(orient="records", lines=True)
    )
    result = read(path, [Wanted("a", "p_a", Kind.NUMBER, "a"), Wanted("b", "p_A", Kind.NUMBER, "b")])
    assert (result.rows, result.files) == ([(0.1, 0.9)], [0])


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    content = workbook(notes=[["Read me"]], data=[["Weekly scores"], [], *SHEET], blank=[])
    result = read(save(tmp_path / "a.xlsx", content))
    assert result.rows == ROWS and not result.relation.malformed


def test_whole_numbers_in_a_workbook_have_no_point(tmp_path):
    path = save(tmp_path / "a.xlsx", workbook(data=[["id", "score"], [7, 1.234], [8, "0,5"]]))
    assert read(path, [ID, SCORE]).rows == [("7", 1.234), ("8", 0.5)]


def test_sheets_that_are_alike_need_a_choice(tmp_path):
    path = save(tmp_path / "a.xlsx", workbook(January=SHEET[:2], February=SHEET[::2]))
    with pytest.raises(InputError, match=r"'January', 'February'\. Choose one with `sheet`"):
        read(path)
    assert read(path, sheet="february").rows == ROWS[1:]
    with pytest.raises(InputError, match=r"no sheet 'Febuary'\. Did you mean 'February'"):
        read(path, sheet="Febuary")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_a_cell_in_the_far_corner_is_refused_without_a_crash(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "id"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="needs over 2 GB"):
        read(tmp_path / "a.xlsx")


def test_a_folder_may_mix_formats_orders_and_types(tmp_path):
    whole = parquet("SELECT 1 AS id, DATE '2026-01-01' AS ts, 1 AS score, true AS label")
    save(tmp_path / "0.parquet", whole)
    save(tmp_path / "1.csv", CLEAN)
    save(tmp_path / "2.parquet", parquet("SELECT 0.31::FLOAT AS Score, 'x' AS label, 5e8 AS ts, 1e17 AS id, 0 AS more"))
    save(tmp_path / "3.parquet", whole)
    save(tmp_path / "4.jsonl", LINES)
    save(tmp_path / "5.xlsx", workbook(data=SHEET))
    save(tmp_path / "part-6", whole)
    result, first = read(tmp_path), ("1", at("2026-01-01T00:00"), 1.0, "true")
    assert result.rows == [first, *ROWS, (str(10**17), 5 * 10**14, 0.31, "x"), first, *ROWS, *ROWS, first]
    assert result.files == [0, 1, 1, 2, 3, 4, 4, 5, 5, 6]


def test_parquet_keeps_its_types_and_large_ids(tmp_path):
    save(tmp_path / "a.parquet", parquet("SELECT 1::INTEGER AS id, 0.5::FLOAT AS score"))
    save(tmp_path / "b.parquet", parquet("SELECT 9007199254740993 AS id, 0.25::FLOAT AS score"))
    result = read(tmp_path, [ID, SCORE])
    assert result.rows == [(1, 0.5), (9007199254740993, 0.25)]
    assert result.relation.types == {"id_0": "BIGINT", "score_1": "FLOAT"}


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_partition_folders_are_columns(tmp_path, name):
    content = parquet("SELECT 0.5 AS score") if "parquet" in name else "score\n0.5\n"
    for folder in (
        "ts=2026-01-01/label=007",
        "ts=2026-01-02/label=a%2Fb",
        "ts=2026-01-03/label=__HIVE_DEFAULT_PARTITION__",
    ):
        save(tmp_path / folder / name, content)
    assert read(tmp_path, [TIME, LABEL, SCORE]).rows == [
        (at(f"2026-01-0{day}T00:00"), label, 0.5) for day, label in ((1, "007"), (2, "a/b"), (3, None))
    ]
    save(tmp_path / "z" / name, content)
    with pytest.raises(InputError, match=f"z/{name} has no column 'label'"):
        read(tmp_path, [LABEL])


def test_without_wanted_columns_all_are_given_under_their_own_names(tmp_path):
    save(tmp_path / "a.csv", "id,My score\n007,0.5\n")
    save(tmp_path / "b.parquet", parquet("SELECT 'x' AS ID, 3 AS more"))
    result = read(tmp_path, ())
    assert result.relation.types == {"ID": "VARCHAR", "more": "INTEGER", "My score": "VARCHAR"}
    assert result.rows == [("007", None, "0.5"), ("x", 3, None)]


def test_reading_files_imports_neither_pandas_nor_pyarrow(tmp_path):
    save(tmp_path / "a.parquet", parquet("SELECT 1 AS id, now() AS ts, 0.5 AS score, 1 AS label"))
    save(tmp_path / "b.csv", CLEAN)
    script = (
        f"import sys; from tests.sources.files.reading import read; assert len(read('{tmp_path}').rows) == 3; "
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_frame_with_mixed_objects_categories_and_an_index():
    frame = pd.DataFrame(
        {"id": [*range(5000), "007"], "score": 0.5, "label": pd.Categorical(["NA"] * 5000 + [None])},
        index=pd.date_range("2026-01-01", periods=5001, freq="s", tz="Europe/Berlin", name="ts"),
    )
    rows = read(Frame(frame)).rows
    assert rows[0] == ("0", at("2025-12-31T23:00"), 0.5, "NA")
    assert rows[-1][::3] == ("007", None)
    with pytest.raises(InputError, match="the DataFrame has no column 'p'"):
        read(Frame(frame), [replace(SCORE, column="p")])
