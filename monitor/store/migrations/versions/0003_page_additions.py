"""Pages get room for the columns that summaries have gained. It stays empty in the pages that are already there."""

from alembic import op
from sqlalchemy import Column, LargeBinary

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for kind in ("window", "segment", "reference"):
        op.add_column(f"recallwatch_{kind}_pages", Column("additions", LargeBinary))
