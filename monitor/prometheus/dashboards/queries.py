"""The PromQL of the dashboards. A state is the worst of any replica, while figures all come from one replica."""

from dataclasses import dataclass, replace

from monitor.prometheus import catalog
from monitor.prometheus.catalog import CHECKS, SEGMENT_CHECKS, Gauge
from monitor.results import DEAD_SCORES, REJECTED_SHARE_LIMIT

FINAL, LATEST, BASELINE = 'window="final"', 'window="latest"', 'window="baseline"'
FLOOR, DRIFT, OUTPUT = 'kind="floor"', 'kind="drift"', 'kind="output"'
EACH_MODEL = "namespace, model"  # a label that is not there is left out of a grouping


@dataclass(frozen=True)
class QueryScope:
    """What a dashboard's variables select. A gauge gets only the matchers for labels that it has."""

    model: str
    classes: str | None = None
    version: str | None = 'version=""'
    namespaces: str | None = None  # a regular expression

    def series(self, gauge: Gauge, *matchers: str) -> str:
        own = {"model": self.model, "version": self.version, "class": self.classes}
        chosen = [matcher for label, matcher in own.items() if matcher and label in gauge.labels]
        if self.namespaces:
            chosen.append(f'namespace=~"{self.namespaces}"')
        return f"{gauge}{{{', '.join((*chosen, *matchers))}}}"

    @property
    def backfilled(self) -> "QueryScope":
        """Also matches an empty namespace, because backfilled history has none. It shows under every namespace."""
        return replace(self, namespaces=self.namespaces and f"{self.namespaces}|")

    def of_the_freshest(self, series: str) -> str:
        """Keeps the series of the replica that refreshed last. The maximum over replicas could hide a revision."""
        by_freshness = f"{self.series(catalog.LAST_SUCCESS)} or {self.series(catalog.SOURCE_UP)}"
        return f"{series} and on ({EACH_MODEL}, job, instance) topk by ({EACH_MODEL}) (1, {by_freshness})"

    def now(self, gauge: Gauge, by: str, *matchers: str) -> str:
        return f"max by ({by}) ({self.of_the_freshest(self.series(gauge, *matchers))})"

    def highest(self, gauge: Gauge, by: str, *matchers: str) -> str:
        return f"max by ({by}) ({self.series(gauge, *matchers)})"

    def seen(self, checks: catalog.CheckGauges, by: str, *matchers: str) -> str:
        """The value behind a check's state. If any replica sees a breach, the value comes from that replica."""
        in_breach = f"{self.series(checks.value, *matchers)} and {self.series(checks.state, *matchers)} == 3"
        return f"max by ({by}) ({in_breach}) or {self.now(checks.value, by, *matchers)}"

    def history(self, gauge: Gauge, by: str, *matchers: str) -> str:
        """Scraped values, or else backfilled ones. Those lie too far apart for a plain query, so it looks back."""
        scraped = self.highest if gauge in CHECKS.breached.values() else self.now
        terms = [scraped(gauge, by, *matchers, 'backfill=""')]
        for step in catalog.BACKFILL_STEPS:
            series = self.backfilled.series(gauge, *matchers, f'backfill="{step}"')
            terms.append(f"max by ({by}) (last_over_time({series}[{step}]))")
        return "\nor ".join(terms)

    def age(self, gauge: Gauge) -> str:
        return f"max by ({EACH_MODEL}) ({self.series(catalog.AS_OF)} - {self.series(gauge)})"

    def checks(self, whole: Gauge, of_segments: Gauge, *matchers: str) -> str:
        return f"{self.series(whole, *matchers)} or {self.series(of_segments, *matchers)}"

    def check_state(self, gauge: Gauge, by: str, *matchers: str) -> str:
        """Like `highest`, with unknown in place of ok while the model's source cannot be read."""
        states = self.series(gauge, *matchers)
        is_down = f"{self.series(catalog.SOURCE_UP)} == 0"
        return f"max by ({by}) (2 + ({states} == 0 and on ({EACH_MODEL}) ({is_down})) or {states})"

    def data_state(self) -> str:
        """0 fresh, 1 rows rejected, 2 labels stalled, 3 predictions stale, 4 stranded, 5 outage, 6 source down."""
        return (
            f"max by ({EACH_MODEL}) (6 + ({self.series(catalog.SOURCE_UP)} == 0)"
            f" or 5 * {self.series(catalog.SOURCE_OUTAGE)}"
            f" or 4 * sgn({self.series(catalog.STRANDED_WINDOWS)} > 0)"
            f" or 3 * ({self.series(catalog.PREDICTIONS_STALE)} == 1)"
            f" or 2 * ({self.series(catalog.LABELS_STALLED)} == 1)"
            f" or {self.series(catalog.REJECTED_SHARE)} > bool {REJECTED_SHARE_LIMIT})"
        )

    def verdict(self) -> str:
        """0 no floor, 1 ok, 2 below, 3 cannot tell (also with bad data, or for an hour after vanishing),
        4 suspect outputs or inputs, 5 breach."""
        floors = self.checks(CHECKS.state, SEGMENT_CHECKS.state, FLOOR)
        dead = self.series(CHECKS.state, f'metric="{DEAD_SCORES}"')
        tickets = f"{self.series(CHECKS.state, OUTPUT)} == 3 or {self.series(catalog.INPUT_STATE)} == 3"
        warnings = f"{self.series(catalog.OUTPUT_WARNING)} or {self.series(catalog.INPUT_STATE)} == 1"
        return (
            f"max by ({EACH_MODEL}) (2 + (({floors} or {dead}) == 3) or 1 + ({floors} or {tickets} or {warnings})"
            f" or 3 * ({self.data_state()} > bool 0))\n"
            f"or 3 * group by ({EACH_MODEL}) (last_over_time({self.series(catalog.SOURCE_UP)}[1h]))"
        )


def with_version_named(query: str) -> str:
    return f'label_replace({query}, "version", "(all)", "version", "")'
