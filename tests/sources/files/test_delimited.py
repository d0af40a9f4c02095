from dataclasses import replace

import pytest

from monitor import limits
from monitor.errors import InputError
from tests.sources.files.reading import CLEAN, COLUMNS, ID, LABEL, ROWS, SCORE, TIME, read, save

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
    "two files in one": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "header case and padding": CLEAN.replace(HEADER, "ID , Ts,SCORE ,Label"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted after spaces": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header alone": CLEAN.replace("label", "label,"),
    "notes in an unnamed column": f'{HEADER},\n{FIRST},"see\nabove"\n{SECOND},\n',
    "as R's write.csv": f'"","id","ts","score","label"\n"1",{FIRST}\n"2",{SECOND}\n',
    "title of 49 rows": "Scores, by day\n" * 49 + CLEAN,
    "index column": f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
    "percentages": CLEAN.replace("0.95", "95%").replace("0.125", "12.5 %"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path, content):
    result = read(save(tmp_path / "a.csv", content))
    assert result.rows == ROWS
    assert not result.relation.malformed and not result.relation.unsettled


@pytest.mark.parametrize("name", ["clean", "title", "semicolons and decimal commas"])
def test_the_header_is_found_without_knowing_any_name(tmp_path, name):
    result = read(save(tmp_path / "a.csv", SAVED[name]), ())
    assert list(result.relation.types) == ["id", "ts", "score", "label"]
    assert [row[0] for row in result.rows] == ["007", "9007199254740993"]


def test_all_those_files_in_one_folder(tmp_path):
    for index, content in enumerate(SAVED.values()):
        save(tmp_path / f"{index}.csv", content)
    result = read(tmp_path)
    assert result.rows == ROWS * len(SAVED) and not result.relation.malformed


def test_no_row_is_dropped_for_its_looks(tmp_path):
    ids = ["suma", "mean.joe", "count@x.org", "#0", "Total", "id"]
    path = save(tmp_path / "a.csv", "id,label\n" + "".join(f"{name},1\n" for name in ids))
    assert read(path, [ID, LABEL]).rows == [(name, "1") for name in ids]


@pytest.mark.parametrize("line", ["Grand total: 2", "(2 rows)", "# a comment", "#0,2026-01-01,0.5,no,extra"])
def test_a_footer_or_a_comment_is_counted(tmp_path, line):
    result = read(save(tmp_path / "a.csv", f"{CLEAN}{line}\n"))
    assert (result.rows, result.relation.malformed) == (ROWS, {0: 1})


def test_a_row_whose_wanted_cells_are_empty_is_still_a_row(tmp_path):
    path = save(tmp_path / "a.csv", "id,label,note\n1,a,\n,,\n,,see above\n")
    assert read(path, [ID, LABEL]).rows == [("1", "a"), (None, None)]


def test_a_bad_line_where_two_threads_meet_takes_no_other_along(tmp_path):
    row = "1," + "x" * 97 + "\n"  # the engine gives each thread 8,000,000 bytes
    result = read(save(tmp_path / "a.csv", "id,label\n" + row * 80_000 + "2,x,extra\n" + row * 1000), [ID, LABEL])
    assert (len(result.rows), result.relation.malformed) == (81_000, {0: 1})


def test_an_unnamed_index_goes_by_the_name_that_pandas_gives_it(tmp_path):
    path = save(tmp_path / "a.csv", ",score\n2026-01-31 08:00:00,0.5\n")
    assert read(path, [replace(TIME, column="Unnamed: 0"), SCORE]).rows == [(ROWS[0][1], 0.5)]
    assert list(read(path, ()).relation.types) == ["Unnamed: 0", "score"]
    with pytest.raises(InputError, match=r"has no column 'ts'.*Unnamed: 0"):
        read(path, [TIME, SCORE])


@pytest.mark.parametrize("extra", ["", "bad line\n"])
def test_quotes_may_be_escaped_as_spark_does(tmp_path, extra):
    lines = [r'1,"a \"b\" c"', r'2,"{\"x\":1,\"y\":2}"', r'3,"5\""', r"4,c:\d", r'5,"e\\f, g"']
    save(tmp_path / "a.csv", "id,label\n" + "\n".join(lines) + "\n" + extra)
    save(tmp_path / "b.csv", 'id,label\n6,"c:\\"\n7,"a ""b"""\n' + extra)
    result = read(tmp_path, [ID, LABEL])
    labels = ['a "b" c', '{"x":1,"y":2}', '5"', r"c:\d", r"e\f, g", "c:\\", 'a "b"']
    assert [label for _, label in result.rows] == labels
    assert result.relation.malformed == ({0: 1, 1: 1} if extra else {})


@pytest.mark.parametrize("columns", [COLUMNS, ()])
def test_a_file_without_a_header_is_named_as_such(tmp_path, columns):
    with pytest.raises(InputError, match=r"part-00000\.csv .* lack a header row\? Spark") as refusal:
        read(save(tmp_path / "part-00000.csv", f"{FIRST}\n{SECOND}\n"), columns)
    assert "007" not in refusal.value.summary


def test_escaped_quotes_before_a_comma_do_not_look_like_a_further_field(tmp_path):
    path = save(tmp_path / "a.csv", "id,label\n" + '1,"a \\"b\\", c"\n' * 5)
    assert read(path, [ID, LABEL]).rows == [("1", 'a "b", c')] * 5


@pytest.mark.parametrize("value", ['"{""a"": 1, ""b"": ""x"", ""c"": 2}"', "one, two, three, four"])
def test_commas_in_a_value_do_not_make_its_row_the_header(tmp_path, value):
    path = save(tmp_path / "a.csv", f"id;text\n1;{value}\n2;plain\n3;{value}, more\n".replace('", more', '"'))
    assert list(read(path, ()).relation.types) == ["id", "text"]


def test_a_repeated_header_may_have_an_unnamed_column(tmp_path):
    result = read(save(tmp_path / "a.csv", ",,score\na,b,0.5\n" * 2), ())
    assert (list(result.relation.types), len(result.rows)) == (["Unnamed: 0", "Unnamed: 1", "score"], 2)


def test_columns_may_be_named_after_classes(tmp_path):
    assert list(read(save(tmp_path / "a.csv", "id,0,1.0\na,0.25,0.75\n"), ()).relation.types) == ["id", "0", "1.0"]


def test_the_default_of_rs_write_table_is_explained_step_by_step(tmp_path):
    path = save(tmp_path / "a.txt", '"id" "label"\n"1" "a" "no"\n"2" "b" "no"\n"3" "c" "yes"\n')
    with pytest.raises(InputError, match="Set `delimiter`"):
        read(path, [ID, LABEL])
    with pytest.raises(InputError, match=r"one field more in its rows than in its header\. If these are row names"):
        read(path, [ID, LABEL], delimiter=" ")


@pytest.mark.parametrize("extra", ["", "bad line\n"])
def test_another_encoding_does_not_matter_in_a_column_that_is_not_used(tmp_path, extra):
    path = save(tmp_path / "a.csv", (CLEAN.replace("\n", ",é\n") + extra).encode("latin-1"))
    assert read(path).rows == ROWS


def test_lines_that_are_no_rows_are_counted_by_file_with_an_example(tmp_path):
    save(tmp_path / "a.csv", CLEAN)
    save(tmp_path / "b.csv", f"Title\n{HEADER}\n{FIRST}\n8,2026-01-01\n{SECOND},extra\n")
    result = read(tmp_path)
    assert result.rows == [*ROWS, ROWS[0]]
    assert result.relation.malformed == {1: 2}
    assert result.relation.example == f"{tmp_path}/b.csv, line 4: '8,2026-01-01'"


@pytest.mark.parametrize("rows", [3, 3000, 70_000])
def test_an_open_quote_costs_only_its_own_line(tmp_path, rows):
    result = read(save(tmp_path / "a.csv", f'{CLEAN}8,2026-01-01,0.5,"oops\n' + f"{FIRST}\n" * rows))
    assert (len(result.rows), result.relation.malformed) == (rows + 2, {0: 1})


@pytest.mark.parametrize(
    ("encoding", "label"), [("gbk", "欺诈"), ("windows-1252", "légitime"), ("utf-16", "é"), ("utf-16-le", "a")]
)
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


@pytest.mark.parametrize("size", [limits.LINE_BYTES, 40_000_000])
@pytest.mark.parametrize(
    ("before", "after", "age"), [("", "\n", 3600), (CLEAN, "\n" + FIRST, 3600), (CLEAN, "", 3600), (CLEAN, "", 5)]
)
def test_a_line_past_the_limit_is_refused(tmp_path, before, after, age, size):
    with pytest.raises(InputError, match=r"a\.csv has a line of over 2,000,000 bytes"):
        read(save(tmp_path / "a.csv", before + "1,2,3," + "x" * size + after, age=age))


def test_a_header_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="has over 20,000 columns"):
        read(save(tmp_path / "a.csv", CLEAN.replace("ts,", "ts" + "," * 30_000)))


def test_quoted_fields_are_read_alike_beside_a_bad_line(tmp_path):
    content = (
        f'{HEADER}\n1,500000000,0.5,"a,""b""\nc"\n2,500000000,0.5, "d" \n3,500000000,0.5,e"f,,\n4,500000000,0.5,""\n'
    )
    clean, dirty = (read(save(tmp_path / "a.csv", content + more)) for more in ("", '5,500000000,0.5,"g"h\n'))
    assert clean.rows == dirty.rows and clean.rows[0][3] == 'a,"b"\nc' and len(clean.rows) == 4
    assert dirty.relation.malformed == {0: 1}


@pytest.mark.parametrize("content", ["", "\n", HEADER + "\n"])
def test_an_old_file_without_rows_gives_none(tmp_path, content):
    result = read(save(tmp_path / "a.csv", content))
    assert result.rows == [] and list(result.relation.types) == [wanted.alias for wanted in COLUMNS]
