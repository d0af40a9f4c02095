"""One relation from those of files that differ in format, columns or types."""

from collections.abc import Mapping, Sequence

from monitor.sources.casts.columns import EMPTY_TYPES, FLOATS, INTEGERS
from monitor.sources.casts.typed import Prunable
from monitor.sources.relation import Kind, Wanted, quoted


def union(parts: Sequence[Prunable], columns: Sequence[Wanted]) -> Prunable:
    if len(parts) == 1:
        return parts[0]
    if not parts:
        types = {wanted.alias: EMPTY_TYPES[wanted.kind] for wanted in columns if not wanted.optional}
        return Prunable(f"SELECT 0 AS file{_conformed({}, types)} WHERE false", types)
    inputs = {alias: name for part in parts for alias, name in part.inputs.items()}
    kinds = {wanted.alias: wanted.kind for wanted in columns} | dict.fromkeys(inputs, Kind.INPUT)
    types = {
        alias: _common_type(kind, found)
        for alias, kind in kinds.items()
        if (found := {part.types[alias] for part in parts if alias in part.types})
    }

    def roughly(start: int | None, end: int | None) -> str:
        selects = ((part.types, part.roughly(start, end) if part.roughly else part.sql) for part in parts)
        return " UNION ALL ".join(f"SELECT file{_conformed(own, types)} FROM ({select})" for own, select in selects)

    return Prunable(f"SELECT * FROM ({roughly(None, None)})", types, inputs=inputs, roughly=roughly)


def _common_type(kind: Kind, types: set[str]) -> str:
    if len(types) == 1:
        return next(iter(types))
    if types <= INTEGERS - {"UHUGEINT"}:
        return "HUGEINT" if types & {"UBIGINT", "HUGEINT"} else "BIGINT"
    return "DOUBLE" if kind is Kind.NUMBER or types <= FLOATS else "VARCHAR"


def _conformed(own: Mapping[str, str], types: Mapping[str, str]) -> str:
    return "".join(f", {_as(quoted(alias), own.get(alias), to)} AS {quoted(alias)}" for alias, to in types.items())


def _as(column: str, own: str | None, common: str) -> str:
    if own == common or own is None:
        return column if own else f"NULL::{common}"
    if own in FLOATS and common == "VARCHAR":
        whole = f"TRY_CAST({column} AS HUGEINT)"
        return f"CASE WHEN {whole} = {column} THEN {whole}::VARCHAR WHEN NOT isnan({column}) THEN {column}::VARCHAR END"
    # Through text, a FLOAT 0.31 stays level with a threshold of 0.31.
    return f"{column}::VARCHAR::DOUBLE" if own == "FLOAT" else f"{column}::{common}"
