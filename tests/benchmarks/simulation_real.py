"""Alerts on the bundled flights, as they were and with their days shuffled."""

import numpy as np

from monitor.checks import judge
from monitor.checks.notifications import alerts_of
from monitor.results import VersionResult
from monitor.segments import Segments
from monitor.windows import LATEST
from tests.benchmarks.simulation_counts import flights
from tests.checks.histories import baseline_of


def episodes(incidents, class_name):
    """The drift incidents of a class, with those that overlap taken as one."""
    spans = sorted(
        (one.raised, one.cleared or LATEST) for one in incidents if (one.kind, one.class_name) == ("drift", class_name)
    )
    reached = np.maximum.accumulate([0, *(end for _, end in spans)])
    return sum(start >= end for (start, _), end in zip(spans, reached, strict=False))


def drift_of(model, windows):
    """Episodes of each class, and the drift tickets that a person gets."""
    baseline, segments = baseline_of(windows), Segments(2)
    checks, incidents = judge(model, windows, segments, baseline, int(windows.end[-1]))
    alerts = alerts_of(model, [VersionResult(None, windows, segments, baseline, checks, incidents)])
    return episodes(incidents, "1"), episodes(incidents, "0"), sum(one.incident.kind == "drift" for one in alerts)


def shuffled_drift(runs):
    result, random = flights(), np.random.default_rng(19)
    model, days = result.config.model_copy(update={"floors": {}}), result.versions[0].unwidened.windows
    orders = (random.permutation(len(days)) for _ in range(runs))
    return np.array([drift_of(model, days.take(order).replace(start=days.start, end=days.end)) for order in orders])


def drift_table(runs):
    result = flights()
    yield ["Flights", "Drift episodes of cancellations", "of the other class", "Tickets"]
    yield ["as they were", *map(str, drift_of(result.config, result.versions[0].unwidened.windows))]
    found = shuffled_drift(runs(100))
    yield ["days shuffled, no floor: mean", *(f"{mean:.2f}" for mean in found.mean(axis=0))]
    yield ["runs with over one", *(f"{share:.0%}" for share in (found > 1).mean(axis=0))]
