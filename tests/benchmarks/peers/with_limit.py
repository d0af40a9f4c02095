"""The limit for D: Polars and NumPy, checking nothing, and giving only the PR-AUC of each day and segment."""

import os
import sys

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}  # as ours

import numpy as np
from answers import print_answers
from polars_rows import days_of, segments_of

job, folder = sys.argv[1:]


def pr_auc(is_case):
    """Of rows in falling order of score, which are taken to have no ties."""
    ranks = np.flatnonzero(is_case) + 1
    return {"pr_auc": (np.arange(1, len(ranks) + 1) / ranks).mean() if len(ranks) else None}


def measure(day):
    order = np.argsort(-day["score"].to_numpy())
    is_case = day["label"].to_numpy().view(bool)[order]
    yield None, 1, pr_auc(is_case)
    for segment in segments_of(job):
        codes, values = day[segment].to_physical().to_numpy().astype(np.uint8)[order], day[segment].unique()
        for value, code in zip(values, values.to_physical(), strict=True):
            yield (segment, value), 1, pr_auc(is_case.compress(codes == code))


print_answers(measure, days_of(job, folder))
