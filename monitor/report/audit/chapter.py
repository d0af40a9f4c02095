"""One model's part of the audit."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from monitor.analysis.caveats import selection_in, under_verdict
from monitor.analysis.explain import blames_an_event
from monitor.analysis.finding import Finding, ReportTable, Status
from monitor.analysis.stability import Stability, stability
from monitor.checks.notifications import alerts_of
from monitor.refresh import verdicts
from monitor.refresh.period import at_the_end_of
from monitor.refresh.snapshot import ModelResult
from monitor.report import status, tables
from monitor.report.audit.curves import curves
from monitor.report.audit.data import AuditData
from monitor.report.audit.headline import Headline, headlines
from monitor.report.audit.records import log_tables, quality_table, versions_table
from monitor.report.confusion import Matrix, matrices
from monitor.report.json_results import subject_fields
from monitor.report.one_class import one_against_rest
from monitor.report.plots import Plot
from monitor.report.timeline import Timeline
from monitor.results import Incident, VersionResult
from monitor.stats.pooling import pool
from monitor.tables import Windows
from monitor.windows import rfc3339
from monitor.wording import listing, moment, plural

ROW_SECTIONS = ("explain", "threshold", "calibrate", "compare", "leakage")
_MOST_CHARTED_CLASSES = 5


@dataclass(frozen=True, eq=False)
class ClassSection:
    finding: Finding
    timeline: Timeline
    curves: list[Plot]


@dataclass(frozen=True, eq=False)
class Chapter:
    evidence: AuditData
    status: Status
    verdict: str
    advice: list[str]
    caveats: list[str]
    case: str | None  # the kind of problem, which chose the headlines
    headlines: list[Headline]
    stabilities: list[Finding]  # of every class, worst first
    sections: list[ClassSection]  # of the first few
    matrices: list[Matrix]
    incidents: list[tuple[VersionResult, Incident]]
    log: list[ReportTable]
    tables: list[ReportTable]

    def as_json(self) -> dict[str, Any]:
        result = self.evidence.result
        windows = result.versions[0].windows
        return {
            "model": result.name,
            "from": rfc3339(windows.start[0]) if len(windows) else None,
            "to": rfc3339(windows.end[-1]) if len(windows) else None,
            "status": self.status,
            "verdict": self.verdict,
            "advice": self.advice,
            "caveats": self.caveats,
            "case": self.case,
            "headlines": [asdict(headline) for headline in self.headlines],
            "findings": [finding.as_json() for finding in (*self.stabilities, *self.evidence.analyses)],
            "checks": [
                {"version": version.version} | subject_fields(check)
                for version in result.versions
                for check in version.checks
            ],
            "incidents": [{"version": version.version} | subject_fields(one) for version, one in self.incidents],
            "windows_from_state": int(windows.kept.sum() if result.health.source_up else len(windows)),
            "needs_rows": ROW_SECTIONS,
            **{
                table.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows]
                for table in (*self.log, *self.tables)
            },
        }


def chapter_of(evidence: AuditData) -> Chapter:
    result = evidence.result
    analyses, is_past = evidence.analyses, evidence.period.bounds.end < result.as_of
    evidence = replace(
        evidence, analyses=[under_verdict(one, _at_its_end(evidence), is_past=is_past) for one in analyses]
    )
    model, whole = result.config, result.versions[0]
    final, incidents = whole.windows.take(whole.windows.final), tables.incidents_of(result.versions)
    pooled = {"this period": pool(final)} if len(final) else {}
    if pooled and whole.baseline:
        pooled["baseline"] = whole.baseline.total
    leading = status.leading_classes(model, status.class_levels(result, whole))
    found = {index: _stability(evidence, final, index) for index in leading}
    order = sorted(leading, key=lambda index: found[index].finding.status != "act")
    stabilities = [found[index].finding for index in order]
    case, figures = headlines(model, Windows.concat(list(pooled.values())), order[0]) if pooled else (None, [])
    outcome, verdict = _verdict(evidence, stabilities)
    segments = tables.weakest_segments(model, whole.segments, order[0], "the period")
    others = segments, versions_table(evidence, order[0]), quality_table(evidence)
    return Chapter(
        evidence,
        outcome,
        verdict,
        _advice(stabilities, analyses),
        _caveats(evidence),
        case,
        figures,
        stabilities,
        [_section(evidence, index, found[index], pooled) for index in order[:_MOST_CHARTED_CLASSES] if pooled],
        matrices(model, pooled) if pooled else [],
        incidents,
        log_tables(evidence),
        [table for table in others if table and table.rows],
    )


def _unless_rows_lack(result: ModelResult, finding: Finding) -> Finding:
    if finding.status != "fine" or not result.lacks_rows:
        return finding
    return replace(finding, status="unknown", verdict=f"Cannot tell: {result.obstacle}.", advice=())


def _stability(evidence: AuditData, final: Windows, index: int) -> Stability:
    model, whole = evidence.result.config, evidence.result.versions[0]
    name = model.classes[index]
    baseline = one_against_rest(whole.baseline.total, index) if whole.baseline else None
    incidents = [one for one in whole.incidents if (one.kind, one.class_name, one.segment) == ("floor", name, None)]
    found = stability(model, name, one_against_rest(final, index), baseline, incidents)
    found = replace(found, finding=_unless_rows_lack(evidence.result, found.finding))
    for check in whole.checks:
        # Selected labels, for one, make a recall look steady that nobody has measured.
        is_unknown = (check.kind, check.class_name, check.segment, check.state) == ("floor", name, None, "unknown")
        if is_unknown and found.finding.status == "fine":
            verdict = f"The {verdicts.describe(check)} is unknown: {check.message}."
            return Stability(replace(found.finding, status="unknown", verdict=verdict))
    if found.finding.status == "fine" and (selected := selection_in(final)):
        return Stability(replace(found.finding, status="unknown", verdict=f"Cannot tell: {selected}."))
    return found


def _section(evidence: AuditData, index: int, found: Stability, pooled: dict[str, Windows]) -> ClassSection:
    model, whole = evidence.result.config, evidence.result.versions[0]
    summaries = {label: one_against_rest(summary, index) for label, summary in pooled.items()}
    if found.failing:
        summaries["failing"] = found.failing
    return ClassSection(found.finding, Timeline(model, whole, whole.windows, index), curves(summaries))


def _verdict(evidence: AuditData, stabilities: list[Finding]) -> tuple[Status, str]:
    result = evidence.result
    windows = result.versions[0].windows
    alerts = alerts_of(result.config, result.versions)
    if breaches := [alert.incident for alert in alerts if alert.incident.pages]:
        first, calendar = min(breaches, key=lambda incident: incident.raised), result.config.calendar
        until = f"to {moment(calendar, first.cleared)}" if first.cleared else "on"
        more = f", with {plural(len(breaches) - 1, 'more page')} after it" if breaches[1:] else ""
        when = f"from {moment(calendar, first.raised)} {until}"
        fault = f"{verdicts.describe(first)} was in breach" if first.kind == "floor" else "scores were dead"
        return "act", f"Not stable: the {fault} {when}{more}."
    if failed := sum(finding.status == "act" for finding in stabilities):
        return "act", f"Not stable: recall was too low for a time in {plural(failed, 'class')}, though nothing paged."
    if (at_its_end := verdicts.verdict(_at_its_end(evidence))).level == "suspect":
        return "act", f"Not stable: {at_its_end.text}."
    if result.lacks_rows:
        return "unknown", f"Cannot tell: {result.obstacle}."
    if not windows.final.any():
        return "unknown", f"Cannot tell: the period has no {'final windows yet' if len(windows) else 'predictions'}."
    if unknown := sum(check.kind == "floor" and check.state == "unknown" for check in result.active_checks):
        return "unknown", f"Cannot tell: {plural(unknown, 'floor')} could not be judged."
    if selected := selection_in(windows.take(windows.final)):
        return "unknown", f"Cannot tell: {selected}."
    if all(finding.status == "unknown" for finding in stabilities):
        return "unknown", "Cannot tell: the period has too few cases."
    if result.rejects_too_many:
        return "unknown", "Cannot tell: too many rows were rejected."
    if _at_its_end(evidence).stale:
        until = moment(result.config.calendar, windows.end[windows.final][-1])
        return "unknown", f"Stable until {until}; after that the data is stale."
    held = "no floor was breached" if result.active_checks and result.config.has_floors else "recall held"
    tickets = len(alerts)
    return "fine", f"Stable: {held}" + (f", though it had {plural(tickets, 'ticket')}." if tickets else ".")


def _at_its_end(evidence: AuditData) -> ModelResult:
    return at_the_end_of(evidence.result, evidence.period.bounds)


def _advice(stabilities: list[Finding], analyses: list[Finding]) -> list[str]:
    """A short list; each section has the rest. A failure's diagnosis already says what three of them would."""
    for finding in analyses:
        # Retraining, or a new threshold, would only fit the model to such a fault.
        if finding.kind == "explain" and finding.status == "act" and blames_an_event(finding):
            return [finding.verdict, *finding.advice]
    advice = [advice for finding in stabilities[:2] for advice in finding.advice]
    diagnosed = any(finding.data.get("failing") for finding in stabilities)
    for finding in analyses:
        if finding.status == "act" and (finding.kind in ("threshold", "leakage") or not diagnosed):
            advice.append(" ".join((finding.verdict, *finding.advice[:2])))
    return list(dict.fromkeys(advice))


def _caveats(evidence: AuditData) -> list[str]:
    result = evidence.result
    windows, label = result.versions[0].windows, result.config.calendar.label
    sections = f"The sections {listing(ROW_SECTIONS, most=len(ROW_SECTIONS))} need the rows"
    if not result.health.source_up:
        return [
            f"The source could not be read, so every window comes from the state. {sections} and are left out. "
            f"{result.health.error}",
            *status.lacking_rows_notices(result.quality),
        ]
    caveats = status.data_notices(_at_its_end(evidence))
    if len(kept := windows.take(windows.kept)):
        caveats.append(
            f"The source has expired rows or labels of {plural(len(kept), 'window')} between {label(kept.start[0])} "
            f"and {label(kept.end[-1])}. Stability, curves, confusion matrices, incidents and the CSV cover them from "
            f"the state. {sections}, and cover only what the source still has."
        )
    return caveats
