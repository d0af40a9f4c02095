from typing import TYPE_CHECKING

from monitor.cli.analyses import Invocation, analysis_command

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding


@analysis_command
def command(asked: Invocation) -> "Finding":
    """Check whether the baseline can be believed.

    Looks for rows shared between the sets, times on the wrong side of the prediction, a feature that gives the label
    away, and gaps between training, test and live scores. It can check most with `leakage.train` in the config and a
    test set as the `baseline`.

    Example: recallwatch leakage recallwatch.yml --format json
    """
    from monitor.analysis.inputs import feature_columns
    from monitor.analysis.leakage import analyse

    return asked.inquiry(feature_columns).answer(analyse)
