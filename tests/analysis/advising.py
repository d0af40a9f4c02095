"""Asking for advice on a frame."""

import pandas as pd

from monitor.analysis import threshold
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.config import Frame
from tests.builders import model_config


def inquiry_into(frame, keys=(), scope=None, **settings):
    """As its last window ends. `keys` are those of `predictions`."""
    rows = Frame(frame.assign(ts=pd.to_datetime(frame.ts, unit="us")))
    predictions = {"frame": rows, "time": "ts", "score": "score", "label": "label", **dict(keys)}
    model = model_config(predictions=predictions, **{"threshold": 0.3} | settings)
    return Inquiry.of(model, model.calendar.window_of(int(frame.ts.max()))[1], scope or Scope())


def advise(frame, keys=(), scope=None, by=None, **settings):
    return threshold.analyse(inquiry_into(frame, keys, scope, **settings), by)
