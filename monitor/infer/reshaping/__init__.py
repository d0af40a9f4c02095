"""Logs that need a `query` before they have one row for each prediction, with values that paths can reach."""

from monitor.infer.log import Log
from monitor.infer.reshaping import batches, long_tables, payloads, requests

_MOST_STEPS = 10


def reshape_predictions(log: Log) -> None:
    """Each function adds a step if the log needs it, and says whether it did."""
    repairs = (
        payloads.decode_base64,
        requests.keep_answers,
        payloads.name_scores,
        batches.unnest_predictions,
        long_tables.pivot,
    )
    while len(log.steps) < _MOST_STEPS and any(repair(log) for repair in repairs):
        log.read_again()


def reshape_outcomes(log: Log, predictions: Log) -> None:
    repairs = [payloads.decode_base64, *([batches.unnest_labels] if predictions.position else []), long_tables.pivot]
    for repair in repairs:
        if repair(log):
            log.read_again()
