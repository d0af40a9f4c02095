"""Earlier releases stored segment values as they were written, so a window may have summaries of both 1 and 1.0."""

import numpy as np

from monitor.config.values import segment_value
from monitor.stats.pooling import pool
from monitor.stats.sketch import sketches_of
from monitor.tables import Windows

_AREA_ERROR = 0.002  # the most by which pooled areas may be off


def with_one_spelling(summaries: Windows) -> Windows:
    """Gives each segment value its present spelling, and pools the summaries that then have the same value."""
    values = summaries.value.tolist()
    renamed = {value: new for value in set(values) - {None} if (new := segment_value(value)) != value}
    if not renamed:
        return summaries
    summaries = summaries.replace(value=np.array([renamed.get(value, value) for value in values], object))
    groups = summaries.indexes_by("start", "version", "segment", "value").values()
    alone = [group[0] for group in groups if len(group) == 1]
    shared = [summaries.take(group) for group in groups if len(group) > 1]
    pooled = [pool(members, areas=_have_poolable_areas(members)) for members in shared]
    return Windows.concat([summaries.take(np.array(alone, np.intp)), *pooled]).by_start()


def _have_poolable_areas(summaries: Windows) -> bool:
    """Whether the sketches reproduce the stored areas. Those of a segment without an area floor are too coarse."""
    for index in range(summaries.classes):
        tables = sketches_of(summaries.sketch, index)
        stored = summaries.pr_auc[:, index], summaries.roc_auc[:, index]
        if not np.allclose((tables.pr_auc(), tables.roc_auc()), stored, rtol=0, atol=_AREA_ERROR, equal_nan=True):
            return False
    return True
