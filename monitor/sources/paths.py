"""Paths into nested values, such as `meta.scored_at`, `output.proba[1]` and `a["b.c"]`."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

Steps = tuple[str, ...]  # keys, of which one in digits is also an index

_STEP = re.compile(
    r"""\.(?P<plain>[^.\[\]]+)|\[\ *(?:(?P<index>[0-9]{1,9})|(?P<json>"(?:[^"\\]|\\.)*")|'(?P<single>[^']*)')\ *\]"""
)


class Path(NamedTuple):
    column: str
    steps: Steps


@lru_cache(maxsize=4096)
def readings(text: str) -> tuple[Path, ...]:
    """Each way to split the text into a column and steps. The longest column, which is all of it, comes first."""
    paths = [Path(text, ())]
    for start in reversed([mark.start() for mark in re.finditer(r"[.\[]", text)]):
        if steps := _steps(text[start:]):
            if start:
                paths.append(Path(text[:start], steps))
            elif text.startswith("["):
                paths.append(Path(steps[0], steps[1:]))
    return tuple(paths)


def as_index(step: str) -> int | None:
    return int(step) if re.fullmatch("0|[1-9][0-9]{0,8}", step) else None


def spelled(column: str, steps: Iterable[str]) -> str:
    return column + "".join(map(_spelled_step, steps))


def _spelled_step(step: str) -> str:
    if as_index(step) is not None:
        return f"[{step}]"
    return f".{step}" if re.fullmatch(r"[\w-]+", step) else f"[{json.dumps(step, ensure_ascii=False)}]"


def _steps(text: str) -> Steps | None:
    steps, position = [], 0
    while position < len(text):
        if not (found := _STEP.match(text, position)):
            return None
        try:
            steps.append(json.loads(found["json"]) if found["json"] else found[str(found.lastgroup)])
        except ValueError:
            return None
        position = found.end()
    return tuple(steps)
