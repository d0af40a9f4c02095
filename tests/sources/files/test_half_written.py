import gzip

import pytest

from monitor.errors import InputError, SourceError
from monitor.sources.files import StillWriting, list_files
from tests.sources.files.reading import CLEAN, ID, LABEL, PLACE, ROWS, SCORE, parquet, read, save, source_of, workbook

WHOLE = {
    "b.parquet": lambda: parquet("SELECT 1 AS id, now() AS ts, 0.5 AS score, 1 AS label"),
    "b-00000": lambda: WHOLE["b.parquet"](),
    "b.csv.gz": lambda: gzip.compress(CLEAN.encode()),
    "b.xlsx": lambda: workbook(data=[["id"], [1]]),
    "b.json": lambda: b'[{"id": 1, "ts": 2, "score": 0.5, "label": 1}, {"id": 2}]',
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_cut_file_waits_while_it_is_fresh_and_is_refused_once_it_is_old(tmp_path, name):
    save(tmp_path / "a.csv", CLEAN)
    cut = save(tmp_path / name, WHOLE[name]()[:-9], age=5)
    result = read(tmp_path)
    assert (result.rows, result.relation.unsettled) == (ROWS, {1})
    with pytest.raises(StillWriting, match=name):
        read(cut)
    save(cut, cut.read_bytes(), age=601)
    with pytest.raises(InputError, match=f"{name} is damaged, cut short") as refusal:
        read(tmp_path)
    assert not isinstance(refusal.value, SourceError)


def test_a_cut_parquet_file_is_found_among_many(tmp_path):
    content = WHOLE["b.parquet"]()
    for index in range(9):
        save(tmp_path / f"{index}.parquet", content[: {3: 0, 7: 50}.get(index)], age=5)
    result = read(tmp_path)
    assert (result.files, result.relation.unsettled) == ([0, 1, 2, 4, 5, 6, 8], {3, 7})


@pytest.mark.parametrize(
    "content",
    [
        'label,id,score\n"x, y",1,0.25\nno,22,0.9\nno,333,0.95\n',
        "score,id,label\r\n0.5,1,fraud\r\n0.5,2,legit\r\n0.25,3,fraud\r\n",
        '{"id": 1, "score": 0.25, "label": "x"}\n{"id": 2, "label": "y", "score": 0.95}\n',
    ],
)
def test_a_patient_reader_never_misreads_a_row_wherever_the_writer_pauses(tmp_path, content):
    path, columns = tmp_path / "a.txt", [ID, SCORE, LABEL]
    whole = read(save(path, content), columns).rows
    for size in (0, 5, *range(len(content) - 24, len(content))):
        try:
            result = read(save(path, content[:size], age=30), columns, patient=True)
        except StillWriting:
            assert "\n" not in content[:size]
            continue
        assert result.rows == whole[: len(result.rows)] and not result.relation.malformed
        assert result.relation.unsettled or content[size] in "\r\n" or content[size - 1] in "\r\n"


@pytest.mark.parametrize("rows", [1, 60])
@pytest.mark.parametrize(("patient", "age", "waits"), [(True, 5, True), (True, 61, False), (False, 5, False)])
def test_a_last_line_that_looks_whole_waits_only_for_a_reader_that_will_come_again(tmp_path, rows, patient, age, waits):
    result = read(save(tmp_path / "a.csv", "id,score\n" + "1,0.95\n" * rows + "2,0", age=age), [SCORE], patient=patient)
    assert result.rows == [(0.95,)] * rows + ([] if waits else [(0.0,)])
    assert bool(result.relation.unsettled) == waits


@pytest.mark.parametrize("last", ["8,2026-02-02", '8,2026-02-02,0.5,"n'])
def test_a_last_line_that_is_plainly_cut_waits_for_any_reader(tmp_path, last):
    result = read(save(tmp_path / "a.csv", CLEAN + last, age=300))
    assert (result.rows, result.relation.unsettled, result.relation.malformed) == (ROWS, {0}, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_a_fresh_file_may_end_in_the_middle_of_a_character(tmp_path, encoding):
    save(tmp_path / "a.csv", "id,label\n1,欺诈\n".encode(encoding))
    save(tmp_path / "b.csv", "id,label\n2,欺诈".encode(encoding)[:-1], age=5)
    result = read(tmp_path, [ID, LABEL], encoding=encoding)
    assert (result.rows, result.relation.unsettled) == ([("1", "欺诈")], {1})


def test_an_old_file_is_taken_as_it_is(tmp_path):
    path = save(tmp_path / "a.csv", "id,score\n" + "1,0.95\n" * 60 + "2,0.9", age=601)
    assert read(path, [SCORE], patient=True).rows[-1] == (0.9,)
    assert read(save(path, "id,score\n1,0.95\n2", age=601), [SCORE]).relation.malformed == {0: 1}


def test_files_that_change_or_vanish_after_the_listing_are_unsettled(tmp_path):
    paths = [save(tmp_path / name, CLEAN) for name in ("a.csv", "b.csv", "c.csv")]
    files = list_files(source_of(tmp_path), PLACE)
    save(paths[1], CLEAN + "8,2026-02-02,0.5,n")
    paths[2].unlink()
    result = read(tmp_path, files=files)
    assert (result.rows, result.relation.unsettled) == (ROWS * 2, {1, 2})
