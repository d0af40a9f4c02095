import csv
import io
import json
import math
import random
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.config import Frame
from monitor.errors import InputError
from monitor.refresh.refresher import Refresher
from monitor.sources.paths import Path, readings, spelled
from monitor.sources.relation import ClassSlot, Kind, Wanted
from tests.builders import model_config
from tests.sources.files.reading import at, parquet, read, save, workbook

NAN = "NaN"
RECORDS = [
    {
        "meta": {"id": "007", "at": datetime(2026, 3, 1, 8, tzinfo=UTC), "b.c": 'it\'s, "so"\\ é', "n": None},
        "output": {"proba": [0.25, 0.75], "tags": ["hate speech", "spam"]},
    },
    {
        "meta": {"id": "a b", "at": datetime(2026, 3, 2, 9, 30, 1, 500, tzinfo=UTC), "b.c": "x", "n": 9007199254740993},
        "output": {"proba": [1.0, 1e-07], "tags": []},
    },
]


def key(path, **more):
    return Wanted("segment_0", path, Kind.KEY, "segments", **more)


def slots(path, *classes):
    return [
        Wanted(f"score_{index}", path, Kind.NUMBER, "scores", slot=ClassSlot(name, index, len(classes)))
        for index, name in enumerate(classes)
    ]


def names(path):
    return Wanted("label", path, Kind.NAMES, "label")


def cells(folder, *values, name="v", file="rows.csv"):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([("n", name), *enumerate(values)])
    return save(folder / file, text.getvalue())


def rows_of(place, columns, **settings):
    rows = read(place, columns, **settings).rows
    return [tuple(NAN if isinstance(value, float) and math.isnan(value) else value for value in row) for row in rows]


def as_json(value):
    return json.dumps(value, default=str)


def written(folder, form):
    table, path = pa.Table.from_pylist(RECORDS), folder / "rows.csv"
    texts = [{name: as_json(value) for name, value in record.items()} for record in RECORDS]
    match form:
        case "parquet":
            pq.write_table(table, path := folder / "rows.parquet")
        case "text in parquet":
            pq.write_table(pa.Table.from_pylist(texts), path := folder / "rows.parquet")
        case "json lines":
            path = save(folder / "rows.jsonl", "".join(as_json(record) + "\n" for record in RECORDS))
        case "json array":
            path = save(folder / "rows.json", as_json(RECORDS))
        case "text in json":
            path = save(folder / "rows.jsonl", "".join(as_json(record) + "\n" for record in texts))
        case "json in csv":
            pd.DataFrame(texts).to_csv(path, index=False)
        case "pandas csv":
            pd.DataFrame(RECORDS).to_csv(path, index=False)
        case "pandas csv of arrays":
            pd.DataFrame(
                {**record, "output": {name: np.array(value) for name, value in record["output"].items()}}
                for record in RECORDS
            ).to_csv(path, index=False)
        case "duckdb csv":
            duckdb.connect().from_arrow(table).write_csv(str(path))
        case "workbook":
            path = save(folder / "rows.xlsx", workbook(log=[list(texts[0]), *(list(row.values()) for row in texts)]))
        case "frame":
            return Frame(pd.DataFrame(RECORDS))
    return path


FORMS = [
    "parquet",
    "text in parquet",
    "json lines",
    "json array",
    "text in json",
    "json in csv",
    "pandas csv",
    "pandas csv of arrays",
    "duckdb csv",
    "workbook",
    "frame",
]


