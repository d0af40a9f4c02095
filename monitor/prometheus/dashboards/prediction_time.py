"""The PromQL that dates the gauges of periods by their start, which becomes the label `start`.

A change of `timezone` moves the starts, so older scrapes then add their points beside the new ones.
"""

from dataclasses import dataclass

from monitor.prometheus import catalog
from monitor.prometheus.catalog import Gauge
from monitor.prometheus.dashboards.queries import QueryScope
from monitor.windows import SECOND

_LOOKS_AHEAD = 500  # how many scrapes after the end of the time range are read
# `$period` is empty if there is no scrape at the end of the time range, and then matches any length. Otherwise this
# drops periods of another length, which come from an older config.
_CURRENT_LENGTH = 'period=~"${period}.*"'


@dataclass(frozen=True)
class PeriodQueries:
    scope: QueryScope
    reach: int  # the longest that a period stays in the scrapes

    def dated(self, gauge: Gauge, *matchers: str) -> str:
        """An instant query: each period's value in the newest scrape that has the period, or else in the backfill.

        NaN where the period has no value, so that an older scrape cannot fill the gap.
        """
        scraped, backfilled = self._scraped(gauge, *matchers), self._backfilled(gauge, *matchers)
        earlier = (f"last_over_time({one}[$__range:$__interval])" for one in (scraped, backfilled))
        return "\nor ".join((self._later(scraped), scraped, _lately(scraped), *earlier))

    def level(self, gauge: Gauge, *matchers: str) -> str:
        """One value, such as a floor, for each period. Grafana is very slow to merge in rows that have no `start`."""
        scraped = self.scope.now(gauge, "model", *matchers)
        newest_first = (self._later(scraped), scraped, _lately(scraped), self.scope.history(gauge, "model", *matchers))
        level = "max({})".format("\nor ".join(newest_first))
        return f"group by (start) ({self.dated(catalog.PERIOD_START)})\n* scalar({level})"

    def _later(self, query: str) -> str:
        """Reads scrapes after the time range, so that zooming in on the past still shows labels that arrived later."""
        seconds = self.reach // SECOND
        return f"last_over_time({query}[{seconds}s:{max(seconds // _LOOKS_AHEAD, 1)}s] offset -{seconds}s)"

    def _scraped(self, gauge: Gauge, *matchers: str) -> str:
        series, source = self.scope.series, 'backfill=""'
        starts = f"({self.scope.of_the_freshest(series(catalog.PERIOD_START, _CURRENT_LENGTH, source))})"
        return _by_start(starts, series(gauge, *matchers, source))

    def _backfilled(self, gauge: Gauge, *matchers: str) -> str:
        def since_the_last_look(of: Gauge, *selection: str) -> str:
            series = self.scope.backfilled.series(of, *selection, 'backfill!=""')
            return f"last_over_time({series}[$__interval])"

        starts = since_the_last_look(catalog.PERIOD_START, _CURRENT_LENGTH)
        return _by_start(starts, since_the_last_look(gauge, *matchers))


def _lately(query: str) -> str:
    """Finds the last scrapes of a daemon that has just gone down, which the steps of a long time range could miss."""
    return f"last_over_time({query}[1d:5m])"


def _by_start(starts: str, values: str) -> str:
    """Pairs each value with the start that has the same labels, so that replicas are never mixed."""
    dates = f'count_values without () ("start", {starts})'
    filled = f"max without (class, metric) ({values}) or NaN * {starts}"
    return f"max by (start) ({dates} * ignoring (start) group_left () ({filled}))"
