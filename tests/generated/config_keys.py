"""The generated part of docs/config.md, from the fields of the schema and the stated limits."""

import re
from types import UnionType
from typing import Annotated, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from monitor import limits
from monitor.config import model, policy, root, shadows, tables, thresholds, values
from monitor.config.catalogs import Catalog
from monitor.config.sources import SourceConfig
from monitor.sources.files import sheets
from monitor.stats.registry import CLASS_METRICS
from monitor.windows import format_duration
from tests.generated.markdown import code, one_of, table


class Part(NamedTuple):
    """A heading of the page, and the section of the schema whose keys it lists."""

    title: str
    section: type[values.Section]
    introduction: str = ""

    @property
    def fields(self):
        """Without those that a source has, which are listed once, and the one that YAML cannot give."""
        left_out = {"frame"} if self.section is SourceConfig else SourceConfig.model_fields
        return {name: field for name, field in self.section.model_fields.items() if name not in left_out}

    @property
    def link(self):
        return f"[{self.title.lower()}](#{self.title.lower().replace(' ', '-')})"


_FLOOR_METRICS = one_of(metric.name for metric in CLASS_METRICS if metric.can_have_floor)
_A_SOURCE = "the keys of [a source](#a-source)"

PARTS = [
    Part(
        "Top level",
        root.Config,
        "There is also `defaults`. It takes any key of a model, and applies to the models that do not set that key. "
        "See [many teams](deployment.md#many-teams).",
    ),
    Part("A model", model.Model),
    Part("A source", SourceConfig, "A source has one of `path`, `url` and `catalog`. See [sources](sources.md)."),
    Part(
        "Predictions",
        tables.Predictions,
        f"This section takes {_A_SOURCE}, and these columns. It needs `score`, `scores` or `predicted`.\n\n"
        "A test, training or validation set takes the same keys, and needs no `time`. A column that it does not name "
        "has the same name as in `predictions` or `outcomes`. Its repeated rows count once only if it names its `id`.",
    ),
    Part("Outcomes", tables.Outcomes, f"This section takes {_A_SOURCE}, and these columns."),
    Part(
        "Thresholds",
        thresholds.Threshold,
        "`threshold` is one number, a number for each class, or a list of entries with these keys. If several entries "
        "apply to a row, the last one wins. See [kinds of model](models.md).",
    ),
    Part(
        "Floors",
        policy.Floor,
        f"A class can have a floor on {_FLOOR_METRICS}. A floor is a share, or a mapping with these keys. "
        "See [choosing floors](floors.md).",
    ),
    Part("Segment floors", policy.SegmentFloors, "`segment_floors` is a list of entries with these keys."),
    Part("Baseline period", policy.TimeRange),
    Part("Shadows", shadows.Shadow, "`shadow` is a version, a mapping with these keys, or a list of either."),
    Part("Costs", policy.Costs, "With more than two classes that exclude each other, an error costs the sum of both."),
    Part("Audit", policy.Audit),
    Part("Leakage", policy.Leakage),
    Part("TLS", root.Tls),
    Part("Auth", root.Auth),
]
_LINKS = {part.section: part.link for part in PARTS}

_TYPE_NAMES = _LINKS | {
    str: "text",
    float: "number",
    bool: "`true` or `false`",
    Catalog: "text or mapping",
    tables.ColumnName: "column",
    values.Names: "one name or a list",
    values.SegmentValues: "one value or a list",
    values.Share: "share",
    values.Count: "whole number",
    values.Duration: "duration",
    values.Period: "period",
    values.Instant: "time",
    values.Zone: "time zone",
    values.Location: "path",
    values.Listen: "host and port",
    values.WebAddress: "URL",
    tables.ByClass: "one column, or one for each class",
    tables.Table: "[data set](#predictions)",
    tuple[values.Instant, ...]: "one time or a list",
    model.Inputs: "`auto` or columns",
    policy.Floors: _LINKS[policy.Floor],
    policy.OverallFloors: _LINKS[policy.Floor],
    dict[str, model.Model]: f"mapping of names, each to {_LINKS[model.Model]}",
}

_LIMITS = {
    "Models": f"{limits.MODELS:,}",
    "Files in a folder of configs": f"{limits.CONFIG_FILES:,}",
    "Size of a config file": f"{limits.CONFIG_BYTES:,} bytes",
    "Levels of nesting in a config file": f"{limits.CONFIG_DEPTH:,}",
    "Values in a config file, with aliases expanded": f"{limits.CONFIG_VALUES:,}",
    "Size of the file in a `${file:PATH}`": f"{limits.SECRET_BYTES:,} bytes",
    "Classes of a model": f"{limits.CLASSES:,}",
    "Classes of a multi-label model": f"{limits.LABELS:,}",
    "Inputs that a model lists": f"{limits.INPUTS:,}",
    "Segment columns of a model": f"{limits.SEGMENT_COLUMNS:,}",
    "Values of a segment column in one day": f"{limits.SEGMENT_VALUES:,}",
    "Versions in one day": f"{limits.VERSIONS:,}",
    "Windows in one read": f"{limits.WINDOWS:,}",
    "Length of a line in a text file": f"{limits.LINE_BYTES:,} bytes",
    "Columns of a delimited file": f"{limits.CSV_COLUMNS:,}",
    "Memory to open a workbook": f"{sheets.MEMORY_BYTES >> 30} GB",
}


def blocks():
    for part in PARTS:
        annotations = get_type_hints(part.section, include_extras=True, localns={"Question": model.Question})
        rows = [_row(name, field, annotations[name]) for name, field in part.fields.items()]
        yield f"## {part.title}"
        yield from filter(None, [part.introduction])
        yield table(["Key", "Type", "Default", "Meaning"], rows)
    yield "## Limits"
    yield "Past one of these limits, recallwatch stops with a message that names it."
    yield table(["What", "Limit"], _LIMITS.items())
    yield (
        f"A scrape holds at most {limits.SERIES:,} series, and [leaves out the rest](gauges.md#number-of-series). "
        "A row is rejected if its time is outside the years 1900 to 2199."
    )


def _row(name, field, annotation):
    meaning = re.sub(r"docs/([\w-]+)\.md", r"[\1](\1.md)", field.description)
    example = f" Example: {code(*field.examples)}" if field.examples else ""
    kind = _type_name(annotation)
    return code(field.alias or name), kind, _default(field, kind), meaning + example


def _type_name(annotation):
    if annotation in _TYPE_NAMES:
        return _TYPE_NAMES[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return one_of(arguments)
    if origin is dict:
        return "mapping"
    if origin is Annotated:
        # Python flattens an alias within an alias, so take off one validator at a time.
        return _type_name(Annotated[arguments[:-1]] if len(arguments) > 2 else arguments[0])
    if origin is tuple:
        return _type_name(arguments[0])
    assert origin in (Union, UnionType), f"Give {annotation} a name in _TYPE_NAMES."
    return " or ".join(_type_name(one) for one in arguments if one is not type(None))


def _default(field, kind):
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, ()):
        return ""
    if isinstance(field.default, bool):
        return code(str(field.default).lower())
    return code(format_duration(field.default) if kind == "duration" else field.default)
