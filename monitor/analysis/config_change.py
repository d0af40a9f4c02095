"""A change to a model's config, as lines to paste."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import yaml

from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample, versions_of
from monitor.config import Model, Threshold
from monitor.engine.time_index import BASELINE_SPAN
from monitor.refresh.snapshot import ModelResult
from monitor.tables import Scoring
from monitor.windows import DAY, EARLIEST, Width, parse_time, rfc3339


def next_start(inquiry: Inquiry) -> int:
    """When a change can begin without touching the past: at the next midnight, or window if that comes sooner."""
    calendar, newest = inquiry.model.calendar, inquiry.result.quality.newest_prediction or EARLIEST
    calendar = replace(calendar, width=Width(min(calendar.width.nominal, DAY)))
    return calendar.window_of(newest if inquiry.dates_by_the_data else max(inquiry.result.as_of - 1, newest))[1]


def versions_to_name(result: ModelResult, sample: Sample) -> tuple[str, ...]:
    """In an entry that rests on this sample, so that versions which score in another way keep their thresholds."""
    if sample.cases.version is None:
        return ()
    model, names = sample.model, versions_of(sample)
    are_set_apart = model.shadow or any(entry.version for entry in model.threshold)
    return tuple(names) if are_set_apart or len(names) == 1 < len(result.versions[1:]) else ()


def entries_of(model: Model) -> Sequence[Threshold]:
    """Without any, the higher of two probabilities wins, and the first class wins a tie."""
    if model.threshold or model.predictions.predicted or model.positive_index is None or model.scoring is Scoring.RAW:
        return model.threshold
    return [Threshold.model_construct(value=0.5000001 if model.positive_index else 0.5)]


def written_time(model: Model, time: int) -> str:
    label = model.calendar.label(time)
    return label if parse_time(label, model.timezone) == time else rfc3339(time)


@dataclass(frozen=True, eq=False)
class ConfigChange:
    model: Model  # as the config has it: all of a multi-label one
    start: int
    thresholds: Sequence[Threshold] = ()  # undated
    is_fix: bool = False

    @cached_property
    def entries(self) -> list[Threshold]:
        return [entry.model_copy(update={"start": self.start}) for entry in self.thresholds]

    @property
    def replaced(self) -> list[Threshold]:
        """Entries that have not begun yet and never would. The config refuses those."""
        return [old for old in self.model.threshold if any(new.overrides(old) for new in self.entries)]

    @property
    def caveats(self) -> list[str]:
        caveats = [
            f"These lines drop the entry of {old.value:g} from {written_time(self.model, old.start or self.start)}, "
            "which would never apply."
            for old in self.replaced
        ]
        if self._covers_the_past:
            caveats.append(
                "The first general entry also covers the time before its date. To keep the past as it was, log the "
                "decisions as `predicted`."
            )
        return caveats

    @property
    def how_to_move_the_baseline(self) -> str:
        end = self.model.calendar.window_of(self.start + BASELINE_SPAN - 1)[1]
        first, last = (written_time(self.model, time) for time in (self.start, end))
        return f"To measure drift from the change on, set `baseline: {_flow({'from': first, 'to': last})}`."

    def as_json(self) -> dict[str, Any]:
        return {"entries": [entry_json(self.model, entry) for entry in self.entries], "config": self.lines or None}

    @cached_property
    def lines(self) -> str:
        """Whole keys, which take the place of those in the config."""
        lines = []
        if self.entries:
            entries = (entry_json(self.model, entry) for entry in (*self._kept, *self.entries))
            lines = ["threshold:", *(f"  - {_flow(entry)}" for entry in entries)]
        if self.is_fix:
            fixes = sorted({*self.model.fixes, self.start})
            lines.append(f"fixes: {_flow([written_time(self.model, fix) for fix in fixes])}")
        return "\n".join(lines)

    @cached_property
    def _kept(self) -> list[Threshold]:
        return [old for old in entries_of(self.model) if old not in self.replaced]

    @property
    def _covers_the_past(self) -> bool:
        is_two_way = self.model.multi_label or self.model.positive_index is not None
        has_general = any(old.is_general for old in self._kept)
        return is_two_way and not has_general and any(new.is_general for new in self.entries)


def entry_json(model: Model, entry: Threshold) -> dict[str, Any]:
    """As the config spells it."""
    keys = {
        "class": entry.class_name,
        "where": {column: _one_or_many(values) for column, values in entry.where.items()},
        "version": _one_or_many(entry.version),
        "from": None if entry.start is None else written_time(model, entry.start),
    }
    return {"value": entry.value} | {key: value for key, value in keys.items() if value}


def _one_or_many(names: Sequence[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else list(names)


def _flow(value: object) -> str:
    """One line of YAML in plain ASCII. The config would take ${NAME} in a user's text for a variable."""
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=2**30).strip().replace("${", "$${")
