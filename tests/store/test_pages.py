import numpy as np
import pytest

from monitor.store.pages import DamagedPage, days_of, decode, pages_of
from monitor.tables import Windows
from monitor.windows import DAY, HOUR
from tests.builders import START, daily_summaries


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


def test_every_column_comes_back_to_the_bit(summaries):
    pages = list(pages_of(summaries, None))
    back = decode(pages, 2)
    assert len(pages) == 4
    for name in vars(summaries).keys() - {"sketch", "outlook", "confusion"}:
        ours, theirs = getattr(back, name), getattr(summaries, name)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        assert ours.tolist() == theirs.tolist() if ours.dtype == object else ours.tobytes() == theirs.tobytes(), name
    assert back.sketch[:, 0].tolist() == [None] * 5
    for ours, theirs in zip(back.sketch[:, 1], summaries.sketch[:, 1], strict=True):
        assert (ours.shape, ours.tobytes()) == (theirs.shape, theirs.tobytes())


def test_only_the_days_asked_for_get_pages(summaries):
    [page] = pages_of(summaries, days_of(np.array([START + HOUR, START + 3 * DAY])))
    assert decode([page], 2).start.tolist() == [START, START + HOUR]


def test_no_summaries_are_no_pages():
    assert list(pages_of(Windows.blank(0, 3), None)) == []
    assert decode([], 3).confusion.dense().shape == (0, 4, 3)


@pytest.mark.parametrize("part", ["numbers", "sketches"])
def test_a_flipped_bit_is_noticed(summaries, part):
    page = next(pages_of(summaries, None))
    content = bytearray(getattr(page, part))
    content[9] ^= 1
    with pytest.raises(DamagedPage):
        decode([page._replace(**{part: bytes(content)})], 2)
