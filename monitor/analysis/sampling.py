"""What a finding says when the log was too large to hold, and its rows are a random sample."""

from dataclasses import replace

from monitor.analysis.finding import Finding
from monitor.analysis.sample import Sample
from monitor.wording import percent, plural

AMPLE_CASES = 10_000  # a recall is then known to within a point
_COUNTS = "Counts of rows are those of the sample."


def warn_of_sampling(finding: Finding, *used: Sample, counts: str = _COUNTS) -> Finding:
    """It stays `fine` only if each set of rows that it rests on has ample cases."""
    share = min(sample.cases.share for sample in used)
    return as_sampled(finding, share, shortage_in(finding.class_name, *used), counts)


def as_sampled(finding: Finding, share: float, doubt: str | None, counts: str = _COUNTS) -> Finding:
    """`doubt` says why a sample cannot vouch for the rest, if it cannot."""
    if share == 1:
        return finding
    notes = (*finding.notes, f"{sampling_note(share)} {counts}")
    finding = replace(finding, notes=notes, data={**finding.data, "sampled_share": share})
    return in_doubt(finding, doubt) if doubt and finding.status == "fine" else finding


def in_doubt(finding: Finding, doubt: str) -> Finding:
    return replace(finding, status="unknown", verdict=f"Cannot tell: {doubt}. In the sample: {finding.verdict}")


def sampling_note(share: float) -> str:
    return f"The log is too large to hold, so a random {percent(share)} of its rows are used."


def shortage_in(class_name: str | None, *used: Sample) -> str | None:
    """In words, if sampling has left few cases of that class or of one with floors. With no class, all count."""
    for sample in (sample for sample in used if sample.cases.share < 1):
        model = sample.model
        for index, name in enumerate(model.classes):
            matters = class_name in (None, name) or name in model.floors
            if matters and (cases := sample.count(index)) < AMPLE_CASES:
                return f"the log is too large to hold, and its sample has only {plural(cases, 'case')} of class {name}"
    return None