@pytest.mark.parametrize("query", [{}, {"query": "SELECT * FROM source"}], ids=["", "query"])
@pytest.mark.parametrize("form", FORMS)
def test_paths_give_the_same_in_every_format(tmp_path, form, query):
    columns = [
        Wanted("id_0", "meta.id", Kind.KEY, "id"),
        Wanted("time", "meta.at", Kind.TIME, "time"),
        key('meta["b.c"]'),
        Wanted("weight", "output.proba[1]", Kind.NUMBER, "weight"),
        *slots("output.proba", "no", "yes"),
        names("output.tags"),
        Wanted("id_1", "meta.n", Kind.KEY, "id"),
    ]
    rows = rows_of(written(tmp_path, form), columns, zone="Asia/Tokyo", **query)
    assert [row[:-1] for row in rows] == [
        ("007", at("2026-03-01T08:00"), 'it\'s, "so"\\ é', 0.75, 0.25, 0.75, ["hate speech", "spam"]),
        ("a b", at("2026-03-02T09:30:01.000500"), "x", 1e-07, 1.0, 1e-07, []),
    ]
    assert (rows[0][-1], str(rows[1][-1])) == (None, "9007199254740993")


@pytest.mark.parametrize("form", ["parquet", "json lines", "pandas csv"])
@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("meta.idd", "Did you mean 'meta.id'?"),
        ("output.probba[1]", "Did you mean 'output.proba[1]'?"),
        ("outptu.proba[1]", "Did you mean 'output.proba[1]'?"),
        ("output.proba[2]", "'output.proba' is a list of 2, and indexes start at 0."),
        ("output.zzz", "'output' has: proba, tags."),
        ("meta.id.x", "'meta.id' holds no list and no object."),
    ],
)
def test_a_path_that_is_nowhere_is_refused(tmp_path, form, path, advice):
    with pytest.raises(InputError) as refusal:
        read(written(tmp_path, form), [names("output.tags"), key(path)])
    assert f"{path!r} (`segments`). {advice}" in str(refusal.value)
    assert advice not in refusal.value.summary


def test_a_path_may_be_missing_from_some_files_and_from_later_reads(tmp_path):
    young = save(tmp_path / "a.json", '[{"meta": {"id": 1}}]')
    assert rows_of(young, [key("meta.label")], continues=True) == [(None,)]
    save(tmp_path / "b.json", '[{"meta": {"id": 2}}, {"meta": {"id": 3, "label": "yes"}}]')
    assert rows_of(tmp_path, [key("meta.label")]) == [(None,), (None,), ("yes",)]


def test_a_path_to_nulls_is_there(tmp_path):
    assert rows_of(cells(tmp_path, '{"label": null}'), [key("v.label")]) == [(None,)]
    assert rows_of(save(tmp_path / "a.parquet", parquet("SELECT NULL AS v")), [key("v.label")]) == [(None,)]


@pytest.mark.parametrize("form", ["parquet", "json lines"])
def test_an_optional_path_that_is_nowhere_is_left_out(tmp_path, form):
    found = read(written(tmp_path, form), [names("output.tags"), key("meta.region", optional=True)])
    assert list(found.relation.types) == ["label"]


def test_a_column_of_the_very_name_wins(tmp_path):
    path = save(tmp_path / "a.jsonl", '{"a": {"b": [1, 2], "c": 5}, "a.b": [3, 4], "a.c": 6}\n')
    assert rows_of(path, [key("a.c")]) == [("6",)]
    assert rows_of(path, [key("a.b[0]")]) == [("3",)]
    assert rows_of(path, [key('a["b"][0]')]) == [("1",)]


def test_json_in_a_json_string_in_json_is_followed(tmp_path):
    inner = json.dumps({"output": {"data": json.dumps({"predictions": [{"score": 0.5}]}), "csv": "0.1,0.9\n"}})
    path = cells(tmp_path, inner, json.dumps(inner), "{cut", "")
    assert rows_of(path, [key("v.output.data.predictions[0].score")]) == [("0.5",), ("0.5",), (None,), (None,)]
    assert rows_of(path, slots("v.output.csv", "a", "b"))[:2] == [(0.1, 0.9)] * 2


