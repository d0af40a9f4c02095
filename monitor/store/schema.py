"""The tables of the state. A change to them, or to the format of a page or a document, needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, MetaData, String, Table, Text

METADATA = MetaData()


def _page_table(name: str, *keys: Column[int]) -> Table:
    return Table(
        name,
        METADATA,
        Column("record", Text, primary_key=True),
        *keys,
        Column("checksum", BigInteger, nullable=False),
        Column("header", Text, nullable=False),
        Column("numbers", LargeBinary, nullable=False),
        Column("cells", LargeBinary, nullable=False),
        Column("sketches", LargeBinary, nullable=False),
        Column("additions", LargeBinary),
        Column("outlooks", LargeBinary),
    )


def _day() -> Column[int]:
    """The UTC day since 1970 on which a page's windows start."""
    return Column("day", Integer, primary_key=True, autoincrement=False)


# One row for each shape that a model has had.
RECORDS = Table(
    "recallwatch_records",
    METADATA,
    Column("key", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("definition", Text, nullable=False),
    Column("last_success", BigInteger, nullable=False),
    Column("as_of", BigInteger, nullable=False),
    Column("basis", Text, nullable=False),
    Column("quality", Text, nullable=False),
    Column("has_lost_segments", Boolean, nullable=False),
)
WINDOW_PAGES = _page_table("recallwatch_window_pages", _day())
SEGMENT_PAGES = _page_table("recallwatch_segment_pages", _day())
REFERENCE_PAGES = _page_table("recallwatch_reference_pages")
# Derived from the segment pages, which are read instead if a count page is missing or damaged.
COUNT_PAGES = Table(
    "recallwatch_count_pages",
    METADATA,
    Column("record", Text, primary_key=True),
    Column("class_index", Integer, primary_key=True, autoincrement=False),
    _day(),
    Column("page_checksum", BigInteger, nullable=False),  # of the segment page that it was made from
    Column("checksum", BigInteger, nullable=False),
    Column("summaries", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
PROFILE_PAGES = Table(
    "recallwatch_profile_pages",
    METADATA,
    Column("record", Text, primary_key=True),
    _day(),
    Column("checksum", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)
CHECKPOINTS = Table(
    "recallwatch_checkpoints",
    METADATA,
    Column("record", Text, primary_key=True),
    Column("checksum", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

EVENTS = Table(
    "recallwatch_events",
    METADATA,
    Column("position", Integer, primary_key=True),
    Column("model", Text, nullable=False, index=True),
    Column("digest", Text, nullable=False),
    Column("event", Text, nullable=False),
)
# What the event log last said of each model.
MODELS = Table(
    "recallwatch_models",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("settings", Text, nullable=False),
    Column("alerts", Text, nullable=False),
)

VERSION = Table("alembic_version", METADATA, Column("version_num", String(32), primary_key=True))
