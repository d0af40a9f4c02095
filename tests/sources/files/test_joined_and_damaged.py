"""Files that were joined, rotated or damaged lose no row and no value in silence."""

import json

import pytest

from monitor.errors import InputError
from tests.sources.files.reading import CLEAN, ID, LABEL, ROWS, read, save


def with_notes(notes, count=60, mark=",", end="\n"):
    rows = [[str(number), "2026-01-31 08:00:00", "0.5", "1", notes.get(number, "text")] for number in range(count)]
    return "".join(mark.join(row) + end for row in [["id", "ts", "score", "label", "note"], *rows])


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(("mark", "end"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
@pytest.mark.parametrize(("opens", "closes"), [(0, 59), (10, 11), (10, 40)])
def test_rows_between_two_stray_quotes_are_read(tmp_path, mark, end, opens, closes):
    content = with_notes({opens: '"best deal', closes: 'TV 55"'}, mark=mark, end=end)
    found = read(save(tmp_path / "a.csv", content))
    assert [row[0] for row in found.rows] == [str(number) for number in range(60) if number not in (opens, closes)]
    assert found.relation.malformed == {0: 2}
    assert f"a.csv, line {opens + 2}:" in found.relation.example


def test_a_ragged_line_or_a_real_value_does_not_hide_stray_quotes(tmp_path):
    notes = {2: '"two\nlines"', 10: '"best deal', 20: "one,too many", 40: 'TV 55"'}
    found = read(save(tmp_path / "a.csv", with_notes(notes)))
    assert (len(found.rows), found.relation.malformed) == (57, {0: 3})


@pytest.mark.parametrize("title", ["", "Scores\n"])
@pytest.mark.parametrize(
    "note", ["two\nlines", "to\n12, Main Street, Leeds, LS1, UK", "a\nb,c,d,e,f\ng,h,i,j,k", "a\n\nb\n1,2,3,4,5\nc"]
)
def test_a_value_may_span_lines_that_have_delimiters(tmp_path, title, note):
    found = read(save(tmp_path / "a.csv", title + with_notes({5: f'"{note}"'})))
    assert (len(found.rows), found.relation.malformed) == (60, {})


@pytest.mark.parametrize(
    "second",
    [
        "id,ts,other,label,score",
        "label,id,ts,score,other",
        '\ufeff"ID","TS","Other","Label","Score"',
        "id,ts,new,label,score",
    ],
)
@pytest.mark.parametrize("query", [None, "SELECT * FROM source"])
def test_a_second_header_that_moves_a_column_is_refused(tmp_path, second, query):
    content = f"id,ts,score,label,other\n1,2026-01-31,0.9,1,0.1\n{second}\n2,2026-01-31,0.1,1,0.9\n"
    with pytest.raises(InputError, match=r"a\.csv has a second header on line 3,"):
        read(save(tmp_path / "a.csv", content), query=query)


def test_a_second_header_may_move_columns_that_are_not_read(tmp_path):
    found = read(save(tmp_path / "a.csv", "id,label,a,b\n1,a,x,y\nid,Label,b,a\n2,b,y,x\n"), [ID, LABEL])
    assert (found.rows, found.relation.malformed) == ([("1", "a"), ("2", "b")], {})


@pytest.mark.parametrize("write", [json_lines, lambda *records: json.dumps(records)])
@pytest.mark.parametrize("query", [None, "SELECT id, label FROM source"])
@pytest.mark.parametrize("first", [{"id": "a", "label": "x"}, {"id": "a"}])
def test_a_json_key_may_change_case(tmp_path, write, query, first):
    content = write(first, {"id": "b", "Label": "y"}, {"ID": "c", "LABEL": "z"}, {"id": "d", "label": "w"})
    found = read(save(tmp_path / "a.json", content), [ID, LABEL], query=query)
    assert found.rows == [("a", first.get("label")), ("b", "y"), ("c", "z"), ("d", "w")]


def test_json_keys_that_share_a_record_stay_apart(tmp_path):
    content = json_lines({"id": "a", "label": "x", "Label": "y"}, {"id": "b", "Label": "y"})
    assert read(save(tmp_path / "a.jsonl", content), [ID, LABEL]).rows == [("a", "x"), ("b", None)]


@pytest.mark.parametrize("count", [8, 600_000])
@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.log"])
def test_a_log_may_start_with_nuls(tmp_path, count, encoding, name):
    path = save(tmp_path / name, "\0" * count + json_lines({"id": "a", "label": "x"}))
    assert read(path, [ID, LABEL], encoding=encoding).rows == [("a", "x")]
    assert read(save(tmp_path / "a.csv", "\0" * count + CLEAN), encoding=encoding).rows == ROWS


def test_a_file_of_nuls_is_not_taken_for_an_empty_one(tmp_path):
    with pytest.raises(InputError, match="only NUL bytes"):
        read(save(tmp_path / "a.csv", "\0" * 100))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", b'{"id":1,"label":1}\n\n{"id":2,"label":1}\n{"id":3,"label":"Z\xc3\n{"id":4,"label":1}\n'),
        ("a.csv", b"id,label\n\nshort\n3,Z\xc3\n4,1\n"),
    ],
)
def test_a_bad_byte_is_reported_with_its_line(tmp_path, name, content):
    with pytest.raises(InputError, match=r"first bad byte is on line 4\."):
        read(save(tmp_path / name, content), [ID, LABEL])