@pytest.mark.parametrize("step", ["b.c", "it's", 'say "x"', "a/b~", "*", "$x", "é ]", "'); DROP TABLE t; --"])
def test_any_key_can_be_named(tmp_path, step):
    path = spelled("v", [step])
    assert readings(path)[-1] == Path("v", (step,))
    assert rows_of(cells(tmp_path, json.dumps({"other": "no", step: "yes"})), [key(path)]) == [("yes",)]
    for value in (pa.array([{step: "yes"}]), pa.array([[(step, "yes")]], pa.map_(pa.string(), pa.string()))):
        pq.write_table(pa.table({"v": value}), tmp_path / "a.parquet")
        assert rows_of(tmp_path / "a.parquet", [key(path)]) == [("yes",)]


SCORES_AS_TEXT = {
    "[0.1, 0.9]": (0.1, 0.9),
    " [0.1 0.9]": (0.1, 0.9),
    "[1. 0.]": (1, 0),
    "[1.e-05\n 9.9e-01]": (1e-5, 0.99),
    "[-1.234  2.   ]": (-1.234, 2),
    "{0.1,0.9}": (0.1, 0.9),
    "(0.1, 0.9)": (0.1, 0.9),
    "0.1,0.9": (0.1, 0.9),
    "[np.float32(0.1), np.float32(0.9)]": (0.1, 0.9),
    "array([0.1, 0.9], dtype=float32)": (0.1, 0.9),
    "DenseVector([0.1, 0.9])": (0.1, 0.9),
    '["0.1", "high"]': (0.1, NAN),
    "[0.1, null]": (0.1, None),
    '{"dog": 0.9, "cat": 0.1, "owl": 0}': (0.1, 0.9),
    "{' DOG ': 0.9, 'Cat': 0.1}": (0.1, 0.9),
    "{np.str_('cat'): np.float64(0.1), np.str_('dog'): Decimal('0.9')}": (0.1, 0.9),
    "{cat=0.1, dog=0.9}": (0.1, 0.9),
    "[('dog', 0.9), ('cat', 0.1)]": (0.1, 0.9),
    '{"dog": 0.9}': (None, 0.9),
    '[{"label": "DOG", "score": 0.9}, {"label": "cat", "score": 0.1}]': (0.1, 0.9),
    "[{'label': 'dog', 'score': 0.9}\n {'label': 'cat', 'score': 0.1}]": (0.1, 0.9),
    '[{"label": "cat"}, {"label": "dog", "score": 0.9}]': (None, 0.9),
    '{"ids": ["1", "2"], "displayNames": ["dog", "cat"], "confidences": [0.9, 0.1]}': (0.1, 0.9),
    '{"classes": ["dog", "cat"], "scores": [0.9]}': (NAN, NAN),
    '{"type": 1, "values": [0.1, 0.9]}': (0.1, 0.9),
    '{"type": 0, "size": 2, "indices": [1], "values": [1.0]}': (0, 1),
    "(2,[0],[1.0])": (1, 0),
    '{"type": 0, "size": 2000000000, "indices": [1], "values": [1.0]}': (NAN, NAN),
    "[0.1, 0.8, 0.1]": (NAN, NAN),
    "[1.0]": (NAN, NAN),
    "[]": (NAN, NAN),
    "[[0.1, 0.9]]": (NAN, NAN),
    "[0.1, 0.": (NAN, NAN),
    "0.9": (NAN, NAN),
    "null": (None, None),
    "": (None, None),
}


def test_scores_in_text_of_every_form(tmp_path):
    rows = rows_of(cells(tmp_path, *SCORES_AS_TEXT), slots("v", "cat", "dog"))
    assert dict(zip(SCORES_AS_TEXT, rows, strict=True)) == SCORES_AS_TEXT


def vector(kind, size, indices, values):
    return f"{{type: {kind}::TINYINT, size: {size}::INT, indices: {indices}::INT[], values: {values}::DOUBLE[]}}"


