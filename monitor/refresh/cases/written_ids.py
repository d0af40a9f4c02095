"""Ids as the source has them. Analyses hold keys, so the few ids that are shown are looked up afterwards."""

from dataclasses import replace

from monitor.config import Model
from monitor.engine import expressions
from monitor.engine.checked import Scanner
from monitor.engine.keys import NO_ID, Keys
from monitor.engine.opening import open_locally, whole_sources
from monitor.sources.source import Portion
from monitor.tables import Ints

Id = tuple[str | int | float | None, ...]  # a part for each id column


def written_ids(model: Model, now: int, keys: Keys, times: Ints) -> list[Id | None]:
    """Of the predictions with these keys and times. None for one that has no id, or has since left the source."""
    if not (keys != NO_ID).any():
        return [None] * len(keys)
    portion = replace(whole_sources(model)[0], since=int(times.min()), may_lack_oldest=True)
    with open_locally(model.whole.model_copy(update={"outcomes": None}), now, portion, Portion()) as engine:
        query, scanner = engine.query, Scanner(engine.query, engine.runner, {}, needs_lasting_keys=True)
        at_those_times = f'"time" IN ({", ".join(map(str, sorted(set(times.tolist()))))})'
        found = dict(scanner.written_ids("predictions", keys[keys != NO_ID], at_those_times))
        kinds = [query.predictions.types[alias] for alias in query.aliases("id_")]
    return [tuple(map(_typed, found[key], kinds)) if key in found else None for key in keys.tolist()]


def _typed(text: str | None, kind: str) -> str | int | float | None:
    if text is None:
        return None
    return int(text) if expressions.is_whole(kind) else float(text) if kind == "DOUBLE" else text
