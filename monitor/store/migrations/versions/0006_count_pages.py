"""A table for the counts of segment pages. The writer fills it."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "recallwatch_count_pages",
        Column("record", Text, primary_key=True),
        Column("class_index", Integer, primary_key=True, autoincrement=False),
        Column("day", Integer, primary_key=True, autoincrement=False),
        Column("page_checksum", BigInteger, nullable=False),
        Column("checksum", BigInteger, nullable=False),
        Column("summaries", Integer, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
