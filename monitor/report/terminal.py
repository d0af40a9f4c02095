"""The table for people. Plain text in 80 columns: laying it out with Rich would take longer than a small evaluation."""

import os
import sys
import textwrap
from collections.abc import Container, Iterator, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from monitor.checks.sentences import DATED_BY_EVIDENCE
from monitor.errors import printable
from monitor.refresh import verdicts
from monitor.refresh.snapshot import ModelResult, Snapshot
from monitor.refresh.verdicts import Level
from monitor.report import status
from monitor.report.measured import Measured
from monitor.results import VersionResult
from monitor.wording import number, plural, wall_clock

_WIDTH = 80
_NAME_WIDTH = 14
_NAMES = (0, 1)  # the columns of text
_MOST_LISTED = 12  # classes or checks; the JSON has the rest
_MOST_INPUTS = 6
_COLOURS: dict[Level, int] = {"breach": 31, "suspect": 33, "unknown": 35, "drift": 33, "below": 33, "ok": 32}


def print_table(snapshot: Snapshot) -> None:
    results = sorted(snapshot.models, key=lambda result: verdicts.LEVELS.index(verdicts.verdict(result).level))
    lines = [line for result in results for line in _verdict(result)] if len(results) > 1 else []
    for model in snapshot.unloaded:
        verdict = status.verdict_without_results(model)
        lines += wrapped(f"{model.name}: {verdict.text}", verdict.level, indent=0)
    for result in results:
        lines += ["", *_model(result)]
    text = "\n".join(lines).lstrip("\n")
    print(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace").decode(sys.stdout.encoding or "utf-8"))


def wrapped(text: str, level: Level | None = None, indent: int = 2) -> Iterator[str]:
    """A paragraph, hanging beside its level if it has one."""
    tag = f"{level.upper():<8} " if level else ""
    margin = indent + len(tag)
    if level and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        tag = f"\x1b[1;{_COLOURS.get(level, 39)}m{tag}\x1b[0m"
    lines = textwrap.wrap(printable(text), _WIDTH - margin, break_on_hyphens=False)
    for index, line in enumerate(part for long in lines for part in chop_cells(long, _WIDTH - margin)):
        yield (" " * margin if index else " " * indent + tag) + line


def _verdict(result: ModelResult) -> Iterator[str]:
    verdict = verdicts.verdict(result)
    return wrapped(f"{result.name}: {verdict.text}", verdict.level, indent=0)


def _model(result: ModelResult) -> Iterator[str]:
    model, whole, checks = result.config, result.versions[0], verdicts.notable_checks(result)
    yield from _verdict(result)
    for version, check in checks[:_MOST_LISTED]:
        yield from wrapped(f"{verdicts.describe(check, version)}: {check.message}", verdicts.level_of(check, result))
    if checks[_MOST_LISTED:]:
        yield f"  ... and {plural(len(checks) - _MOST_LISTED, 'more check')}, in --format json"
    if {"floor", "drift"} <= {check.kind for _, check in checks if check.state == "breach"}:
        yield from wrapped("A class's page covers its drift, which then opens no ticket of its own.")
    for notice in status.notices(result):
        yield from wrapped(f"! {notice}")
    yield ""
    yield from wrapped(
        f"{plural(int(whole.windows.rows.sum()), 'row')} in {plural(len(whole.windows), 'window')} of {model.window}, "
        f"as of {wall_clock(result.as_of, model.timezone)} {model.timezone}"
    )
    has_several = sum(not version.shadow for version in result.versions) > 2
    for shown in (whole, *(one for one in result.current_versions[1:] if one.shadow or has_several)):
        if shown.version is not None:
            yield ""
            yield from wrapped(f"Version {shown.version}{' (shadow)' * shown.shadow}")
            yield from _shadow_checks(result, shown) if shown.shadow else ()
        yield from _values(result, shown)
    yield from _inputs(result)
    if floors := [incident for incident in whole.incidents if incident.kind == "floor"]:
        last, label = max(floors, key=lambda incident: incident.raised), model.calendar.label
        end = "is still open" if last.cleared is None else f"cleared by those before {label(last.cleared)}"
        yield ""
        yield from wrapped(
            f"{plural(len(floors), 'floor incident')}. The last was decided by the rows before {label(last.raised)} "
            f"and {end}. {DATED_BY_EVIDENCE}"
        )


def _shadow_checks(result: ModelResult, shadow: VersionResult) -> Iterator[str]:
    for check in verdicts.notable_of(result, shadow)[:_MOST_LISTED]:
        yield from wrapped(f"{check.state}: {verdicts.describe(check)}: {check.message}", indent=4)


def _inputs(result: ModelResult) -> Iterator[str]:
    if not (rows := status.input_rows(result)):
        return
    table = [[_shortened(row.column, 2 * _NAME_WIDTH), row.level, row.empty, row.drift] for row in rows[:_MOST_INPUTS]]
    yield ""
    yield from aligned([["input", "state", "empty", "drift"], *table], _NAMES)
    if rows[_MOST_INPUTS:]:
        yield f"  ... and {plural(len(rows) - _MOST_INPUTS, 'more input')}, in --format json"


def _shortened(name: str, width: int) -> str:
    name = printable(name)
    return set_cell_size(name, width - 3) + "..." if cell_len(name) > width else name


def _values(result: ModelResult, version: VersionResult) -> Iterator[str]:
    model = result.config
    names, summaries = status.headline_summaries(version, result.as_of)
    measured = Measured.of(model, summaries, None)
    overall = [["window", "", "labelled", "accuracy", "majority"]]
    for row, name in enumerate(names):
        when = (
            status.baseline_range(model, version) if name == "baseline" else model.calendar.label(summaries.start[row])
        )
        values = (number(measured.overall[metric][row]) for metric in ("accuracy", "majority_accuracy"))
        coverage = status.coverage(summaries, row)
        overall.append([name, when + " (provisional)" * (name == "latest"), coverage, *values])
    if not names:
        return
    yield from aligned([row[:-2] if model.multi_label else row for row in overall], _NAMES)
    if version.baseline is None:
        yield "  There is no baseline yet."

    def with_interval(metric: str, at: tuple[int, int]) -> str:
        value, (low, high) = number(measured.classes[metric][at]), measured.intervals[metric]
        return value if value == "-" else f"{value} {low[at]:.2f}-{high[at]:.2f}"

    rows = [["class", "window", "cases", "recall (95%)", "prec.", "PR-AUC (95%)"]]
    for index in list(status.class_levels(result, version))[:_MOST_LISTED]:
        name = _shortened(model.classes[index], _NAME_WIDTH)
        for row, window in enumerate(names):
            at = row, index
            cases, precision = f"{summaries.support[at]:,}", number(measured.classes["precision"][at])
            rows.append(
                [
                    "" if row else name,
                    window,
                    cases,
                    with_interval("recall", at),
                    precision,
                    with_interval("pr_auc", at),
                ]
            )
    yield ""
    yield from aligned([row if model.supports("pr_auc") else row[:-1] for row in rows], _NAMES)
    if model.classes[_MOST_LISTED:]:
        yield f"  ... and {plural(len(model.classes) - _MOST_LISTED, 'more class')}, in --format json or csv"


def aligned(rows: Sequence[Sequence[str]], left: Container[int]) -> Iterator[str]:
    """Columns flush right, but for those whose indexes are in `left`."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            set_cell_size(cell, width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield f"  {'  '.join(cells)}".rstrip()
