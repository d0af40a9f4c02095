"""SQL from the columns of a data file to the table's present ones, which may have been renamed, added or dropped."""

from collections.abc import Iterable

import pyarrow as pa

from monitor.sources.casts.columns import literal
from monitor.sources.relation import quoted
from monitor.sources.tables.snapshot import TableColumn


def find_stored(column: TableColumn, stored: Iterable[pa.Field]) -> int | None:
    """The position of the column among a file's fields."""
    names = [name.lower() for name in column.stored_names]
    for position, field in enumerate(stored):
        field_id = (field.metadata or {}).get(b"PARQUET:field_id")
        if field.name.lower() in names if field_id is None or column.id is None else int(field_id) == column.id:
            return position
    return None


def projected(sql: str, stored: pa.DataType, column: TableColumn, wanted: pa.DataType, depth: int = 0) -> str:
    """A value that casts to the `wanted` type."""
    item = f"item_{depth}"
    if pa.types.is_timestamp(wanted) and pa.types.is_timestamp(stored) and bool(wanted.tz) != bool(stored.tz):
        # Such as Spark's INT96. A cast would take it for a time on the model's wall clock.
        return f"make_timestamp{'tz' if wanted.tz else ''}(epoch_us({sql}))"
    if not column.children:
        return sql
    if pa.types.is_struct(wanted):
        fields = ", ".join(
            f"{quoted(child.name)} := {_field(sql, stored, child, field.type, depth)}"
            for child, field in zip(column.children, wanted, strict=True)
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN struct_pack({fields}) END"
    if pa.types.is_map(wanted):
        key_column, value_column = column.children
        key = projected(f"{item}['key']", stored.key_type, key_column, wanted.key_type, depth + 1)
        value = projected(f"{item}['value']", stored.item_type, value_column, wanted.item_type, depth + 1)
        return (
            f"map_from_entries(list_transform(map_entries({sql}), lambda {item}: {{'key': {key}, 'value': {value}}}))"
        )
    element = projected(item, stored.value_type, column.children[0], wanted.value_type, depth + 1)
    return sql if element == item else f"list_transform({sql}, lambda {item}: {element})"


def _field(sql: str, stored: pa.StructType, column: TableColumn, wanted: pa.DataType, depth: int) -> str:
    position = find_stored(column, stored)
    if position is None:
        return "NULL" if column.default is None else literal(column.default)
    field = stored.field(position)
    return projected(f"struct_extract({sql}, {literal(field.name)})", field.type, column, wanted, depth)
