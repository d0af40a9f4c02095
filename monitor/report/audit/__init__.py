"""The audit: one HTML report, every window's metrics as CSV, and the findings as JSON."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pydantic_core

from monitor.config import Config
from monitor.errors import InputError, hiding
from monitor.refresh.snapshot import Snapshot
from monitor.report.audit.chapter import Chapter, chapter_of
from monitor.report.audit.curves import plot_of
from monitor.report.audit.data import AuditPeriod, gather
from monitor.report.audit.provenance import provenance_of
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
    is_as_of: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Chapter]:
    """Audit one model or all, over the windows that start from `start` on and before `end`. Changes no state."""
    names = list(config.models) if model is None else [model]
    return write_audit_of(config, out, dict.fromkeys(names, AuditPeriod(start, end, now, is_as_of)), warn)


def write_audit_of(
    config: Config, out: Path, periods: dict[str, AuditPeriod], warn: Callable[[str], None]
) -> list[Chapter]:
    """With a period for each model, since a date begins at another instant in each time zone."""
    stored = read_state(config, periods)
    with hiding({secret for name in periods for secret in config.written.secrets(name)}):
        chapters = [
            chapter_of(gather(config.models[name], stored.get(name), period, warn), config.written.path)
            for name, period in periods.items()
        ]
    results = tuple(chapter.evidence.result for chapter in chapters)
    with _drafts(Path(out)) as write:
        csv_digest = write("windows.csv", to_csv(Snapshot(results[0].as_of, results)))
        provenance = provenance_of(config, [chapter.evidence for chapter in chapters], csv_digest)
        findings = provenance.added_to([chapter.as_json() for chapter in chapters])
        write("findings.json", [pydantic_core.to_json(findings, indent=2, inf_nan_mode="null"), b"\n"])
        page = render_template("audit.html", chapters=chapters, provenance=provenance, plot_of=plot_of)
        write("report.html", [page.encode()])
    return chapters


@contextmanager
def _drafts(folder: Path) -> Iterator[Callable[[str, Iterable[bytes]], str]]:
    """No file takes its name until all are written, so a failure leaves an earlier audit as it was."""
    drafts: dict[str, Path] = {}

    def write(name: str, blocks: Iterable[bytes]) -> str:
        """Returns the file's SHA-256."""
        drafts[name], digest = folder / f".{name}.{os.getpid()}", hashlib.sha256()
        with drafts[name].open("wb") as file:
            for block in blocks:
                file.write(block)
                digest.update(block)
            file.flush()
            os.fsync(file.fileno())
        return digest.hexdigest()

    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield write
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write the audit there: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
