"""A glob that is matched a name at a time, so that one walk serves disks, buckets and the files of a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from monitor.sources.files.names import is_hidden

Steps = tuple[str, ...]

_ANY_PART = re.compile(r"(part-?)?\*+\.?(parquet)?\*?|data")  # the last is where Iceberg keeps them all


@dataclass(frozen=True)
class Pattern:
    """What is left to match. After `**` there are several ways to go on."""

    ways: frozenset[Steps]
    is_met: bool = False  # by a folder, so all that it holds is wanted

    @classmethod
    def of(cls, glob: str) -> "Pattern":
        steps = tuple(step for step in glob.split("/") if step)
        return cls(frozenset({steps})) if steps else EVERYTHING

    def __bool__(self) -> bool:
        return self.is_met or bool(self.ways)

    @property
    def reaches_down(self) -> bool:
        return self.is_met or any(len(steps) > 1 or steps == ("**",) for steps in self.ways)

    @property
    def takes_all(self) -> bool:
        return self.is_met or not self.ways.isdisjoint({("*",), ("**",), ("**", "*")})

    @property
    def picks_files(self) -> bool:
        """Whether it tells the Parquet files of one folder apart by their names."""
        return not all("=" in steps[-1] or _ANY_PART.fullmatch(steps[-1]) for steps in self.ways)

    def inside(self, folder: str) -> "Pattern":
        """A hidden folder is entered only where the glob spells its name."""
        ways, is_met = self.ways, self.is_met
        if is_hidden(folder):
            ways, is_met = frozenset(steps for steps in ways if folder in steps), False
        rests = frozenset(rest for steps in ways for rest in _after(steps, folder))
        return Pattern(rests - {()}, is_met or () in rests)

    def matches(self, file: str) -> bool:
        """Whether the glob names this very file, and not just a folder around it."""
        return any(() in _after(steps, file) for steps in self.ways)

    def takes(self, path: str) -> bool:
        folder, slash, rest = path.partition("/")
        return self.inside(folder).takes(rest) if slash else self.is_met or self.matches(path)


EVERYTHING = Pattern(frozenset(), is_met=True)


def _after(steps: Steps, name: str) -> Iterator[Steps]:
    first, rest = steps[0], steps[1:]
    if first == "**":
        yield steps
        yield from _after(rest, name) if rest else [()]
    elif name == first or fnmatchcase(name, first):
        yield rest
