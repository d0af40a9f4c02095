"""Results made by hand, so that each test decides what there is to show."""

import numpy as np

from monitor.refresh.snapshot import ModelResult, Snapshot
from monitor.results import Baseline, Check, DataQuality, Health, Incident, VersionResult
from monitor.segments import Segments
from monitor.stats.pooling import pool
from monitor.tables import Windows
from monitor.windows import DAY
from tests.builders import START, daily_summaries, model_config

HOSTILE = '<script>alert("x")</script>{{7*7}}\\ [red]%s\x1b[2J\n欺诈'


def daily(recalls, cases=20):
    """Each day has `cases` positives, of which the given share is caught, and 100 negatives with 5 false alarms."""
    score = [
        np.concatenate([np.where(np.arange(cases) < round(recall * cases), 0.9, 0.2), [0.6] * 5, [0.1] * 95])
        for recall in recalls
    ]
    label = np.tile([1] * cases + [0] * 100, len(recalls))
    return daily_summaries(np.repeat(np.arange(len(recalls)), cases + 100), label, np.concatenate(score))


def check(state="ok", **fields):
    defaults = {"kind": "floor", "class_name": "1", "metric": "recall", "limit": 0.8, "message": "caught 8 of 20"}
    return Check(state=state, **defaults | fields)


def incident(**fields):
    defaults = {"kind": "floor", "class_name": "1", "metric": "recall", "limit": 0.8, "message": "caught 8 of 20"}
    return Incident(
        **defaults
        | {"since": START + DAY, "raised": START + 2 * DAY, "last_alarm": START + 2 * DAY, "cleared": None}
        | fields
    )


def result(windows=None, checks=None, incidents=(), segment=None, quality=None, health=None, **settings):
    """A fresh model whose first window is its baseline. All its rows lie in `segment`, a column and a value."""
    windows = daily([0.9, 0.4, 0.85]) if windows is None else windows
    segments, baseline = Windows.blank(0, 2), None
    if segment:
        column, value = (np.full(len(windows), text, object) for text in segment)
        segments = windows.replace(segment=column, value=value)
    if len(windows):
        first = windows.take([0])
        baseline = Baseline(START, START + DAY, first, pool(first), lambda: segments.take(slice(1)))
    now = int(windows.end.max(initial=START))
    version = VersionResult(
        None, windows, Segments.of(segments), baseline, (check(),) if checks is None else checks, incidents
    )
    quality = DataQuality(**{"newest_prediction": now - 1, "newest_label": now - 1} | (quality or {}))
    return ModelResult(model_config(**settings), now, (version,), quality, Health(**health or {}))


def hostile_result(text=HOSTILE):
    about = {"class_name": text, "segment": (text, text), "message": text}
    return result(
        checks=(check("breach", **about),),
        incidents=(incident(**about),),
        segment=(text, text),
        health={"source_up": False, "error": text},
        name=text,
        classes=["good", text],
        positive=text,
        segments=[text],
        segment_floors=[{"segment": text, "floors": {text: {"recall": 0.8}}}],
    )


def snapshot(*results):
    results = results or (result(),)
    return Snapshot(results[0].as_of, results)
