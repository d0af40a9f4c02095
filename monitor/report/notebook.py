"""Results as pieces of HTML for a notebook's cell."""

from monitor.analysis.finding import Finding
from monitor.refresh.snapshot import ModelResult
from monitor.report import status
from monitor.report.audit.curves import plot_of
from monitor.report.html import render_template
from monitor.report.timeline import Timeline

_MOST_CHARTED_CLASSES = 3


def evaluation_html(result: ModelResult) -> str:
    model, whole = result.config, result.versions[0]
    levels = status.class_levels(result, whole)
    leading = status.leading_classes(model, levels) if len(whole.windows) else []
    timelines = {index: Timeline(model, whole, whole.windows, index) for index in leading[:_MOST_CHARTED_CLASSES]}
    return render_template(
        "notebook_evaluation.html", result=result, levels=levels, timelines=timelines, class_count=len(leading)
    )


def finding_html(finding: Finding) -> str:
    return render_template("notebook_finding.html", finding=finding, plots=list(map(plot_of, finding.charts)))
