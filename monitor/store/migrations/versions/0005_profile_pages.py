"""A table for the profiles of inputs."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "recallwatch_profile_pages",
        Column("record", Text, primary_key=True),
        Column("day", Integer, primary_key=True, autoincrement=False),
        Column("checksum", BigInteger, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
