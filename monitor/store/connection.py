"""What the state needs of a database."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import sqlalchemy


class Connection(Protocol):
    binary_type: str
    counter_type: str

    def run(self, sql: str, **values: Any) -> list[Any]:
        """The rows of a statement, whose parameters are written `:name`."""

    def run_each(self, sql: str, rows: list[Mapping[str, Any]]) -> None: ...

    def has_table(self, name: str) -> bool: ...

    def transaction(self) -> AbstractContextManager[Any]:
        """All or nothing, and one consistent view."""

    def migration(self) -> AbstractContextManager["sqlalchemy.Connection"]:
        """A transaction for Alembic."""

    def claim(self) -> None:
        """Makes this the one writer."""

    def close(self) -> None: ...
