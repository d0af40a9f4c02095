from dataclasses import replace

import numpy as np
import pytest

from monitor.store.pages import DamagedState, decode, encode
from monitor.tables import Windows
from monitor.windows import DAY, HOUR
from tests.builders import daily_summaries, from_matrices

UNCOMPARED = ("sketch", "outlook", "day_squares")  # the last is not stored


@pytest.fixture
def summaries():
    random = np.random.default_rng(1)
    day = np.repeat([-30_000, 0, 1, 2, 5], [3, 40, 2000, 1, 9])
    label = np.where(day == 2, 2, random.integers(0, 3, len(day)))
    daily = daily_summaries(day, label, random.random(len(day)), weight=random.random(len(day)))
    return daily.replace(
        start=daily.start - np.array([0, 0, DAY - HOUR, 0, 0]),
        version=np.array([None, "1", "", None, "None"], object),
        segment=np.array([None, "地区", "a", None, None], object),
        value=np.array([None, "\0\"'", "\udc80", None, None], object),
        kept=np.array([False, True, False, False, True]),
    )


def plain_columns(summaries):
    columns = {name: column for name, column in vars(summaries).items() if name not in UNCOMPARED}
    cells, columns["scoring"] = vars(columns.pop("confusion")), np.array(summaries.scoring.value)
    return columns | {f"confusion.{name}": np.asarray(column) for name, column in cells.items()}


def test_every_column_comes_back_to_the_bit(summaries):
    """Fails for a new column of `Windows`, until the format and a migration have it."""
    random = np.random.default_rng(2)
    numeric = {name: column for name, column in summaries.arrays.items() if column.dtype != object}
    summaries = summaries.replace(
        **{name: random.uniform(1, 1e9, column.shape).astype(column.dtype) for name, column in numeric.items()}
    )
    back = decode([encode(summaries.take(part)) for part in (slice(2), slice(0), slice(2, None))], 2)
    for name, theirs in plain_columns(summaries).items():
        ours = plain_columns(back)[name]
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        assert ours.tolist() == theirs.tolist() if ours.dtype == object else ours.tobytes() == theirs.tobytes(), name
    assert back.sketch[:, 0].tolist() == [None] * 5
    for ours, theirs in zip(back.sketch[:, 1], summaries.sketch[:, 1], strict=True):
        assert (ours.shape, ours.tobytes()) == (theirs.shape, theirs.tobytes())


def test_sketches_are_not_copied(summaries):
    page = encode(summaries)
    assert np.shares_memory(decode([page], 2).sketch[0, 1], np.frombuffer(page.sketches))


def test_no_summaries():
    for pages in ([], [encode(Windows.blank(0, 3))]):
        assert decode(pages, 3).confusion.dense().shape == (0, 4, 3)


def test_the_size_follows_the_filled_cells():
    counts = np.eye(1001, 1000)[None]
    page = encode(from_matrices(counts))
    assert page.size < 100_000
    assert np.array_equal(decode([page], 1000).confusion.dense(), counts)


@pytest.mark.parametrize("part", ["numbers", "cells", "sketches"])
def test_a_flipped_bit_is_noticed(summaries, part):
    page = encode(summaries)
    content = bytearray(getattr(page, part))
    content[9] ^= 1
    with pytest.raises(DamagedState):
        decode([replace(page, **{part: bytes(content)})], 2)
