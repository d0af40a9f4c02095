"""Which revision of the stored format a database holds, and bringing it to this release's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, MetaData, NullPool, create_engine, insert, inspect, select

from monitor.errors import StateError
from monitor.store.location import Location
from monitor.store.schema import METADATA, VERSION

REVISION = "0006"
MIGRATIONS = Path(__file__).parent / "migrations"


def revision_of(connection: Connection, location: Location) -> str | None:
    """None for a database that holds no state yet. A revision that this release does not know is refused."""
    if not inspect(connection).has_table(VERSION.name):
        return None
    revision: str | None = connection.scalar(select(VERSION.c.version_num))
    if revision in (None, REVISION) or revision in _known_revisions():
        return revision
    raise StateError(
        f"{location}: this state has version {revision}, from a newer release of recallwatch or from another program; "
        f"this release knows up to {REVISION}. It was left untouched. Upgrade recallwatch, or set another `state`."
    )


def create_tables(connection: Connection) -> None:
    """Makes directly what the migrations lead to, because importing Alembic takes longer than most refreshes."""
    METADATA.create_all(connection)
    connection.execute(insert(VERSION).values(version_num=REVISION))


def upgrade(connection: Connection, revision: str) -> None:
    """Runs the migrations up to the revision, within the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


@contextmanager
def upgraded_copy(original: Connection, revision: str) -> Iterator[Connection]:
    """An older state, copied into memory and upgraded there: only its writer may change it."""
    with create_engine("sqlite://", poolclass=NullPool).begin() as copy:
        upgrade(copy, revision)
        tables = MetaData()
        tables.reflect(copy, only=lambda name, _: name != VERSION.name)
        for table in tables.sorted_tables:
            with original.execute(select(table).execution_options(yield_per=16)) as result:
                for rows in result.partitions():
                    copy.execute(insert(table), [row._asdict() for row in rows])
        upgrade(copy, REVISION)
        yield copy


def _known_revisions() -> list[str]:
    return [path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py")]
