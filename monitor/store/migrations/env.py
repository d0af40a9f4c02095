"""Alembic runs this to apply the migrations, inside the transaction that `revisions.upgrade` was given."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
