"""The tables of the state, and bringing a database to their version."""

from pathlib import Path

from monitor.errors import StateError
from monitor.store.connection import Connection

REVISION = "0001"
MIGRATIONS = Path(__file__).parent / "migrations"

# What the migrations lead to. Importing Alembic takes longer than most refreshes, so a new state is made directly.
_TABLES = """
    CREATE TABLE recallwatch_models (name TEXT NOT NULL PRIMARY KEY, standing TEXT NOT NULL);
    CREATE TABLE recallwatch_records (
        key TEXT NOT NULL PRIMARY KEY, model TEXT NOT NULL, definition TEXT NOT NULL, last_success BIGINT NOT NULL,
        fields TEXT NOT NULL
    );
    CREATE TABLE recallwatch_pages (
        record TEXT NOT NULL, day INTEGER NOT NULL, checksum BIGINT NOT NULL, header TEXT NOT NULL,
        numbers {binary} NOT NULL, sketches {binary} NOT NULL, PRIMARY KEY (record, day)
    );
    CREATE TABLE recallwatch_events (
        position {counter} NOT NULL PRIMARY KEY, model TEXT NOT NULL, digest TEXT NOT NULL, event TEXT NOT NULL
    );
    CREATE INDEX ix_recallwatch_events_model ON recallwatch_events (model);
    CREATE TABLE IF NOT EXISTS alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY);
    INSERT INTO alembic_version VALUES ('{revision}')
"""


def revision_of(connection: Connection, place: str) -> str | None:
    """None for a database that holds no state yet. A version that this release does not know is refused."""
    if not connection.has_table("alembic_version") or not (rows := connection.run("SELECT * FROM alembic_version")):
        return None
    revision = str(rows[0][0])
    if revision not in (path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py")):
        raise StateError(
            f"{place}: this state has version {revision}, from a newer release of recallwatch or from another program; "
            f"this release knows up to {REVISION}. It was left untouched. Upgrade recallwatch, or set another `state`."
        )
    return revision


def prepare(connection: Connection, place: str) -> None:
    """Claims the database for writing, and creates or upgrades its tables."""
    with connection.transaction():
        revision = revision_of(connection, place)
    connection.claim()
    if revision is None:
        script = _TABLES.format(binary=connection.binary_type, counter=connection.counter_type, revision=REVISION)
        with connection.transaction():
            for statement in script.split(";"):
                connection.run(statement)
    elif revision != REVISION:
        upgrade(connection)


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    with connection.migration() as transaction:
        config = Config(attributes={"connection": transaction})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, REVISION)
