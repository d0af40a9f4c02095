"""Models, their records, the pages of those, and the event log."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "recallwatch_models",
        Column("name", Text, primary_key=True),
        Column("standing", Text, nullable=False),
    )
    op.create_table(
        "recallwatch_records",
        Column("key", Text, primary_key=True),
        Column("model", Text, nullable=False),
        Column("definition", Text, nullable=False),
        Column("last_success", BigInteger, nullable=False),
        Column("fields", Text, nullable=False),
    )
    op.create_table(
        "recallwatch_pages",
        Column("record", Text, primary_key=True),
        Column("day", Integer, primary_key=True, autoincrement=False),
        Column("checksum", BigInteger, nullable=False),
        Column("header", Text, nullable=False),
        Column("numbers", LargeBinary, nullable=False),
        Column("sketches", LargeBinary, nullable=False),
    )
    op.create_table(
        "recallwatch_events",
        Column("position", Integer, primary_key=True),
        Column("model", Text, nullable=False, index=True),
        Column("digest", Text, nullable=False),
        Column("event", Text, nullable=False),
    )
