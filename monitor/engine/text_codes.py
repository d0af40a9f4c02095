"""Numbers in place of a column's texts, since text is slow to hand to NumPy. Each distinct text is tidied only once."""

from dataclasses import dataclass

from monitor.engine.grouping import Coded
from monitor.engine.runner import Runner
from monitor.sources.casts.columns import unique_name
from monitor.sources.relation import Relation

_SEARCHED_IN_A_LIST = 32  # up to here that is quicker than an ENUM, and far quicker on Parquet's dictionaries


@dataclass(frozen=True, eq=False)
class TextCodes:
    sql: str  # for a row's position among the column's distinct texts
    coded: Coded  # what each of those texts means


class DistinctTexts:
    """The texts that a column holds. `meaning` is SQL for the tidied value, and is never NULL."""

    def __init__(self, runner: Runner, source: Relation, alias: str, meaning: str) -> None:
        self._runner, self._table = runner, unique_name()
        self._text = f"coalesce(CAST({alias} AS VARCHAR), '')"
        # Values that compare equal may still be written differently, as 0.0 and -0.0 are.
        distinct = alias if source.types[alias] == "VARCHAR" else f"{alias}, CAST({alias} AS VARCHAR)"
        written = f"SELECT {alias}, CAST({alias} AS VARCHAR) AS text FROM ({source.sql}) AS every GROUP BY {distinct}"
        runner.fetch(
            f"CREATE TEMP TABLE {self._table} AS SELECT coalesce(text, '') AS text, min({meaning}) AS meaning "
            f"FROM ({written}) AS written GROUP BY ALL"
        )
        self._alias = alias

    def count_meanings(self) -> int:
        return self._runner.number(f"SELECT count(DISTINCT meaning) FROM {self._table}")

    def codes(self) -> TextCodes:
        db, table = self._runner.db, self._table
        meanings = [meaning for (meaning,) in db.execute(f"SELECT meaning FROM {table} ORDER BY text").fetchall()]
        if len(meanings) > _SEARCHED_IN_A_LIST:
            db.execute(f"CREATE TYPE {table}_texts AS ENUM (SELECT text FROM {table} ORDER BY text)")
            return TextCodes(f"enum_code(CAST({self._text} AS {table}_texts))", Coded.of(meanings))
        db.execute(f"SET VARIABLE {table} = (SELECT coalesce(list(text ORDER BY text), ['']) FROM {table})")
        # NULL counts as the empty text, which sorts first.
        position = f"list_position(getvariable('{table}'), CAST({self._alias} AS VARCHAR))"
        return TextCodes(f"coalesce({position}, 1) - 1", Coded.of(meanings))
