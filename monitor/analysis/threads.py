"""Work on many rows, shared among the cores."""

from collections.abc import Callable
from typing import TypeVar

from monitor.engine.runner import in_threads
from monitor.stats.ragged import Runs

Result = TypeVar("Result")

_ROWS_IN_A_BLOCK = 100_000  # they fit in a core's cache, and need no fresh memory from the system


def in_blocks(work: Callable[[slice], Result], runs: Runs) -> list[Result]:
    """`work` is given a few whole runs at a time."""
    return list(in_threads(work, runs.blocks(_ROWS_IN_A_BLOCK, max(len(runs), 1))))


def in_pieces(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """`work` is given a stretch of the rows at a time, and at least one."""
    firsts = range(0, max(rows, 1), _ROWS_IN_A_BLOCK)
    return list(in_threads(work, [slice(first, first + _ROWS_IN_A_BLOCK) for first in firsts]))
