"""The tables of the state, and bringing a database to their version."""

from pathlib import Path

from sqlalchemy import BigInteger, Column, Connection, Integer, LargeBinary, MetaData, String, Table, Text, inspect

from monitor.errors import StateError

REVISION = "0001"
MIGRATIONS = Path(__file__).parent / "migrations"

metadata = MetaData()

models = Table(
    "recallwatch_models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("standing", Text, nullable=False),
)
records = Table(
    "recallwatch_records",
    metadata,
    Column("key", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("definition", Text, nullable=False),
    Column("last_success", BigInteger, nullable=False),
    Column("fields", Text, nullable=False),
)
pages = Table(
    "recallwatch_pages",
    metadata,
    Column("record", Text, primary_key=True),
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("checksum", BigInteger, nullable=False),
    Column("header", Text, nullable=False),
    Column("numbers", LargeBinary, nullable=False),
    Column("sketches", LargeBinary, nullable=False),
)
events = Table(
    "recallwatch_events",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("model", Text, nullable=False, index=True),
    Column("digest", Text, nullable=False),
    Column("event", Text, nullable=False),
)

# Alembic's own table. Importing Alembic takes longer than most refreshes, so only an upgrade does.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision_of(connection: Connection, place: str) -> str | None:
    """None for a database that holds no state yet. A version that this release does not know is refused."""
    if not inspect(connection).has_table(version.name):
        return None
    revision: str | None = connection.scalar(version.select())
    if revision not in (None, *(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))):
        raise StateError(
            f"{place}: this state has version {revision}, from a newer release of recallwatch or from another program; "
            f"this release knows up to {REVISION}. It was left untouched. Upgrade recallwatch, or set another `state`."
        )
    return revision


def create(connection: Connection) -> None:
    metadata.create_all(connection, checkfirst=False)
    version.create(connection, checkfirst=True)
    connection.execute(version.insert().values(version_num=REVISION))


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, REVISION)
