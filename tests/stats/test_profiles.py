from collections import Counter

import numpy as np
import pytest

from monitor.stats.profiles import BINS, Profiles, Values, coded, pool, profile


def of_numbers(window, values, count=None, size=None):
    start = np.arange(size or window.max() + 1)
    rows = np.bincount(window, count, len(start)).astype(int)
    return profile(start, start + 1, rows, Values(window, values, count))


def of_texts(window, texts):
    start, (names, codes) = np.arange(window.max() + 1), coded(np.array(texts, object))
    return profile(start, start + 1, np.bincount(window), texts=Values(window, codes, names=names))


def assert_same(one, other):
    for name, column in vars(one).items():
        np.testing.assert_array_equal(column, getattr(other, name), name)


@pytest.mark.parametrize("seed", range(5))
def test_numbers_match_numpy_window_by_window(seed):
    random = np.random.default_rng(seed)
    window, values = random.integers(0, 6, 3000), random.normal(0, 3, 3000).round(1)
    values[random.random(3000) < 0.1] = np.nan
    found = of_numbers(window, values)
    for index in range(6):
        own = values[window == index]
        filled = own[~np.isnan(own)].astype(np.float32)
        assert found.empty[index] == np.isnan(own).sum()
        assert (found.edges[index] == np.quantile(filled, np.linspace(0, 1, BINS + 1), method="inverted_cdf")).all()
        commonest = sorted(Counter(filled.tolist()).items(), key=lambda pair: (-pair[1], pair[0]))[:8]
        assert list(zip(found.common[index].tolist(), found.common_rows[index].tolist(), strict=True)) == commonest


def test_grouped_rows_give_the_same_profiles():
    random = np.random.default_rng(0)
    window, values, count = random.integers(0, 4, 200), random.integers(-20, 20, 200), random.integers(1, 9, 200)
    assert_same(of_numbers(window, values, count), of_numbers(window.repeat(count), values.repeat(count)))


def test_odd_numbers_and_windows_without_any():
    found = of_numbers(np.array([0, 0, 0, 0, 2]), np.array([-0.0, 0.0, 1e300, np.inf, np.nan]), size=4)
    assert found.empty.tolist() == [1, 0, 1, 0]
    assert (found.common[0, 0], found.common_rows[0, 0]) == (0, 2)
    assert np.isfinite(found.edges[0]).all()
    assert np.isnan(found.edges[1:]).all()


def test_categories_are_commonest_first_then_alphabetical():
    found = of_texts(np.array([0, 0, 0, 0, 1] * 2), ["z", "m", "a", "m", "z"] * 2)
    assert found.categories.tolist() == [["m", "a", "z"], ["z", None, None]]
    assert found.category_rows.tolist() == [[4, 2, 2], [2, 0, 0]]


def test_free_text_is_not_kept():
    texts = [f"note {index}" for index in range(5)] + ["none"] * 2
    found = of_texts(np.zeros(len(texts), int), texts)
    assert (found.categories.tolist(), found.texts[0]) == ([["none"]], len(texts))


def test_profiles_add_up():
    random = np.random.default_rng(1)
    window = random.integers(0, 10, 20_000)
    values = np.where(random.random(20_000) < 0.2, 0, random.lognormal(window / 5))
    pooled = pool(of_numbers(window, values), np.array([0, 5]))
    assert (pooled.start.tolist(), pooled.end.tolist()) == ([0, 5], [5, 10])
    for index in range(2):
        own = values[window // 5 == index]
        assert (pooled.rows[index], pooled.common_rows[index, 0]) == (len(own), (own == 0).sum())
        below = (own[:, None] <= pooled.edges[index, 4:]).mean(axis=0)
        assert np.abs(below - np.linspace(0, 1, BINS + 1)[4:]).max() < 1 / BINS
    texts = random.choice(list("abcde"), 20_000).tolist()
    whole = of_texts(window * 0, texts)
    assert_same(pool(of_texts(window, texts), np.array([0])), Profiles(**vars(whole) | {"end": np.array([10])}))


def test_a_column_may_turn_from_numbers_to_text():
    both = Profiles.concat([of_numbers(np.zeros(2, int), np.ones(2)), of_texts(np.zeros(3, int), ["a"] * 3)])
    total = pool(both, np.array([0]))
    assert (total.common_rows.tolist(), total.category_rows.tolist(), total.empty[0]) == ([[2]], [[3]], 0)
