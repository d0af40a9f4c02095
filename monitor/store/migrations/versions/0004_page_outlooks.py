"""Pages get room for the spread of all their rows' scores. It stays empty in the pages that are already there."""

from alembic import op
from sqlalchemy import Column, LargeBinary

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for kind in ("window", "segment", "reference"):
        op.add_column(f"recallwatch_{kind}_pages", Column("outlooks", LargeBinary))
