import bz2
import gzip
from dataclasses import replace

import pytest

from monitor import limits
from monitor.errors import InputError
from tests.sources.files.reading import CLEAN, COLUMNS, ID, LABEL, ROWS, SCORE, read, save

HEADER, FIRST, SECOND = CLEAN.splitlines()
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.", "0,"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and quotes": '\ufeff"id"' + CLEAN[2:],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "lf then crlf": f"{HEADER}\n{FIRST}\r\n{SECOND}\r\n",
    "crlf then lf": f"{HEADER}\r\n{FIRST}\n{SECOND}\n",
    "lf then cr": f"{HEADER}\n{FIRST}\r{SECOND}\n",
    "no last line end": CLEAN.rstrip(),
    "title": 'Fraud scores, weekly, for "ops"\n\nExported,2026-02-02,,\n' + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": f"\n{HEADER}\n\n{FIRST}\n,,,\n  \n{SECOND}\n,,\n\n",
    "total": CLEAN + "Total,,1.075,\n",
    "short total": CLEAN + "Grand total: 2\n",
    "total in another column": CLEAN + ",Summe,1.075,\n",
    "footer": CLEAN + "(2 rows)\n",
    "two files in one": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "header case and padding": CLEAN.replace(HEADER, "ID , Ts,SCORE ,Label"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted after spaces": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header alone": CLEAN.replace("label", "label,"),
    "notes in an unnamed column": f'{HEADER},\n{FIRST},"see\nabove"\n{SECOND},\n',
    "index column": f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
    "percentages": CLEAN.replace("0.95", "95%").replace("0.125", "12.5 %"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path, content):
    result = read(save(tmp_path / "a.csv", content))
    assert result.rows == ROWS
    assert not result.relation.malformed and not result.relation.unsettled


@pytest.mark.parametrize("name", ["clean", "title", "semicolons and decimal commas", "index column", "total"])
def test_the_header_is_found_without_knowing_any_name(tmp_path, name):
    result = read(save(tmp_path / "a.csv", SAVED[name]), ())
    assert list(result.relation.types) == ["id", "ts", "score", "label"]
    assert [row[0] for row in result.rows] == ["007", "9007199254740993"]


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("a.tsv.bz2", bz2.compress)])
def test_compressed(tmp_path, name, pack):
    assert read(save(tmp_path / name, pack(SAVED["title"].encode()))).rows == ROWS


def test_all_those_files_in_one_folder(tmp_path):
    for index, content in enumerate(SAVED.values()):
        save(tmp_path / f"{index}.csv", content)
    result = read(tmp_path)
    assert result.rows == ROWS * len(SAVED) and not result.relation.malformed


def test_a_real_row_may_start_with_total(tmp_path):
    path = save(tmp_path / "a.csv", CLEAN.replace("007,", "Total,"))
    assert [row[0] for row in read(path).rows] == ["Total", "9007199254740993"]


def test_a_total_is_left_out_of_outcomes_too(tmp_path):
    path = save(tmp_path / "a.csv", "id,label\na,1\nb,\nTotal,1\n")
    assert read(path, [ID, LABEL]).rows == [("a", "1"), ("b", None)]


def test_lines_that_are_no_rows_are_counted_by_file_with_an_example(tmp_path):
    save(tmp_path / "a.csv", CLEAN)
    save(tmp_path / "b.csv", f"Title\n{HEADER}\n{FIRST}\n8,2026-01-01\n{SECOND},extra\n")
    result = read(tmp_path)
    assert result.rows == [*ROWS, ROWS[0]]
    assert result.relation.malformed == {1: 2}
    assert result.relation.example == f"{tmp_path}/b.csv, line 4: '8,2026-01-01'"


@pytest.mark.parametrize("rows", [3, 3000])
def test_an_open_quote_costs_only_its_own_line(tmp_path, rows):
    result = read(save(tmp_path / "a.csv", f'{CLEAN}8,2026-01-01,0.5,"oops\n' + f"{FIRST}\n" * rows))
    assert (len(result.rows), result.relation.malformed) == (rows + 2, {0: 1})


@pytest.mark.parametrize(("encoding", "label"), [("gbk", "欺诈"), ("windows-1252", "légitime"), ("utf-16", "é")])
def test_other_encodings_need_their_key(tmp_path, encoding, label):
    path = save(tmp_path / "a.csv", CLEAN.replace("NA", label).encode(encoding))
    assert read(path, encoding=encoding).rows[0][3] == label
    with pytest.raises(InputError, match=r"a\.csv is not UTF-8 text\. Set `encoding`"):
        read(path)


def test_a_missing_column_is_named_with_its_file_key_and_nearest_name(tmp_path):
    save(tmp_path / "a.csv", CLEAN)
    save(tmp_path / "b.csv", CLEAN.replace("score", "scores"))
    with pytest.raises(InputError, match=r"b\.csv has no column 'score' \(`score`\)\. Did you mean 'scores'\?"):
        read(tmp_path)


def test_an_optional_column_may_be_missing(tmp_path):
    path = save(tmp_path / "a.csv", CLEAN)
    assert list(read(path, [ID, replace(SCORE, column="p", optional=True)]).relation.types) == ["id_0"]


def test_the_exact_spelling_wins_and_a_repeated_name_is_refused(tmp_path):
    assert read(save(tmp_path / "a.csv", "Score,score\n0.1,0.2\n"), [SCORE]).rows == [(0.2,)]
    with pytest.raises(InputError, match="has 2 columns called 'score'"):
        read(save(tmp_path / "a.csv", "score,score\n0.1,0.2\n"), [SCORE])


@pytest.mark.parametrize("before", ["", CLEAN])
def test_a_line_past_the_limit_is_refused(tmp_path, before):
    with pytest.raises(InputError, match="has a line of over 2,000,000 bytes"):
        read(save(tmp_path / "a.csv", before + "1,2,3," + "x" * limits.LINE_BYTES + "\n"))


def test_a_header_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="has over 20,000 columns"):
        read(save(tmp_path / "a.csv", CLEAN.replace("ts,", "ts" + "," * 30_000)))


def test_quoted_fields_are_read_alike_beside_a_bad_line(tmp_path):
    content = f'{HEADER}\n1,5,0.5,"a,""b""\nc"\n2,5,0.5, "d" \n3,5,0.5,e"f,,\n4,5,0.5,""\n'
    clean, dirty = (read(save(tmp_path / "a.csv", content + more)) for more in ("", '5,5,0.5,"g"h\n'))
    assert clean.rows == dirty.rows and clean.rows[0][3] == 'a,"b"\nc' and len(clean.rows) == 4
    assert dirty.relation.malformed == {0: 1}


@pytest.mark.parametrize("content", ["", "\n", HEADER + "\n"])
def test_an_old_file_without_rows_gives_none(tmp_path, content):
    result = read(save(tmp_path / "a.csv", content))
    assert result.rows == [] and list(result.relation.types) == [wanted.alias for wanted in COLUMNS]
