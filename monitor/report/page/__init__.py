"""The status page: an overview of all models, and the detail of one."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np

from monitor.analysis.finding import ReportTable
from monitor.config import Floor
from monitor.errors import StateError
from monitor.refresh import verdicts
from monitor.refresh.snapshot import ModelResult, Snapshot
from monitor.report import status, tables
from monitor.report.html import render_template
from monitor.report.measured import Measured
from monitor.report.plots import SHARES, Axis, Line, Plot
from monitor.report.timeline import Timeline
from monitor.results import VersionResult
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import Runs, ratio
from monitor.windows import EARLIEST, LATEST, SECOND, format_duration
from monitor.wording import plural, wall_clock

_RANGES = ("30", "100", "1000", "10000", "all")  # of the newest windows
_DEFAULT_RANGE = "1000"
_MOST_CHARTED_CLASSES = 3
_SPARK_POINTS = 30
_SPARK_WINDOWS = 120
_SEGMENT_WINDOWS = 28


@dataclass(frozen=True, eq=False)
class _Card:
    """A model in the overview, with the recall of its class of most concern."""

    result: ModelResult
    verdict: verdicts.Verdict
    levels: dict[int, verdicts.Level]
    class_name: str
    recall: float  # over the last point of `spark`
    floor: Floor | None
    spark: Plot


def render_page(snapshot: Snapshot, query: Mapping[str, str] = {}) -> str:
    """`query` may hold `model`, `version`, `class` and `windows`. A value that names nothing is ignored."""
    named = [result for result in snapshot.models if result.name == query.get("model")]
    shown = named or list(snapshot.models)
    seconds = min((result.config.refresh // SECOND for result in shown), default=60)
    common = {
        "snapshot": snapshot,
        "reload_seconds": min(max(seconds, 5), 60),
        "unknown_model": None if named else query.get("model"),
    }
    if len(shown) == 1:
        return render_template("page/model.html", **common, **_detail(shown[0], query))
    cards = sorted(map(_card, shown), key=lambda card: verdicts.LEVELS.index(card.verdict.level))
    return render_template("page/overview.html", **common, cards=cards, now=f"{wall_clock(snapshot.as_of)} UTC")


def _card(result: ModelResult) -> _Card:
    model, version = result.config, result.versions[0]
    levels = status.class_levels(result, version)
    index = next(iter(levels))
    outcomes = ClassCounts.of(version.windows.confusion[np.flatnonzero(version.windows.final)[-_SPARK_WINDOWS:]])
    count = len(outcomes.positives)
    runs = Runs(np.unique(np.linspace(0, count, _SPARK_POINTS + 1).astype(int)))
    recall = ratio(runs.sum(outcomes.true_positive[:, index]), runs.sum(outcomes.positives[:, index]))
    floor = model.floors.get(model.classes[index], {}).get("recall")
    lines = [Line("", "floor", (0, 1), [floor.limit] * 2)] if floor else []
    lines.append(Line("", "series-0", np.linspace(0, 1, len(recall)), recall))
    spark = Plot("Recall in the newest final windows", Axis(0, 1, ()), SHARES, lines)
    newest = float(recall[-1]) if count else np.nan
    return _Card(result, verdicts.verdict(result), levels, model.classes[index], newest, floor, spark)


def _detail(result: ModelResult, query: Mapping[str, str]) -> dict[str, object]:
    model = result.config
    version = next((one for one in result.versions if one.version == query.get("version")), result.versions[0])
    levels = status.class_levels(result, version)
    chosen_range = query["windows"] if query.get("windows") in _RANGES else _DEFAULT_RANGE
    windows = version.windows if chosen_range == "all" else version.windows.take(slice(-int(chosen_range), None))
    charted = _charted_classes(result, levels, query.get("class"))
    names, summaries = status.headline_summaries(version, result.as_of)

    def link(**changes: str | None) -> str:
        kept = {key: query.get(key) for key in ("version", "class", "windows")} | {"model": result.name} | changes
        return "?" + urlencode({key: value for key, value in kept.items() if value is not None})

    def age(instant: int | None) -> str:
        return "none yet" if instant is None else f"{format_duration(max(result.as_of - instant, 0))} ago"

    try:
        segments, segments_failed = _segments(result, version, charted[0]), False
    except StateError:  # its words may name the state's server, so they stay off the page
        segments, segments_failed = None, True
    shorter = [size for size in _RANGES[:-1] if int(size) < len(version.windows)]
    return {
        "result": result,
        "model": model,
        "version": version,
        "now": f"{wall_clock(result.as_of, model.timezone)} {model.timezone}",
        "levels": levels,
        "names": names,
        "summaries": summaries,
        "measured": Measured.of(model, summaries, version.baseline),
        "timelines": {index: Timeline(model, version, windows, index) for index in charted if len(windows)},
        "ranges": [*shorter, "all"] if shorter else [],
        "chosen_range": chosen_range if chosen_range in shorter else "all",
        "incidents": tables.incidents_of(result.versions if version.version is None else [version]),
        "segments": segments,
        "segments_failed": segments_failed,
        "link": link,
        "age": age,
    }


def _charted_classes(result: ModelResult, levels: dict[int, verdicts.Level], asked: str | None) -> list[int]:
    model = result.config
    if asked is not None and asked in model.classes:
        return [model.classes.index(asked)]
    return status.leading_classes(model, levels)[:_MOST_CHARTED_CLASSES]


def _segments(result: ModelResult, version: VersionResult, class_index: int) -> ReportTable | None:
    starts = version.windows.start[version.windows.final][-_SEGMENT_WINDOWS:]
    recent = version.segments.between(starts.min(initial=LATEST), starts.max(initial=EARLIEST) + 1)
    return tables.weakest_segments(
        result.config, recent, class_index, f"the newest {plural(len(starts), 'final window')}"
    )
