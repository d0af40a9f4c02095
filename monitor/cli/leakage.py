from typing import TYPE_CHECKING

from monitor.cli.analyses import Invocation, analysis_command

if TYPE_CHECKING:
    from monitor.analysis.finding import Finding


@analysis_command
def command(asked: Invocation) -> "Finding":
    """Check whether the baseline can be believed.

    It looks for rows that the training and test sets share, labels dated before their prediction, and features that
    give the label away or came too late. It also compares the training, test and live scores. It can check the most if
    the config has `leakage.train`, and a test set as the `baseline`.

    Example: recallwatch leakage recallwatch.yml --format json
    """
    from monitor.analysis.inputs import feature_columns
    from monitor.analysis.leakage import analyse

    return asked.inquiry(feature_columns).answer(analyse)
