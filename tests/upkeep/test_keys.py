"""Stored keys must match those of every later release."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from monitor.engine.key_index import NOT_FOUND, KeyIndex
from monitor.engine.keys import NO_ID, key_columns, keys_of
from monitor.rowstore.key_search import KeySet, key_order


def keys(*parts):
    table = pa.table({f"id_{index}": part for index, part in enumerate(parts)})
    types = ["VARCHAR" if column.type == pa.string() else "BIGINT" for column in table.columns]
    [batch] = duckdb.from_arrow(table).select(", ".join(key_columns(types))).to_arrow_reader(10**6)
    return keys_of(batch, len(parts)).tolist()


def test_keys_never_change():
    assert keys([0, 7, -(2**63)]) == [0x0397AB29740681D9, 0x93A5A6BC2810360A, 0x9BE42B6166CBA216]
    assert keys(["007", "欺诈", "0f8fad5b-d9cb-469f-a165-70867728950e"]) == [
        0x33CC8FABC5B62B8E,
        0xDC8C8645FE29527D,
        0xA11D455C6C053046,
    ]
    assert keys(["a", "b"], [1, 1]) == [0x286DC922553FB915, 0x862C0121495A2B3B]


def test_a_whole_number_has_one_key_however_it_is_stored():
    numbers = [0, 7, -7, 2**63 - 1]
    assert keys(numbers) == keys([str(number) for number in numbers])


def test_ids_that_look_alike_have_keys_of_their_own():
    alike = ["7", "07", "+7", "7 ", "a", "a\0", "A", "abcdefgh", "abcdefgh\0", "abcdefghi"]
    assert len(set(keys(alike))) == len(alike)
    assert len(set(keys(["a", "ab", "b", "1", "2"], ["bc", "c", "a", "2", "1"]))) == 5


def test_a_key_does_not_depend_on_its_neighbours():
    ids = ["x" * length for length in range(1, 40)]
    assert keys(ids) == [keys([one])[0] for one in ids]


def test_an_id_with_an_empty_part_is_no_id():
    assert keys(["a", None], [None, 1]) == [NO_ID, NO_ID]


@pytest.mark.parametrize("spread", [50, 2**64])
def test_searches_agree_with_numpy(spread):
    random = np.random.default_rng(0)
    pool = random.integers(spread, size=3000, dtype=np.uint64)
    stored, wanted = random.choice(pool[:2000], 2000), np.sort(random.choice(pool, 2000))
    np.testing.assert_array_equal(key_order(stored), np.argsort(stored, stable=True))

    stored.sort()
    is_there = np.isin(wanted, stored)
    position = stored.searchsorted(wanted[is_there])
    np.testing.assert_array_equal(KeySet(stored).find(wanted), (np.flatnonzero(is_there), position))


@pytest.mark.parametrize("step", [1, 2**22, 0x9E3779B97F4A7C15], ids=["serial", "same last bits", "scattered"])
@pytest.mark.parametrize("count", [0, 1, 3000, 200_000])
def test_the_index_finds_each_key_and_each_repeat(step, count):
    random = np.random.default_rng(count)
    keys, wanted = random.integers(2 * count + 2, size=(2, count), dtype=np.uint64) * np.uint64(step)
    wanted = np.append(wanted, np.array([NO_ID, step], np.uint64))
    index = KeyIndex(keys)

    rows = index.find(wanted)
    found = rows != NOT_FOUND
    np.testing.assert_array_equal(found, np.isin(wanted, keys) & (wanted != NO_ID))
    np.testing.assert_array_equal(keys[rows[found]], wanted[found])
    _, key, counts = np.unique(keys, return_inverse=True, return_counts=True)
    np.testing.assert_array_equal(index.shared, np.flatnonzero((counts[key] > 1) & (keys != NO_ID)))
