"""The audit: one HTML report, every window's metrics as CSV, and the findings as JSON."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pydantic_core

from monitor.config import Config, Model
from monitor.errors import InputError, hiding
from monitor.refresh.snapshot import Snapshot, UnloadedModel
from monitor.report.audit.chapter import Chapter, chapter_of
from monitor.report.audit.curves import plot_of
from monitor.report.audit.data import AuditPeriod, gather
from monitor.report.audit.provenance import provenance_of
from monitor.report.html import render_template
from monitor.report.window_table import to_csv
from monitor.store.reader import ModelState, read_state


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
    stored, period = read_state(config, names), AuditPeriod(start, end, now, is_as_of)
    chapters = [audit_model(config, config.models[name], stored.get(name), period, warn) for name in names]
    write_report(config, out, chapters)
    return chapters


def audit_model(
    config: Config, model: Model, stored: ModelState | None, period: AuditPeriod, warn: Callable[[str], None]
) -> Chapter:
    with hiding(config.written.secrets(model.name)):
        return chapter_of(gather(model, stored, period, warn), config.written.path)


def write_report(config: Config, out: Path, chapters: list[Chapter], down: Sequence[UnloadedModel] = ()) -> None:
    """`down` are the models that were asked for, and could not be audited."""
    results = tuple(chapter.evidence.result for chapter in chapters)
    with _drafts(Path(out)) as write:
        csv_digest = write("windows.csv", to_csv(Snapshot(results[0].as_of, results)))
        provenance = provenance_of(config, [chapter.evidence for chapter in chapters], csv_digest)
        findings = provenance.added_to([chapter.as_json() for chapter in chapters])
        findings |= {"down": {model.name: model.error for model in down}} if down else {}
        write("findings.json", [pydantic_core.to_json(findings, indent=2, inf_nan_mode="null"), b"\n"])
        page = render_template("audit.html", chapters=chapters, down=down, provenance=provenance, plot_of=plot_of)
        write("report.html", [page.encode()])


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
