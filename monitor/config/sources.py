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
    path: Location | None = None
    url: Annotated[Name, AfterValidator(_url)] | None = Field(None, repr=False)
    frame: Annotated[Frame, PlainValidator(_frame)] | None = Field(None, repr=False)
    catalog: Annotated[Catalog, PlainValidator(parse_catalog)] | None = None
    table: Name | None = None
    query: Name | None = None
    time_format: Name | None = None
    encoding: Annotated[Name, AfterValidator(_encoding)] | None = None
    delimiter: Annotated[str, PlainValidator(_delimiter)] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Name | None = None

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