@pytest.mark.parametrize(
    "values",
    [
        {"[0.25, 0.75]": (0.25, 0.75), "[1.0]": (NAN, NAN), "[0.5, 0.5, 0]": (NAN, NAN), "NULL": (None, None)},
        {"{' Dog': 0.75, cat: 0.25, best: 'dog'}": (0.25, 0.75)},
        {"{dog: 0.75}": (None, 0.75)},
        {"MAP {'DOG': 0.75, 'cat': 0.25}": (0.25, 0.75), "MAP {'cat': 1.0}": (1, None), "NULL": (None, None)},
        {"[{label: 'dog', score: 0.75}, {label: 'cat ', score: 0.25}]": (0.25, 0.75), "[]": (None, None)},
        {"{displayNames: ['dog', 'cat'], confidences: [0.75, 0.25]}": (0.25, 0.75)},
        {
            vector(1, "NULL", "NULL", [0.25, 0.75]): (0.25, 0.75),
            vector(0, 2, [1], [1]): (0, 1),
            vector(0, 3, [1], [1]): (NAN, NAN),
            "NULL": (None, None),
        },
    ],
)
def test_scores_in_typed_values(tmp_path, values):
    path = save(tmp_path / "a.parquet", parquet(f"SELECT unnest([{', '.join(values)}]) AS v"))
    assert rows_of(path, slots("v", "cat", "dog")) == list(values.values())


def test_single_precision_stays_so(tmp_path):
    path = save(tmp_path / "a.parquet", parquet("SELECT [0.69, 0.31]::FLOAT[] AS v"))
    columns = [*slots("v", "a", "b"), Wanted("weight", "v[1]", Kind.NUMBER, "weight")]
    assert set(read(path, columns).relation.types.values()) == {"FLOAT"}


def test_classes_match_as_labels_do(tmp_path):
    numbers = cells(tmp_path, "{0: 0.1, 1: 0.9}", "{True: 0.9, False: 0.1}", '{"1.0": 0.9, "0.0": 0.1}')
    assert rows_of(numbers, slots("v", "0", "1")) == [(0.1, 0.9)] * 3
    assert rows_of(cells(tmp_path, '{"A": 0.9}'), slots("v", "a", "A")) == [(None, 0.9)]
    assert rows_of(save(tmp_path / "a.parquet", parquet("SELECT {A: 0.5} v")), slots("v", "a", "A")) == [(None, 0.5)]


@pytest.mark.parametrize("value", ["0.5", "'[0.2, 0.3, 0.5]'", "[0.2, 0.3, 0.5]", "{owl: 1.0}", "'{\"LABEL_0\": 1}'"])
def test_a_column_without_any_scores_is_refused(tmp_path, value):
    with pytest.raises(InputError, match=r"'v' \(`scores`\) holds no scores of the 2 classes.* One value is"):
        read(save(tmp_path / "a.parquet", parquet(f"SELECT {value} AS v")), slots("v", "cat", "dog"))


def test_a_spark_vector_takes_an_index(tmp_path):
    vectors = [vector(1, "NULL", "NULL", [0.25, 0.75]), vector(0, 2, [0], [1]), vector(0, 2, [1], [1])]
    for value in ("v", "to_json(v)::VARCHAR"):
        path = save(tmp_path / "a.parquet", parquet(f"SELECT {value} AS v FROM unnest([{', '.join(vectors)}]) t(v)"))
        assert rows_of(path, [Wanted("score_1", "v[1]", Kind.NUMBER, "score")]) == [(0.75,), (0,), (1,)]
        with pytest.raises(InputError, match="list of 2"):
            read(path, [key("v[2]")])


