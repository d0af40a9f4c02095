"""What a peer prints: {class: {metric: [one value a day]}}, and under "segments" the same by column and value."""

import json
import os
from concurrent.futures import ThreadPoolExecutor


def print_answers(measure, days):
    """`measure` yields (segment, class, metrics) for a day. The segment is a column and a value, or None for all."""
    answers = {"segments": {}}
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for measured in threads.map(lambda day: list(measure(day)), days):
            for segment, index, metrics in measured:
                classes = answers
                if segment:
                    column, value = segment
                    classes = answers["segments"].setdefault(column, {}).setdefault(value, {})
                for name, number in metrics.items():
                    classes.setdefault(index, {}).setdefault(name, []).append(number)
    print(json.dumps(answers))
