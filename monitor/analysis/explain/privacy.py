"""An explanation as it may go over HTTP.

Values are shown of the columns that the config lists in `segments` or `inputs`, and of an input's texts only the common
ones. A column that `explain` picked for itself may hold anything, so it is only named.
"""

from dataclasses import replace

from monitor.analysis.explain.causes import BrokenInput, Cause, ChangedMix, FallenSegment
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.explanation import Explanation
from monitor.checks.inputs.describing import is_common
from monitor.refresh.cases import Texts
from monitor.tables import MISSING
from monitor.windows import ALL_TIME

WITHHELD = "(withheld)"

_WITHOUT_VALUES = {"category": "has new categories", "stuck": "is stuck at one value"}  # no other change quotes any


def without_private_values(found: Explanation) -> Explanation:
    inputs = {one: _input(found, one) for one in found.inputs}

    def shown(cause: Cause) -> Cause:
        if isinstance(cause, BrokenInput):
            return replace(cause, input=inputs[cause.input])
        return _conditions(found, cause) if isinstance(cause, FallenSegment | ChangedMix) else cause

    return replace(
        found,
        segment=_segment(found, found.segment),
        inputs=tuple(inputs.values()),
        causes=tuple(map(shown, found.causes)),
    )


def _is_listed(found: Explanation, column: str) -> bool:
    return column in found.model.segments or (found.model.inputs != "auto" and column in found.model.inputs)


def _may_show(found: Explanation, column: str, value: str) -> bool:
    if column in found.model.segments or value == MISSING:
        return True
    if not _is_listed(found, column):
        return False
    rows = found.ground.rows.between(*(found.fall.span if found.fall else ALL_TIME))
    values = rows.column(column)
    return not isinstance(values, Texts) or bool(is_common(values.is_among(value).sum(), len(values)))


def _segment(found: Explanation, segment: tuple[str, str] | None) -> tuple[str, str] | None:
    return segment if segment is None or _may_show(found, *segment) else (segment[0], WITHHELD)


def _input(found: Explanation, one: ChangedInput) -> ChangedInput:
    may_quote = one.column in found.model.segments or (_is_listed(found, one.column) and not one.quotes_rare_text)
    words = one.words if may_quote else _WITHOUT_VALUES.get(one.change, one.words)
    return replace(one, words=words, segment=_segment(found, one.segment))


def _conditions(found: Explanation, cause: FallenSegment | ChangedMix) -> Cause:
    where = {column: value if _may_show(found, column, value) else WITHHELD for column, value in cause.where.items()}
    # A range, such as "< 5", brings its own sign.
    words = (
        f"{column} {value}" if f"{column} {value}" in cause.description else f"{column} = {value}"
        for column, value in where.items()
    )
    return replace(cause, where=where, description=" and ".join(words))
