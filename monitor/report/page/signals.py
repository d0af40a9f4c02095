"""What shows without labels: the outputs and the inputs."""

import math

import numpy as np

from monitor.checks.inputs.drift import distance
from monitor.report.page.choice import Choice, extent
from monitor.report.page.standing import ListedCheck, listed_check
from monitor.report.plots import SHARES, Axis, Line, Plot, Stretch
from monitor.results import STATES
from monitor.stats.profiles import pool
from monitor.stats.ragged import ratio
from monitor.windows import Span

_MOST_POINTS = 120


def output_checks(choice: Choice) -> list[ListedCheck]:
    """Worst first."""
    result, version = choice.result, choice.version
    checks = sorted((one for one in version.checks if one.kind == "output"), key=lambda one: STATES.index(one.state))
    judged = result.of_version(version)
    return [listed_check(result, version, check, judged) for check in checks]


def input_plot(choice: Choice, column: str, broken: Span) -> Plot | None:
    """Drawn as shares of rows, so that no value is revealed. Each kind of break moves one of the lines."""
    profiles = choice.result.versions[0].profiles.get(column)
    if profiles is None or not len(choice.charted):
        return None
    charted = extent(choice.charted)
    profiles = profiles.starting_between(*charted)
    if not len(profiles := profiles.take(profiles.rows > 0)):
        return None
    points = pool(profiles, np.arange(0, len(profiles), math.ceil(len(profiles) / _MOST_POINTS)))
    commonest = np.hstack((points.common_rows, points.category_rows)).max(axis=1, initial=0)
    shares = {"empty": ratio(points.empty, points.rows), "commonest value": ratio(commonest, points.rows)}
    if len(before := profiles.starting_between(charted.start, broken.start)):
        usual = pool(before, np.zeros(1, np.int64))
        shares["drift from before the break"] = np.array(
            [distance(points.take([row]), usual) for row in range(len(points))]
        )
    middles = (points.start + points.end) / 2
    lines = [Line(label, f"series-{index}", middles, values) for index, (label, values) in enumerate(shares.items())]
    axis, shading = Axis.of_time(*charted, choice.model.timezone), [Stretch(*broken, "", "broken")]
    return Plot(f"Input {column}, in shares of its rows", axis, SHARES, lines, shading)