LABELS_AS_TEXT = {
    '["spam", "hate speech", "caf\\u00e9"]': ["spam", "hate speech", "café"],
    "['spam', \"it's\", 'a,b']": ["spam", "it's", "a,b"],
    "['spam' 'hate speech']": ["spam", "hate speech"],
    "[spam, hate speech]": ["spam", "hate speech"],
    '{spam,"hate speech"}': ["spam", "hate speech"],
    "{'spam'}": ["spam"],
    "('spam',)": ["spam"],
    "[1 2]": ["1", "2"],
    "[1, null]": ["1"],
    "spam, hate speech;x|y,": ["spam", "hate speech", "x", "y"],
    "(other)": ["(other)"],
    "spam": ["spam"],
    "['spam', 'ab": ["['spam', 'ab"],
    '{"spam": false}': ['{"spam": false}'],
    "[]": [],
    "{}": [],
    "set()": [],
    "": None,
    "  ": None,
    "null": None,
}


def test_lists_of_labels_in_text_of_every_form(tmp_path):
    rows = rows_of(cells(tmp_path, *LABELS_AS_TEXT), [Wanted("id_0", "n", Kind.KEY, "id"), names("v")])
    assert dict(zip(LABELS_AS_TEXT, (row[1] for row in rows), strict=True)) == LABELS_AS_TEXT


def test_lists_of_labels_unite_across_formats(tmp_path):
    save(tmp_path / "a.parquet", parquet("SELECT unnest([[1, 2], [], NULL]) AS v"))
    save(tmp_path / "b.parquet", parquet("SELECT 'NaN'::DOUBLE AS v"))
    cells(tmp_path, "a|b", file="c.csv")
    found = read(tmp_path, [names("v")])
    assert found.rows == [(["1", "2"],), ([],), (None,), (None,), (["a", "b"],)]
    assert found.relation.types == {"label": "VARCHAR[]"}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("rows", [2, 200_000])
def test_pandas_object_of_columns_is_refused(tmp_path, rows, indent):
    path = save(tmp_path / "a.json", pd.DataFrame({"id": ["a,b"] * rows, "p": 0.5}).to_json(indent=indent))
    with pytest.raises(InputError, match=r'a\.json holds one object of columns.*orient="records"'):
        read(path, [key("id")])


@pytest.mark.parametrize("rows", [1, 2])
def test_records_that_start_with_an_object_are_not(tmp_path, rows):
    path = save(tmp_path / "a.jsonl", '{"p":{"0":0.1,"1":0.9},"meta":{"id":7}}\n' * rows)
    assert rows_of(path, slots("p", "0", "1")) == [(0.1, 0.9)] * rows


@pytest.mark.parametrize("path", ["meta.at", "events[0].at", "times[0]"])
def test_sparks_instants_are_instants_inside_values_too(tmp_path, path):
    time = datetime(2026, 3, 1, 8, tzinfo=UTC)
    table = pa.table({"meta": [{"at": time, "n": 1}, None], "events": [[{"at": time}], []], "times": [[time], None]})
    pq.write_table(table, tmp_path / "a.parquet", flavor="spark", store_schema=False)
    found = read(tmp_path, [Wanted("time", path, Kind.TIME, "time")], zone="Asia/Tokyo")
    assert found.rows == [(at("2026-03-01T08:00"),), (None,)]


def test_parquet_is_read_only_for_the_fields_that_are_named(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"meta": [{"id": 7, "payload": "x" * 100, "p": [0.25, 0.75]}]}), path)
    columns = map(pq.read_metadata(path).row_group(0).column, range(3))
    [payload] = [column for column in columns if column.path_in_schema == "meta.payload"]
    with path.open("r+b") as file:
        file.seek(payload.dictionary_page_offset)
        file.write(b"\xff" * payload.total_compressed_size)
    assert rows_of(path, [key("meta.id"), *slots("meta.p", "a", "b")]) == [(7, 0.25, 0.75)]
    with pytest.raises(InputError):
        read(path, [key("meta.payload")])


