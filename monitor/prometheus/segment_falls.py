"""The gauges of the segments that fell below their own usual recall, over the time that the periods cover."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from monitor.analysis.segments import rank_segments
from monitor.analysis.segments.falls import SegmentFall, SegmentLoss
from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.periods import Ring, charted_classes, digest
from monitor.prometheus.samples import Block
from monitor.results import VersionResult
from monitor.tables import Windows
from monitor.windows import SECOND, Span

MOST_FALLS = 10  # per class; each costs 6 series
MOST_CLASSES = 3  # each takes a search of its own
_REMEMBERED_MODELS = 1_000


@dataclass
class _LastSearch:
    model: Model | None = None
    subject: object = None
    blocks: Sequence[Block] = ()


@lru_cache(maxsize=_REMEMBERED_MODELS)
def _last_search(model_name: str) -> _LastSearch:
    return _LastSearch()


def segment_fall_blocks(model: Model, version: VersionResult, closed: Windows) -> Sequence[Block]:
    """The search reads the state, so it is repeated only when the closed windows have changed. Raises StateError."""
    if not (model.segments and len(closed)):
        return ()
    names, last = charted_classes(model, version)[:MOST_CLASSES], _last_search(model.name)
    subject = names, digest(closed.start, closed.final, closed.newest_label, closed.confusion.weight)
    if last.model is not model or last.subject != subject:
        end = int(closed.end[-1])
        last.blocks = list(_search(model, version, names, Span(end - Ring.of(model).reach, end)))
        last.model, last.subject = model, subject
    return last.blocks


def _search(model: Model, version: VersionResult, names: Sequence[str], span: Span) -> Iterator[Block]:
    for name in names:
        ranking = rank_segments(model, version, model.classes.index(name), span, searches=len(names))
        losses = [*ranking.fallen, *ranking.suspected][:MOST_FALLS]
        rows = [(model.name, name, one.column, one.value) for one in losses]
        falls = [one if isinstance(one, SegmentFall) else None for one in losses]
        yield Block.of(catalog.FALL_LOST, rows, [one.lost for one in losses])
        yield Block.of(catalog.FALL_STATE, rows, list(map(_state_code, losses)))
        yield Block.of(catalog.FALL_START, rows, [one.span.start / SECOND for one in losses])
        yield Block.of(catalog.FALL_END, rows, [one.span.end / SECOND for one in losses])
        yield Block.of(catalog.FALL_RECALL, rows, [one and one.rate for one in falls])
        yield Block.of(catalog.FALL_USUAL, rows, [one and one.usual for one in falls])


def _state_code(loss: SegmentLoss) -> int:
    return int(loss.provisional) if isinstance(loss, SegmentFall) else 2
