"""The SQL for single values, in DuckDB. The conformance tests hold clusters to the same results."""

import random
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from monitor.config.values import NO_NAME, NO_VALUE, is_no_value, segment_value
from monitor.engine import expressions
from monitor.engine.runner import Runner
from monitor.tables import MISSING

ID = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")
EMPTY, UNKNOWN = -1, -2


def computed(sql_of, values, kind=None, parameters=None):
    """`sql_of` takes a column's name and type."""
    with duckdb.connect() as db:
        db.register("cells", pa.table({"cell": pa.array(values, kind)}))
        [(_, type_name, *_)] = db.execute("DESCRIBE cells").fetchall()
        sql = f"SELECT {sql_of('cell', type_name)} AS found FROM cells"
        return Runner(db, parameters or {}).fetch(sql)["found"].tolist()


SEGMENT_VALUES = {
    "1": ["1.0", "1.00", " 1 ", "1e+00", "1.0E0"],
    "1.5": [" 1.5", "1.50e+00"],
    "-20": ["-20.0", "-2e+01"],
    "0": ["0.0", "-0.0"],
    "100000": ["1e+05", "1.0E5", "100000.0"],
    "0.00001": ["1e-05", "1.0E-5"],
    "true": ["True", "TRUE", " True"],
    "New York": ["New\u00a0York", "\u00a0New York"],
    "false": ["False", "FALSE"],
    MISSING: ["", " ", "\\N", "NULL", "null", "nan", "NaN", "<NA>", " NULL"],
}
AS_WRITTEN = [
    "1.10",
    "007",
    "007.0",
    "10",
    "+1",
    "1E5",
    "1e+99",
    "1.2.0",
    "v1.0",
    "1,0",
    "NA",
    "N/A",
    "None",
    "Nan",
    "EU",
]


@pytest.mark.parametrize(("value", "spellings"), [*SEGMENT_VALUES.items(), *((text, []) for text in AS_WRITTEN)])
def test_the_spellings_of_a_segment_value(value, spellings):
    assert set(computed(expressions.segment_text, [value, *spellings])) == {value}
    assert set(map(segment_value, [value, *spellings])) == {value}


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([True, False, None], pa.bool_(), ["true", "false", MISSING]),
        ([1, None], pa.uint64(), ["1", MISSING]),
        ([Decimal("1.00"), Decimal("0.50"), Decimal("100")], pa.decimal128(9, 2), ["1", "0.50", "100"]),
        ([1.0, 0.1, 1e-5, -0.0, float("nan")], pa.float32(), ["1", "0.1", "0.00001", "0", MISSING]),
        ([1e17, 1234567.5], pa.float64(), ["100000000000000000", "1234567.5"]),
    ],
)
def test_typed_segment_values(values, kind, expected):
    assert computed(expressions.segment_text, values, kind) == expected


def test_the_config_and_the_query_spell_any_segment_value_alike():
    dice = random.Random(0)
    pieces = [*"000011259..--+eE ,x\u00a0", "e+", "e-0", "True", "FALSE", *NO_NAME]
    texts = ["".join(dice.choices(pieces, k=dice.randint(1, 6))) for _ in range(30_000)]
    numbers = [round(dice.uniform(-9, 9), dice.randint(0, 17)) * 10.0 ** dice.randint(-12, 22) for _ in range(3000)]
    texts += [format(number, dice.choice(["", "e", ".18E", ".3f", "g"])) for number in numbers]
    values = list(map(segment_value, texts))
    assert computed(expressions.segment_text, texts) == values
    assert list(map(segment_value, values)) == values


def test_versions_stay_as_written():
    versions = ["1.10", "1.0", "True", "NULL", "1e+05"]
    assert computed(expressions.version_text, versions) == versions
    assert computed(expressions.version_text, [Decimal("1.10"), Decimal("10.00"), None]) == ["1.10", "10", MISSING]


