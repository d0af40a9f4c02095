"""One model's part of the audit."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from monitor.analysis.finding import Finding, ReportTable
from monitor.analysis.sampling import sampling_note
from monitor.analysis.stability import Stability, never_caught, stability
from monitor.refresh.period import at_the_end_of, with_rejections_of
from monitor.refresh.quality import RECENT
from monitor.refresh.snapshot import ModelResult
from monitor.report import status, tables
from monitor.report.audit.commands import Commands
from monitor.report.audit.conclusion import Conclusion, conclude, terms_in
from monitor.report.audit.coverage import Coverage, coverage_of
from monitor.report.audit.curves import curves
from monitor.report.audit.data import AuditData
from monitor.report.audit.declines import declines_of, fallen_segments, possible_declines
from monitor.report.audit.doubts import doubts_of
from monitor.report.audit.failures import failures_of
from monitor.report.audit.headline import Headline, headlines
from monitor.report.audit.incidents import PlacedIncident, placed_incidents
from monitor.report.audit.previous import PreviousPeriod, previous_period
from monitor.report.audit.provisional import provisional_declines, provisional_doubts
from monitor.report.audit.records import log_tables, quality_table, versions_table
from monitor.report.audit.sections import TUNING, after_an_event, class_section, row_section
from monitor.report.confusion import Matrix, matrices
from monitor.report.json_results import subject_fields
from monitor.report.one_class import one_against_rest
from monitor.report.plots import Plot
from monitor.report.timeline import Timeline
from monitor.results import Health
from monitor.stats.pooling import pool
from monitor.tables import Windows
from monitor.windows import LATEST, Span, rfc3339
from monitor.wording import counts_by_name, date_range, listing, percent, plural, stretch_of_time

ROW_SECTIONS = ("explain", "threshold", "calibrate", "compare", "leakage")
_MOST_CHARTED_CLASSES = 5


@dataclass(frozen=True, eq=False)
class ClassSection:
    finding: Finding
    timeline: Timeline
    curves: list[Plot]


@dataclass(frozen=True, eq=False, kw_only=True)
class Chapter:
    evidence: AuditData
    conclusion: Conclusion
    terms: dict[str, str]
    coverage: Coverage
    caveats: list[str]
    previous: PreviousPeriod | None
    case: str | None  # the kind of problem, which chose the headlines
    headlines: list[Headline]
    stabilities: list[Finding]  # of every class, worst first
    sections: list[ClassSection]  # of the first few
    analyses: list[Finding]
    matrices: list[Matrix]
    incidents: list[PlacedIncident]
    log: list[ReportTable]
    tables: list[ReportTable]

    @property
    def tuning(self) -> list[Finding]:
        return [finding for finding in self.analyses if finding.kind in TUNING]

    def as_json(self) -> dict[str, Any]:
        result = self.evidence.result
        windows = result.versions[0].windows
        return {
            "model": result.name,
            "from": rfc3339(windows.start[0]) if len(windows) else None,
            "to": rfc3339(windows.end[-1]) if len(windows) else None,
            **asdict(self.conclusion),
            "coverage": self.coverage.as_json(),
            "caveats": self.caveats,
            "previous_period": self.previous and self.previous.as_json(),
            "case": self.case,
            "headlines": [asdict(headline) for headline in self.headlines],
            "findings": [finding.as_json() for finding in (*self.stabilities, *self.analyses)],
            "checks": [
                {"version": version.version} | subject_fields(check)
                for version in result.versions
                for check in version.checks
            ],
            "incidents": [incident.as_json() for incident in self.incidents],
            "windows_from_state": int(windows.kept.sum() if result.health.source_up else len(windows)),
            "needs_rows": ROW_SECTIONS,
            **{
                table.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows]
                for table in (*self.log, *self.tables)
            },
        }


def chapter_of(evidence: AuditData, config_path: Path | None = None) -> Chapter:
    model, whole = evidence.result.config, evidence.result.versions[0]
    pooled = {"this period": pool(evidence.final)} if len(evidence.final) else {}
    if pooled and whole.baseline:
        pooled["baseline"] = whole.baseline.total
    coverage = coverage_of(evidence.history, evidence.span, is_open_ended=evidence.period.end is None)
    at_end, found = _at_its_end(evidence, coverage), _stabilities(evidence)
    failures, doubts = failures_of(evidence, found), doubts_of(evidence, at_end, coverage, found)
    fallen = fallen_segments(evidence, found)
    if all(doubt.is_about_later for doubt in doubts):  # missing labels can pass for a decline
        failures += declines_of(evidence, fallen, failures)
        failures += provisional_declines(evidence, found.keys() - {one.subject.class_name for one in failures})
        doubts += [] if failures else [*possible_declines(evidence, found), *provisional_doubts(evidence, found)]
    leading = next((name for name in found if name in {one.subject.class_name for one in failures}), next(iter(found)))
    stabilities = [class_section(one.finding, failures, doubts) for one in found.values()]
    stabilities.sort(key=lambda finding: finding.status != "act")
    order = [model.classes.index(str(finding.class_name)) for finding in stabilities]
    conclusion = conclude(evidence, failures, doubts, model.classes[order[0]])

    commands = Commands(evidence, config_path)
    analyses = [row_section(finding, evidence, at_end, conclusion.status) for finding in evidence.analyses]
    stabilities, analyses = (
        [commands.in_finding(after_an_event(finding, analyses)) for finding in findings]
        for findings in (stabilities, analyses)
    )
    incidents = placed_incidents(evidence, has_failed=conclusion.status == "act")
    case, figures = headlines(model, Windows.concat(list(pooled.values())), order[0]) if pooled else (None, [])
    falls = () if fallen[leading].all_fell else fallen[leading].falls
    segments = tables.weakest_segments(model, whole.segments, model.classes.index(leading), "the period", falls)
    others = segments, versions_table(evidence, order[0]), quality_table(evidence)
    return Chapter(
        evidence=evidence,
        conclusion=replace(conclusion, advice=list(filter(None, map(commands.in_text, conclusion.advice)))),
        terms=terms_in(evidence, conclusion),
        coverage=coverage,
        caveats=[*_rows_used(evidence), *_caveats(evidence, at_end)],
        previous=previous_period(evidence, order, coverage),
        case=case,
        headlines=figures,
        stabilities=stabilities,
        sections=[
            _section(evidence, finding, found[str(finding.class_name)].failing, pooled, incidents)
            for finding in stabilities[:_MOST_CHARTED_CLASSES]
            if pooled
        ],
        analyses=analyses,
        matrices=matrices(model, pooled) if pooled else [],
        incidents=incidents,
        log=log_tables(evidence),
        tables=[table for table in others if table and table.rows],
    )


def _at_its_end(evidence: AuditData, coverage: Coverage) -> ModelResult:
    """No quiet weekend at its end counts against a period, and nor does a source that is down or rejected today."""
    period, end = evidence.period, evidence.span.end
    if period.end is not None and period.end <= period.now and coverage.reaches_the_end:
        end = int(evidence.final.end[-1])
    result = with_rejections_of(replace(evidence.result, health=Health()), evidence.span)
    return result if period.end is None else at_the_end_of(result, Span(evidence.span.start, end))


def _stabilities(evidence: AuditData) -> dict[str, Stability]:
    """By class, those of most concern first."""
    model, whole, final = evidence.result.config, evidence.result.versions[0], evidence.final
    leading = status.leading_classes(model, status.class_levels(evidence.result, whole))
    # Of two classes, the negative one matters too when every row is flagged.
    missed = never_caught(pool(final.without_scores()))[:, : len(model.classes)].any(axis=0)
    every = evidence.history.versions[0].windows
    later = every.where(every.final & (every.start >= evidence.span.end))
    lately = pool(later.starting_between(later.start[-1] - RECENT, LATEST).without_scores()) if len(later) else None
    found = {}
    for index in dict.fromkeys([*leading, *np.flatnonzero(missed).tolist()]):
        name, baseline = model.classes[index], one_against_rest(whole.baseline.total, index) if whole.baseline else None
        found[name] = stability(
            model, name, one_against_rest(final, index), baseline, lately and one_against_rest(lately, index)
        )
    return found


def _section(
    evidence: AuditData,
    finding: Finding,
    failing: Windows | None,
    pooled: dict[str, Windows],
    incidents: list[PlacedIncident],
) -> ClassSection:
    model, whole = evidence.result.config, evidence.result.versions[0]
    index = model.classes.index(str(finding.class_name))
    summaries = {label: one_against_rest(summary, index) for label, summary in pooled.items()}
    if failing:
        summaries["failing"] = failing
    shaded = replace(whole, incidents=tuple(one.incident for one in incidents if one.counts and one.version is whole))
    return ClassSection(finding, Timeline(model, shaded, whole.windows, index), curves(summaries))


def _rows_used(evidence: AuditData) -> list[str]:
    """Where the dates asked for cut through a window."""
    model, period, span = evidence.result.config, evidence.period, evidence.span
    if span.start >= span.end or (period.start in (None, span.start) and period.end in (None, span.end)):
        return []
    return [
        f"The dates asked for cut through windows of {model.window}. Every section uses the whole windows that start "
        f"between them, which hold the rows {stretch_of_time(model.calendar, *span)}."
    ]


def _caveats(evidence: AuditData, at_end: ModelResult) -> list[str]:
    result = evidence.result
    windows = result.versions[0].windows
    sections = f"The sections {listing(ROW_SECTIONS, most=len(ROW_SECTIONS))} need the rows"
    if not result.health.source_up:
        return [
            f"The source could not be read, so every window comes from the state. {sections} and are left out. "
            f"{result.health.error}",
            *status.lacking_rows_notices(result.quality),
        ]
    caveats = status.freshness_notices(at_end)
    if rejected := counts_by_name(result.quality.rejected):
        share = percent(at_end.quality.rejected_share)
        caveats.append(f"Rejected in the whole source: {rejected}. That affects {share} of this period's rows.")
    if unmatched := result.quality.unmatched_outcomes:
        caveats.append(f"In the whole source, no prediction matches {plural(unmatched, 'outcome')}.")
    if sampled := max((finding.data.get("sampled_share", 0) for finding in evidence.analyses), default=0):
        caveats.append(f"{sections}. {sampling_note(sampled)} The conclusion and all other sections rest on every row.")
    if len(kept := windows.take(windows.kept)):
        caveats.append(
            f"The source has expired rows or labels of {plural(len(kept), 'window')}, "
            f"{date_range(result.config.calendar, kept.start[0], kept.end[-1])}. Stability, curves, confusion "
            f"matrices, incidents and the CSV cover them from the state. {sections}, and cover only what the source "
            "still has."
        )
    return caveats
