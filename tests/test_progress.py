from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from monitor.progress import counted, listening, step


def seen(steps):
    return [(one.description, one.position, one.total) for one in steps.oldest_first()]


def test_without_a_listener_the_items_are_not_wrapped():
    items = iter([1, 2])
    with step("Reading"):
        assert counted(items, "File") is items


@pytest.mark.parametrize(("make", "given", "total"), [(list, None, 2), (iter, None, None), (iter, 2, 2)])
def test_counts_the_present_item(make, given, total):
    with listening() as steps, step("Reading"):
        assert [(item, seen(steps)) for item in counted(make("ab"), "File", given)] == [
            ("a", [("Reading", None, None), ("File", 1, total)]),
            ("b", [("Reading", None, None), ("File", 2, total)]),
        ]


def test_a_step_ends_with_a_break_or_an_error():
    with listening() as steps:
        for _ in counted("ab", "File"):
            break
        with pytest.raises(KeyError), step("Reading"):
            for item in counted("ab", "File"):
                raise KeyError(item)
        assert seen(steps) == []


def test_threads_open_and_end_their_own_steps():
    barrier = Barrier(4, timeout=60)

    def work(_):
        with step("Reading"):
            barrier.wait()
            count = len(seen(steps))
            barrier.wait()
        return count

    with listening() as steps, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [4] * 4
        assert seen(steps) == []
