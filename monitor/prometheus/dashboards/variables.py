"""The dashboards' variables, and the quoting of model and class names in queries and links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as schema

from monitor.config import Model

SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
ALL = "$__all"
PATTERN = "pattern"  # the label that holds a name as a regular expression

Variable = dashboard.QueryVariable

# Grafana does not escape these for a PromQL string, or takes them for a variable when it fills a query in again.
_UNQUOTABLE = re.compile(r"""["'\n\r$]|\[\[""")
_NOT_LITERAL = re.compile(r"[^\w \-\x80-\U0010ffff]")


def _pattern(name: str) -> str:
    return _NOT_LITERAL.sub(lambda found: f"\\x{ord(found[0]):02x}", name)


@dataclass(frozen=True)
class Naming:
    """A variable's value is the name itself or, if Grafana cannot quote some name, a pattern that needs no quoting.

    The patterns are written into the dashboard, so it must be printed again when such a name is added.
    """

    names: dict[str, list[str]]  # by label
    uses_patterns: bool

    @classmethod
    def of(cls, models: Sequence[Model]) -> "Naming":
        names = {
            "model": [model.name for model in models],
            "class": sorted({name for model in models for name in model.classes}),
        }
        return cls(names, any(_UNQUOTABLE.search(name) for some in names.values() for name in some))

    def matcher(self, label: str, variable: str | None = None, *, several: bool = False) -> str:
        if self.uses_patterns:
            return f"{label}=~`${{{variable or label}:pipe}}`"
        return f'{label}{"=~" if several else "="}"${variable or label}"'

    def one_of(self, label: str, series: str, chosen: str) -> Variable:
        value = _pattern(chosen) if self.uses_patterns else chosen
        return self._variable(label, label, series).current(schema.VariableOption(True, chosen, value))

    def several_of(self, label: str, series: str, variable: str | None = None) -> Variable:
        return several(self._variable(variable or label, label, series))

    def with_pattern(self, query: str, label: str) -> str:
        """With the label PATTERN, if patterns are used."""
        if not self.uses_patterns:
            return query
        query = f'label_replace({query}, "{PATTERN}", "$1", "{label}", "(.*)")'
        for name in self.names[label]:
            if (pattern := _pattern(name)) != name:
                query = f'label_replace({query}, "{PATTERN}", `{pattern}`, "{label}", `{pattern}`)'
        return query

    def _variable(self, name: str, label: str, series: str) -> Variable:
        if not self.uses_patterns:
            return label_values(name, label, series)
        query = self.with_pattern(f"group by ({label}) (last_over_time({series}[$__range]))", label)
        parts = rf'/{label}="(?<text>[\s\S]*)",{PATTERN}="(?<value>[^"]*)"/'
        return _from_query(name, f"query_result({query})").regex(parts)


def data_source() -> dashboard.DatasourceVariable:
    """Starts as `default`. Otherwise Grafana would pick the first data source by name."""
    default = schema.VariableOption(True, "default", "default")
    return dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus").current(default)


def label_values(name: str, label: str, series: str) -> Variable:
    return _from_query(name, f"label_values({series}, {label})")


def newest_label_value(label: str, series: str) -> Variable:
    """Its value at the end of the time range."""
    return _from_query(label, f"query_result(group by ({label}) ({series}))").regex('/"(.*)"/')


def several(variable: Variable) -> Variable:
    return variable.multi(True).include_all(True).current(schema.VariableOption(True, ["All"], [ALL]))


def open_ended(variable: Variable) -> Variable:
    """Makes "All" also match values that appeared after the dashboard was opened, and series without the label."""
    return variable.all_value("(?s:.*)")


def hidden(variable: Variable) -> Variable:
    return variable.hide(schema.VariableHide.HIDE_VARIABLE)


def _from_query(name: str, query: str) -> Variable:
    """The query runs only on load. Running it on zooming in to a range without scrapes would reset the variable."""
    return (
        Variable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(query)
        .definition(query)
        .refresh(schema.VariableRefresh.ON_DASHBOARD_LOAD)
        .sort(schema.VariableSort.ALPHABETICAL_ASC)
    )
