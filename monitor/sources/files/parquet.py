"""Parquet files stay views, one for each schema."""

from collections.abc import Collection, Iterator, Sequence

import duckdb

from monitor.sources.casts.columns import describe, unique_name
from monitor.sources.casts.typed import Prunable
from monitor.sources.files.batch import FileBatch
from monitor.sources.files.encryption import refuse_encrypted_columns, refuse_encrypted_file
from monitor.sources.nested import SourceColumn
from monitor.sources.nested.values import Value
from monitor.sources.nested.walking import field
from monitor.sources.relation import quoted

_NOT_THE_FILES_FAULT = (duckdb.InterruptException, duckdb.OutOfMemoryException)


def is_parquet(batch: FileBatch, position: int) -> bool:
    """For a file whose name does not say."""
    try:
        batch.db.execute(f"SELECT count(*) FROM parquet_schema({batch.path_list([position])})")
    except _NOT_THE_FILES_FAULT:
        raise
    except (duckdb.Error, UnicodeError):
        refuse_encrypted_file(batch, position)
        return False
    return True


def read_parquet(batch: FileBatch, positions: Sequence[int]) -> Iterator[Prunable]:
    batch.db.execute("SET parquet_metadata_cache = true")
    for group in _by_schema(batch, positions):
        paths = batch.path_list(group)
        try:
            stored = describe(batch.db, f"FROM read_parquet({batch.path_list(group[:1])}, hive_partitioning = false)")
        except _NOT_THE_FILES_FAULT:
            raise
        except (duckdb.Error, UnicodeError):
            for position in group:
                refuse_encrypted_file(batch, position)
                if not _has_no_columns(batch.paths[position]):
                    batch.skip_unreadable(position, "a Parquet file")
            continue
        # Writers leave NaN out of a column's statistics, from which DuckDB would conclude that every score is sound.
        scan, index = f"read_parquet({paths}, hive_partitioning = false, can_have_nan = true)", "file_index"
        if "file_index" in map(str.lower, stored):  # it hides DuckDB's own
            name = unique_name()
            scan, index = f"{scan[:-1]}, filename = '{name}')", f"(list_position({paths}, {name}) - 1)"
        columns = [SourceColumn(name, f"scan.{quoted(name)}", type_name) for name, type_name in stored.items()]
        if batch.request.zone.key != "UTC" and any("TIMESTAMP" in type_name for type_name in stored.values()):
            columns = _with_spark_times(batch, group[0], columns)
        refuse_encrypted_columns(batch, group, stored)
        yield batch.relation(scan, columns, group, index=index)


def _has_no_columns(path: str) -> bool:
    """As pandas saves an empty DataFrame. The engine refuses such a file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return not pq.read_metadata(path).num_columns
    except (pa.ArrowException, OSError, UnicodeError):
        return False


def _with_spark_times(batch: FileBatch, position: int, columns: Sequence[SourceColumn]) -> list[SourceColumn]:
    """Spark and Hive store instants as INT96, which the engine reads as times without a zone."""
    schema = f"SELECT name FROM parquet_schema({batch.path_list([position])}) WHERE type = 'INT96'"
    instants = {name for (name,) in batch.db.execute(schema).fetchall()}
    if not instants:
        return list(columns)
    values = [_zoned(Value(one.sql, batch.db.sqltype(one.type)), one.name, instants) for one in columns]
    scan = f"read_parquet({batch.path_list([position])}, hive_partitioning = false) AS scan"
    types = describe(batch.db, f"SELECT {', '.join(f'{sql} AS c{at}' for at, sql in enumerate(values))} FROM {scan}")
    return [
        SourceColumn(column.name, sql, type_name)
        for column, sql, type_name in zip(columns, values, types.values(), strict=True)
    ]


def _zoned(value: Value, name: str, instants: Collection[str]) -> str:
    """SQL for the value with those times as instants, also within structs and lists."""
    if value.type.id == "timestamp" and name in instants:
        return f"make_timestamptz(epoch_us({value.sql}))"
    if value.is_list and (item := _zoned(Value("item", value.parts["child"]), "element", instants)) != "item":
        return f"list_transform({value.sql}, lambda item: {item})"
    fields = {key: _zoned(field(value, key), key, instants) for key in value.fields}
    changes = ", ".join(f"{quoted(key)} := {sql}" for key, sql in fields.items() if sql != field(value, key).sql)
    if not changes:
        return value.sql
    return f"CASE WHEN {value.sql} IS NOT NULL THEN struct_update({value.sql}, {changes}) END"


def _by_schema(batch: FileBatch, positions: Sequence[int]) -> list[list[int]]:
    """One scan would cast every file to the first one's types, and round 0.4 to 0."""
    if len(positions) == 1:
        return [list(positions)]
    try:
        schemas = batch.db.execute(
            "SELECT file_name, sum(hash(column_id, name, type, converted_type, logical_type, scale, precision)) "
            f"FROM parquet_schema({batch.path_list(positions)}) GROUP BY file_name"
        ).fetchall()
    except _NOT_THE_FILES_FAULT:
        raise
    except (duckdb.Error, UnicodeError):
        half = len(positions) // 2
        return _by_schema(batch, positions[:half]) + _by_schema(batch, positions[half:])
    schema_of = dict(schemas)
    groups: dict[int, list[int]] = {}
    for position in positions:
        groups.setdefault(schema_of[batch.paths[position]], []).append(position)
    return list(groups.values())
