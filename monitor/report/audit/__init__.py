"""The audit: one HTML report, every window's metrics as CSV, and the findings as JSON."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import pydantic_core

from monitor.config import Config
from monitor.errors import InputError
from monitor.refresh.snapshot import Snapshot
from monitor.report.audit.chapter import Chapter, chapter_of
from monitor.report.audit.curves import plot_of
from monitor.report.audit.data import AuditPeriod, gather
from monitor.report.html import render_template
from monitor.report.window_table import to_csv
from monitor.store import read_state


def write_audit(
    config: Config,
    out: Path,
    now: int,
    *,
    model: str | None = None,
    start: int | None = None,
    end: int | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Chapter]:
    """Audit one model or all, over the windows that start from `start` on and before `end`. Changes no state."""
    names = list(config.models) if model is None else [model]
    return write_audit_of(config, out, dict.fromkeys(names, AuditPeriod(start, end, now)), warn)


def write_audit_of(
    config: Config, out: Path, periods: dict[str, AuditPeriod], warn: Callable[[str], None]
) -> list[Chapter]:
    """With a period for each model, since a date begins at another instant in each time zone."""
    stored = read_state(config, periods)
    chapters = [
        chapter_of(gather(config.models[name], stored.get(name), period, warn)) for name, period in periods.items()
    ]
    results = tuple(chapter.evidence.result for chapter in chapters)
    findings = {"models": [chapter.as_json() for chapter in chapters]}
    files = {
        "windows.csv": to_csv(Snapshot(results[0].as_of, results)),
        "findings.json": [pydantic_core.to_json(findings, indent=2, inf_nan_mode="null"), b"\n"],
        "report.html": [render_template("audit.html", chapters=chapters, plot_of=plot_of).encode()],
    }
    try:
        _replace(Path(out), files)
    except OSError as error:
        raise InputError(f"{out}: cannot write the audit there: {error.strerror}.") from None
    return chapters


def _replace(folder: Path, files: dict[str, Iterable[bytes]]) -> None:
    """No file takes its name until all are written, so a failure leaves an earlier audit as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: folder / f".{name}.{os.getpid()}" for name in files}
    try:
        for name, blocks in files.items():
            with drafts[name].open("wb") as file:
                file.writelines(blocks)
                file.flush()
                os.fsync(file.fileno())
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
