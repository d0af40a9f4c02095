"""What every analysis starts from. Each has a function `analyse`, which takes an `Inquiry` and gives a `Finding`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Concatenate, ParamSpec

from monitor.analysis.asking import models_to_analyse, with_class_named
from monitor.analysis.caveats import under_verdict, warn_of_selected_labels
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import ColumnsOf, Warn, baseline_sample, columns_ahead
from monitor.analysis.sample import Sample
from monitor.analysis.shadow_caveats import refuse_if_never_answered, warn_of_unanswered_rows
from monitor.analysis.versions import version_in_breach
from monitor.config import Model
from monitor.memory import release_freed_memory
from monitor.refresh.cases import Cases, cases_in
from monitor.refresh.cases.scan import Scan, SpareScan, refresh_with_scan
from monitor.refresh.period import at_the_end_of, with_rejections_of, within
from monitor.refresh.quality import RECENT
from monitor.refresh.snapshot import ModelResult
from monitor.windows import ALL_TIME, EARLIEST, Span

Options = ParamSpec("Options")
CasesOf = Callable[[Model], Cases]  # one read, as cases of the model or of any class of a multi-label one


@dataclass(frozen=True, eq=False)
class Inquiry:
    """A question about one model, with the model's results and the means to read its rows."""

    result: ModelResult
    asked: Scope
    warn: Warn = None
    shared_read: CasesOf | None = None
    dates_by_the_data: bool = False  # and not by the clock, so that the same data gives the same advice on any day
    spare_scan: SpareScan = field(default_factory=SpareScan)

    @classmethod
    def of(cls, model: Model, now: int, scope: Scope, warn: Warn = None, columns: ColumnsOf | None = None) -> "Inquiry":
        """`columns` names those that the analysis will read, which spares it a second pass over the sources."""
        update, scan = refresh_with_scan(model, now, columns_ahead(model, columns))
        return cls(update.result, scope, warn, spare_scan=scan)

    @cached_property
    def scope(self) -> Scope:
        """What was asked, with a version where versions share ids: a good one must not hide a broken one."""
        if self.asked.version is not None:
            return self.asked
        return replace(self.asked, version=version_in_breach(self.result_at_end))

    @cached_property
    def model(self) -> Model:
        """Of a multi-label model, one class of it: the one asked for, or the one with the worst floor."""
        return models_to_analyse(self.result, self.asked)[0]

    @property
    def is_past(self) -> bool:
        return self.asked.end is not None and self.asked.end < self.result.as_of

    @cached_property
    def result_at_end(self) -> ModelResult:
        """The results as they stood when the period ended."""
        if self.asked.end is None or not self.is_past:
            return self.result
        period = Span(EARLIEST, self.asked.end)
        result = with_rejections_of(within(self.result, period), Span(period.end - RECENT, period.end))
        return at_the_end_of(result, period)

    def read(self, columns: Sequence[str] = (), period: Span = ALL_TIME) -> CasesOf:
        """At least these columns and times, of every version."""
        model, result = self.result.config, self.result
        if self.shared_read:
            return self.shared_read
        scan = self.spare_scan.take(model, columns)
        scan = scan or Scan.of_sources(model, result.as_of, columns, self.warn, result.versions[0].stalls)
        cases_of = cases_in(scan, period, columns, self.warn)
        del scan
        release_freed_memory()
        return cases_of

    def cases(self, columns: Sequence[str] = (), period: Span = ALL_TIME) -> Cases:
        """The live rows, and all those of the version in scope."""
        version = self.scope.version
        cases = self.read(columns, period)(self.model).live_or_of(version)
        refuse_if_never_answered(cases, version)
        return cases

    def reading_once(self, columns: Sequence[str]) -> "Inquiry":
        """For several analyses, which between them need no other columns than these, and no shadow."""
        cases_of = self.read(columns)
        shadows = {entry.version for entry in self.result.config.shadow} - {self.asked.version}
        others = [one.version for one in self.result.versions if one.version not in shadows]
        return replace(self, shared_read=lambda model: cases_of(model).live_or_of(*others))

    def baseline(
        self, model: Model, cases: Cases, columns: Sequence[str] | None = (), scope: Scope | None = None
    ) -> Sample | None:
        stored = self.result.versions[0].baseline
        span = Span(stored.start, stored.end) if stored and stored.start is not None and stored.end else None
        return baseline_sample(model, cases, scope or self.scope, span, columns)

    def with_caveats(self, finding: Finding, cases: Cases) -> Finding:
        if self.scope != self.asked:
            note = f"Versions score the same ids. Only {self.scope.version}, which is in breach, is used."
            finding = replace(finding, notes=(*finding.notes, f"{note} --version picks another."))
        finding = warn_of_unanswered_rows(finding, self.model, cases, self.scope)
        return with_class_named(warn_of_selected_labels(finding, cases, self.scope), self.model, self.scope)

    def answer(
        self,
        analyse: Callable[Concatenate["Inquiry", Options], Finding],
        *options: Options.args,
        **named: Options.kwargs,
    ) -> Finding:
        """The finding, held to the verdict on the model at the end of the period."""
        return under_verdict(analyse(self, *options, **named), self.result_at_end, is_past=self.is_past)