@pytest.mark.parametrize("spell", [expressions.id_text, expressions.id_value])
def test_the_spellings_of_an_id(spell):
    text = str(ID)
    printed = [text, ID.hex, f"{{{text}}}", ID.urn, f" {text} ", f"{{{ID.hex}}}"]
    printed += [one.upper() for one in printed] + [f"\\x{ID.hex}", f"0x{ID.hex.upper()}"]
    assert set(computed(spell, printed)) == {text}
    assert computed(spell, [ID.bytes], pa.uuid()) == [text]
    assert set(computed(spell, ["100000", "100000.00", "1e+05", "1.0E5"])) == {"100000"}
    assert computed(spell, [Decimal("7.00")]) == computed(spell, [7.0]) == computed(spell, ["7.0"]) == ["7"]
    assert computed(spell, ["1.1", "1.10"]) == ["1.1", "1.10"]
    assert computed(spell, [Decimal(10**31)]) == computed(spell, [str(10**31)])
    assert set(computed(spell, list(NO_NAME))) == {None}


@pytest.mark.parametrize("spell", [expressions.id_text, expressions.id_value])
def test_other_ids_stay_as_written(spell):
    text = str(ID).upper()
    ids = [*AS_WRITTEN, "True", "12e3", text[:-1], text[:-1] + "G", f"TXN-{text}", ID.hex.upper() + "0", "CORP\\xavier"]
    assert computed(spell, ids) == ids
    assert computed(spell, ["abcdefgh-1".ljust(36)]) == ["abcdefgh-1"]


def test_sixteen_bytes_are_a_uuid_unless_they_spell_text():
    dice = random.Random(0)
    ids = [uuid.UUID(int=7), *(uuid.UUID(int=dice.getrandbits(128), version=4) for _ in range(5000))]
    assert computed(expressions.id_value, [one.bytes for one in ids]) == list(map(str, ids))
    assert computed(expressions.id_value, [b"order-0000000001", ID.hex.encode()]) == ["order-0000000001", str(ID)]


def classes_of(labels, classes):
    parameters = expressions.class_parameters(classes)
    found = computed(
        lambda *column: expressions.class_index(*column, classes, empty=EMPTY, unknown=UNKNOWN),
        labels,
        None,
        parameters,
    )
    filled = computed(lambda *column: expressions.is_filled(*column, classes), labels, None, parameters)
    assert list(map(bool, filled)) == [index != EMPTY for index in found]
    return found


def test_no_value_is_no_label():
    labels = [spelling for text in NO_VALUE for spelling in (text, text.lower(), text.title(), f"\u00a0{text} ")]
    assert all(map(is_no_value, labels))
    assert set(classes_of([*labels, None], ["0", "1"])) == {EMPTY}
    assert classes_of(["No", "nil", "1", "N"], ["0", "1"]) == [UNKNOWN, UNKNOWN, 1, UNKNOWN]


def test_a_class_may_be_named_like_no_value():
    assert classes_of(["NA", "na", "None", "NULL", "\\N", ""], ["NA", "none"]) == [0, 0, 1, EMPTY, EMPTY, EMPTY]


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
def test_a_score_that_rounding_carried_past_the_end_counts_as_that_end(kind):
    sound, unsound = [1.00001, 1 + 2**-10, 1 + 2**-7, -1e-7, -(2**-10), 0.25], [1.01, 1.0625, -0.0625, np.inf, np.nan]
    accepted = computed(lambda column, _: expressions.are_probabilities([column]), sound + unsound, kind)
    assert accepted == [True] * len(sound) + [False] * len(unsound)
    clamped = computed(lambda column, _: expressions.probability(column), [*sound, 1.0625], kind)
    assert clamped == [1, 1, 1, 0, 0, 0.25, 1.0625]


@pytest.mark.parametrize("from_above", [False, True])
@pytest.mark.parametrize("threshold", [0.7, 0.3, 0.31, 0.5, 0.0123, -2.3, float(np.float32(0.3))])
def test_a_32_bit_score_reaches_the_threshold_of_its_own_digits(threshold, from_above):
    def reaches(*column):
        return expressions.reaches(*column, threshold, from_above=from_above)

    single = np.float32(threshold)
    printed = [float(text) for text in (str(single), f"{single:.9g}", f"{single:.15g}", f"{single:.18e}")]
    assert all(computed(reaches, printed) + computed(reaches, [single], pa.float32()))
    beside = np.nextafter(single, np.float32(9 if from_above else -9))
    assert not any(computed(reaches, [float(beside), threshold + (1e-12 if from_above else -1e-12)]))


def test_a_threshold_with_more_digits_than_32_bits_hold_is_exact():
    assert computed(lambda *column: expressions.reaches(*column, 0.50000001), [0.5, 0.50000001]) == [False, True]
