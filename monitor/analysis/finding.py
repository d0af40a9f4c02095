"""The one shape of every analysis's result, so that the terminal, the Python API and the audit each render it once."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from monitor.errors import InputError
from monitor.refresh.verdicts import Verdict
from monitor.tables import Floats

Cell = str | int | float | bool | None
Status = Literal["act", "fine", "unknown"]


class CannotAnalyse(InputError):
    """The model or its rows lack what an analysis needs, such as scores or enough cases of the class."""


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What an analysis is asked about. None leaves the choice to it."""

    class_name: str | None = None
    start: int | None = None
    end: int | None = None  # exclusive
    version: str | None = None


@dataclass(frozen=True)
class ReportTable:
    """Plain values; None is undefined. Any text may be a user's."""

    name: str  # a fixed key, such as "segments"
    title: str
    columns: tuple[str, ...]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    x: Floats
    y: Floats  # a few hundred points at most; NaN is a gap


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]
    marks: Mapping[str, float] = field(default_factory=dict)  # labelled vertical lines
    log_x: bool = False  # then every x is above 0
    log_y: bool = False
    diagonal: bool = False  # draw y = x


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    kind: str  # the command's name
    model: str
    class_name: str | None = None
    title: str
    status: Status
    verdict: str  # what was found, in a sentence or two
    advice: tuple[str, ...] = ()  # what to do, most important first
    config: str = ""  # YAML for the model's config, to paste as it is
    notes: tuple[str, ...] = ()  # which rows were used, and the limits of the method
    tables: tuple[ReportTable, ...] = ()
    main_table: str | None = None  # the name of the one that CSV holds; by default the first
    charts: tuple[Chart, ...] = ()
    data: Mapping[str, Any] = field(default_factory=dict)  # plain JSON values, never NaN
    model_verdict: Verdict | None = None
    explains_unscored_rows: bool = False  # so it knows better than the verdict what to do about them

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "model": self.model,
            "class": self.class_name,
            "status": self.status,
            "verdict": self.verdict,
            **({"model_verdict": asdict(self.model_verdict)} if self.model_verdict else {}),
            "advice": list(self.advice),
            **self.data,
            "notes": list(self.notes),
        }
