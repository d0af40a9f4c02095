"""Rows, for the analyses that summaries cannot serve. They pass through the same query as summaries do."""

from monitor.refresh.cases.extras import column_names
from monitor.refresh.cases.reading import baseline_span, case_reader, cases_in, read_set
from monitor.refresh.cases.table import Cases
from monitor.refresh.cases.texts import Column, Texts, decoded, joined

__all__ = [
    "Cases",
    "Column",
    "Texts",
    "baseline_span",
    "case_reader",
    "cases_in",
    "column_names",
    "decoded",
    "joined",
    "read_set",
]
