"""The sections of a config that say where rows are and how they are written."""

import codecs
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo, model_validator

from monitor.config.catalogs import Catalog, parse_catalog
from monitor.config.urls import normalise_url, settle_url
from monitor.config.values import Location, Misfit, Name, Section

BUCKETS = ("s3://", "gs://", "abfss://", "abfs://", "az://")


@dataclass(frozen=True, eq=False)
class Frame:
    """A DataFrame that the Python API passes in place of a path."""

    table: Any


def _frame(value: Any) -> Frame:
    if not isinstance(value, Frame):
        raise ValueError("This key is for the Python API. In a config, use `path` or `url`.")
    return value


def _encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, UnicodeError):
        raise ValueError(f"{name!r} is not a text encoding. Try utf-8, utf-16, windows-1252 or gbk.") from None
    return codecs.lookup(name).name


def _delimiter(value: Any) -> str:
    text = "\t" if value in ("tab", r"\t") else value
    if not isinstance(text, str) or len(text) != 1 or text in '"\r\n\0' or not text.isascii():
        raise ValueError('Write one character in quotes, such as ";", or the word tab.')
    return text


def _url(url: str, info: ValidationInfo) -> str:
    if not re.match(r"[\w+.-]+://|\$\{", url):
        raise ValueError(
            "This is not a URL. Write it as postgresql://user:password@host/database; a file goes in `path`."
        )
    return settle_url(url, info)


class SourceConfig(Section):
    path: Location | None = Field(
        default=None,
        description="A file, folder, glob, Delta table or Iceberg table. It may start with `s3://`, `gs://` or "
        "`abfss://`.",
        examples=["logs/*.jsonl.gz"],
    )
    url: Annotated[Name, AfterValidator(_url)] | None = Field(
        default=None,
        repr=False,
        description="The SQLAlchemy URL of a database. Give `table` or `query` with it. Paths in its options must be "
        "absolute.",
        examples=["postgresql://me:${PASSWORD}@db/logs"],
    )
    frame: Annotated[Frame, PlainValidator(_frame)] | None = Field(
        default=None, repr=False, description="A DataFrame. Only the Python API can give one."
    )
    catalog: Annotated[Catalog, PlainValidator(parse_catalog)] | None = Field(
        default=None,
        description="The Iceberg catalog that holds `table`: its name, its URI, or its pyiceberg properties.",
    )
    table: Name | None = Field(default=None, description="The table to read from `url` or `catalog`.")
    query: Name | None = Field(
        default=None,
        description="SQL whose result is read in place of a table. Over files it is DuckDB's SQL, and the files are "
        "called `source`.",
        examples=["SELECT * FROM source WHERE env = 'prod'"],
    )
    time_format: Name | None = Field(
        default=None,
        description="How times are written, if the data does not show it: a strptime pattern, `epoch_s`, `epoch_ms`, "
        "`epoch_us`, `epoch_ns`, `epoch_days` or `excel`.",
        examples=['"%d/%m/%Y %H:%M"'],
    )
    encoding: Annotated[Name, AfterValidator(_encoding)] | None = Field(
        default=None, description="The encoding of text files that are not UTF-8.", examples=["windows-1252"]
    )
    delimiter: Annotated[str, PlainValidator(_delimiter)] | None = Field(
        default=None,
        description="The character between fields, or the word `tab`. Commas, semicolons, tabs and bars are detected.",
        examples=['" "'],
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, if the file does not show what a number such as 1,234 means."
    )
    sheet: Name | None = Field(default=None, description="The sheet of a workbook, if several sheets have the columns.")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(place is not None for place in (self.path, self.url, self.catalog, self.frame)) != 1:
            raise Misfit(
                "Give either `path` (a file, folder, glob or table), `url` (a database) or `catalog` (Iceberg)."
            )
        if self.url and (self.table is None) == (self.query is None):
            raise Misfit("With `url`, give either `table` or `query`.", "url")
        if self.catalog and not self.table:
            raise Misfit("With `catalog`, give the `table`, as namespace.name.", "catalog")
        if self.table and not (self.url or self.catalog):
            raise Misfit(
                "`table` goes with `url` or `catalog`. Over files, use `query`, which sees them as `source`.", "table"
            )
        if self.path and "://" in self.path and not self.path.startswith(BUCKETS):
            normalise_url(self.path)
            raise Misfit(
                "`path` takes a local path, s3://, gs://, abfss:// or az://. A database goes in `url`.", "path"
            )
        return self
