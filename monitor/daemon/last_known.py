"""The stored results of a model whose config was broken at start-up, so that a breach stays visible."""

import os
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.config import Model, config_from
from monitor.config.definition import basis
from monitor.config.written import PLACE_KEYS, sources_in
from monitor.refresh.evaluation import conclude
from monitor.refresh.snapshot import ModelResult
from monitor.results import Health
from monitor.store.recorder import Recorder


def last_known_result(name: str, recorder: Recorder, now: int) -> ModelResult | None:
    """Judged by the floors last recorded in the event log."""
    if recorder.logged_settings is None:
        return None
    model = _without_sources(name, recorder.logged_settings)
    if (stored := recorder.open_last_used()) is None or stored.record.windows.classes != len(model.answers):
        return None
    result = conclude(model, replace(stored.record, basis=basis(model)), now)
    return replace(result, health=Health(source_up=False, last_success=stored.last_success))


def _without_sources(name: str, logged: dict[str, Any]) -> Model:
    """Rebuilds a model with dummy sources. The event log has only digests of the real ones, and none is read."""
    settings = deepcopy(logged)
    for source in sources_in(settings).values():
        source |= dict.fromkeys(PLACE_KEYS) | {"path": os.devnull}
    return config_from({"models": {name: settings}}, Path()).models[name]