def test_a_path_that_is_misspelt_in_an_edited_config_is_refused(tmp_path):
    save(tmp_path / "a.jsonl", '{"ts": "2026-03-01", "score": 0.5, "label": 1, "meta": {"region": "eu"}}\n')

    def refresh(segment, record=None):
        predictions = {"path": "a.jsonl", "time": "ts", "score": "score", "label": "label"}
        model = model_config(tmp_path, predictions=predictions, segments=[segment])
        return Refresher(model, record).refresh(at("2026-03-05T00:00")).record

    record = refresh("meta.region")
    with pytest.raises(InputError, match=r"Did you mean 'meta\.region'"):
        refresh("meta.regoin", record)


def test_whatever_python_prints_reads_as_its_json_does(tmp_path):
    chance = random.Random(13)
    pieces = [
        "a",
        "é",
        " ",
        ",",
        ":",
        "=",
        "'",
        '"',
        "\\",
        "[",
        "]",
        "{",
        "}",
        "(",
        ")",
        "None",
        "nan",
        "1 2",
        "\n",
        "\xa0",
    ]

    def word():
        return "w" + "".join(chance.choices(pieces, k=chance.randrange(4))) + "w"

    def value(depth):
        match chance.randrange(7 if depth else 4):
            case 0 | 1:
                return word()
            case 2:
                return chance.choice([None, True, False, -3, 1e-07, 2**60])
            case 3:
                return chance.choice([np.float64(0.5), np.int64(7), np.True_, np.str_(word())])
            case 4:
                return [value(depth - 1) for _ in range(chance.randrange(3))]
            case 5:
                return np.array([chance.randrange(9) / 4 for _ in range(chance.randrange(1, 4))])
        return {word(): value(depth - 1) for _ in range(chance.randrange(3))}

    records = [{"inner": [value(3)]} for _ in range(2000)]
    found = rows_of(cells(tmp_path, *map(repr, records)), [key("v.inner")])
    for record, (text,) in zip(records, found, strict=True):
        assert json.loads(text or "null") == json.loads(json.dumps(record["inner"], default=lambda item: item.tolist()))


def records(folder, *lines):
    return save(folder / "rows.jsonl", "".join(f"{as_json(line)}\n" for line in lines))


@pytest.mark.parametrize(
    "odd",
    [
        {"out": as_json({"by": {"p": [0.5, 0.25]}})},
        {"out": {"by": "{'p': [0.5, 0.25]}"}},
        {"out": {"by": {"p": "0.5,0.25"}}},
        {"out": {"by": {"p": {"type": 1, "values": [0.5, 0.25]}}}},
        {"Out": {"by": {"p": [0.5, 0.25]}}},
    ],
)
def test_one_record_among_many_may_spell_its_nested_value_differently(tmp_path, odd):
    usual = [{"n": 1, "out": {"by": {"p": [0.25, 0.75]}}}] * 3000
    score = Wanted("score_1", "out.by.p[1]", Kind.NUMBER, "score")
    assert rows_of(records(tmp_path, *usual, odd), [score]) == [(0.75,)] * 3000 + [(0.25,)]


def test_a_record_that_has_the_key_but_not_the_path_is_still_a_row(tmp_path):
    path = records(tmp_path, {"out": {"a": 1}}, {"out": {}}, {"out": 5}, {"out": None}, {"other": 1}, [1])
    found = read(path, [key("out.a")])
    assert (found.rows, found.relation.malformed) == ([("1",), (None,), (None,)], {0: 3})


def test_a_path_may_be_wanted_as_a_number_and_as_a_name_and_beside_its_key(tmp_path):
    path = records(tmp_path, {"out": {"a": 1.234}}, {"out": {"a": "0,5"}})
    columns = [Wanted("score_1", "out.a", Kind.NUMBER, "score"), key("out.a"), Wanted("id_0", "out", Kind.KEY, "id")]
    assert rows_of(path, columns) == [(1.234, "1.234", '{"a":1.234}'), (NAN, "0,5", '{"a":"0,5"}')]
