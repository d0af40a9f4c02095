"""Puts Arrow tables into each kind of source, and returns the config keys that read them."""

import itertools
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

ZONED, NAIVE = pa.timestamp("us", "UTC"), pa.timestamp("us")
WIDE = pa.decimal128(24, 2)

_COMMON_TYPES = {
    pa.int64(): "bigint",
    pa.float64(): "double precision",
    pa.float32(): "real",
    pa.bool_(): "boolean",
    pa.string(): "varchar(100)",
    pa.binary(): "bytea",
    pa.date32(): "date",
    WIDE: "decimal(24, 2)",
    ZONED: "timestamp(6) with time zone",
    NAIVE: "timestamp(6)",
}
_serial = itertools.count()


class System:
    types = _COMMON_TYPES
    quote = '"'

    def __init__(self, server):
        self.server = server

    def put(self, table, source=None):
        """With the `source` that an earlier call returned, the rows replace that table's."""
        name = source["table"] if source else f"rows_{id(self)}_{next(_serial)}"
        self.execute(f"DROP TABLE IF EXISTS {name}")
        self.fill(name, table)
        return {"url": self.url, "table": name}

    @property
    def url(self):
        return self.server.url

    def execute(self, sql):
        self.server.query(sql)

    def quoted(self, name):
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def create(self, name, table):
        columns = ", ".join(f"{self.quoted(field.name)} {self.types[field.type]}" for field in table.schema)
        self.execute(f"CREATE TABLE {name} ({columns})")


class Files:
    def __init__(self, folder):
        self.folder = folder

    def put(self, table, source=None):
        path = source["path"] if source else str(self.folder / f"rows_{next(_serial)}.parquet")
        pq.write_table(table, path)
        return {"path": path}


class S3(System):
    def put(self, table, source=None):
        content = pa.BufferOutputStream()
        pq.write_table(table, content)
        key = source["path"].rpartition("/")[2] if source else f"rows_{next(_serial)}.parquet"
        return {"path": self.server.put(key, content.getvalue().to_pybytes())}


class SQLite(System):
    types = _COMMON_TYPES | {WIDE: "text", ZONED: "datetime"}

    @property
    def url(self):
        return f"sqlite:///{self.server / 'rows.db'}"

    def execute(self, sql, rows=((),)):
        with closing(sqlite3.connect(self.server / "rows.db")) as connection, connection:
            for row in rows:
                connection.execute(sql, row)

    def fill(self, name, table):
        self.create(name, table)
        rows = ([str(value) if isinstance(value, date | Decimal) else value for value in row] for row in _rows(table))
        self.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * table.num_columns)})", rows)


class PostgreSQL(System):
    def fill(self, name, table):
        self.create(name, table)
        with self.server.connect() as connection, connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in _rows(table):
                copy.write_row(row)


class MariaDB(System):
    types = _COMMON_TYPES | {
        pa.float32(): "float",
        ZONED: "timestamp(6) NULL",
        NAIVE: "datetime(6)",
        pa.binary(): "binary(16)",
    }
    quote = "`"

    def fill(self, name, table):
        self.create(name, table)
        with self.server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SET time_zone = '+00:00'")
            cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * table.num_columns)})", _rows(table))


class Trino(System):
    def fill(self, name, table):
        """As one JSON text per statement, which Trino plans far faster than thousands of VALUES."""
        self.create(name, table)
        casts = ", ".join(f"CAST(row[{n}] AS {self.types[field.type]})" for n, field in enumerate(table.schema, 1))
        for part in table.to_batches(max(1, 20_000 // table.num_columns)):
            text = json.dumps([[_text(value) for value in row] for row in _rows(part)]).replace("'", "''")
            rows = f"UNNEST(CAST(json_parse('{text}') AS array(array(varchar)))) AS texts(row)"
            self.execute(f"INSERT INTO {name} SELECT {casts} FROM {rows}")


class Spark(System):
    quote = "`"

    def fill(self, name, table):
        with self.server.session() as session:
            session.conf.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
            session.createDataFrame(table).repartition(2).write.saveAsTable(name)


def _rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _text(value):
    if isinstance(value, datetime) and value.tzinfo:
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
    return None if value is None else str(value)
