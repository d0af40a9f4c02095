"""The stored format of all that is not a summary: JSON documents, with their keys written out."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from monitor.config import Model, config_from
from monitor.results import DataQuality, Event, Outage

JsonObject = dict[str, Any]

_QUALITY_KEYS = (
    "newest_prediction",
    "newest_label",
    "longest_label_gap",
    "rows_read",
    "unmatched_outcomes",
    "outcomes",
    "rejected",
    "rejected_share",
    "stranded_windows",
    "row_store_fault",
    "row_store_lost",
)
# Keys added later, stored only if not at these defaults.
_ADDED = {"multi_label": False, "scoring": "probability", "lower_is_positive": False}
_OUTAGE_KEYS = ("source", "reason", "since", "message")
_EVENT_KEYS = ("time", "model", "kind", "message", "details")


def to_text(value: Any) -> str:
    """JSON, also of NumPy's numbers and of any mapping."""
    return json.dumps(value, default=lambda other: dict(other) if isinstance(other, Mapping) else other.item())


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def encode_quality(quality: DataQuality) -> str:
    outage = quality.outage and {key: getattr(quality.outage, key) for key in _OUTAGE_KEYS}
    return to_text({key: getattr(quality, key) for key in _QUALITY_KEYS} | {"outage": outage})


def decode_quality(text: str) -> DataQuality:
    stored = json.loads(text)
    outage = stored["outage"] and Outage(**{key: stored["outage"][key] for key in _OUTAGE_KEYS})
    return DataQuality(**{key: stored[key] for key in _QUALITY_KEYS}, outage=outage)


def encode_event(event: Event) -> str:
    return to_text({key: getattr(event, key) for key in _EVENT_KEYS})


def decode_event(text: str) -> Event:
    stored = json.loads(text)
    return Event(**{key: stored[key] for key in _EVENT_KEYS})


def definition_of(model: Model) -> JsonObject:
    """Enough of the config to show a record after the config has moved on."""
    added = {
        "multi_label": model.multi_label,
        "scoring": model.scoring.value,
        "lower_is_positive": model.lower_is_positive,
    }
    return {
        "classes": model.classes,
        "positive": model.positive,
        "window": str(model.window),
        "timezone": model.timezone.key,
        "segments": model.segments,
        "has_scores": model.has_scores,
    } | {key: value for key, value in added.items() if value != _ADDED[key]}


def summary_classes(definition: JsonObject) -> int:
    return len(definition["classes"]) * (2 if definition.get("multi_label") else 1)


def model_from(definition: JsonObject, name: str) -> Model:
    """A config with no sources or floors."""
    settings = {key: definition[key] for key in ("classes", "positive", "window", "timezone", "segments")}
    added = _ADDED | definition
    settings |= {key: added[key] for key in ("multi_label", "lower_is_positive")}
    settings["score_kind"] = "raw" if added["scoring"] == "raw" else "probability"
    scores = ["confidence" if added["scoring"] == "confidence" else "scores"] * definition["has_scores"]
    predictions = dict.fromkeys(("path", "time", "predicted", "label", *scores), "-")
    return config_from({"models": {name: settings | {"predictions": predictions}}}, Path()).models[name]
