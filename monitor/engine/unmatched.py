"""Ids to show for outcomes that match no prediction. They quote data, so they are for the terminal and the log only."""

from monitor.engine import expressions
from monitor.engine.interface import Engine
from monitor.engine.query import Query
from monitor.sources.relation import Relation

_LONGEST = 80


def unmatched_example(engine: Engine) -> str:
    """An unmatched outcome's id beside a prediction's. The engine has surveyed the ids."""
    query = engine.query
    assert query.outcomes
    rows = query.unmatched_outcomes or _joined_to_nothing(query, query.outcomes)
    found = engine.fetch(f"SELECT {written_ids(query, query.outcomes)} FROM ({rows}) AS unmatched LIMIT 1")
    parts = [found[alias].tolist() for alias in _written_aliases(query)]
    return beside_a_prediction(engine, [part[0] for part in parts]) if parts[0] else ""


def beside_a_prediction(engine: Engine, outcome_id: list[str | None]) -> str:
    """Only the outcome's id, if no prediction was opened."""
    query = engine.query
    outcome = "an outcome has no id" if None in outcome_id else f"an outcome has the id {_quoted(outcome_id)}"
    has_id = " AND ".join(f"{part} IS NOT NULL" for part in query.ids(query.predictions))
    rows = f"FROM ({query.seen_predictions()}) AS seen WHERE {has_id}"
    found = engine.fetch(f"SELECT {written_ids(query, query.predictions)} {rows} LIMIT 1")
    prediction_id = [part for alias in _written_aliases(query) for part in found[alias].tolist()]
    return f"{outcome}, and a prediction has {_quoted(prediction_id)}" if prediction_id else outcome


def written_ids(query: Query, source: Relation) -> str:
    """A column of text for each part of the id, as the source has it."""
    texts = (
        expressions.id_value(alias, "BLOB") if source.types[alias] == "BLOB" else f"CAST({alias} AS VARCHAR)"
        for alias in query.aliases("id_")
    )
    return ", ".join(f"{text} AS {name}" for text, name in zip(texts, _written_aliases(query), strict=True))


def _written_aliases(query: Query) -> list[str]:
    return [f"written_{alias}" for alias in query.aliases("id_")]


def _joined_to_nothing(query: Query, outcomes: Relation) -> str:
    aliases = query.aliases("id_")

    def matched_by(source: Relation) -> str:
        return ", ".join(f"{part} AS key_{index}" for index, part in enumerate(query.ids(source)))

    own = f"SELECT {', '.join(aliases)}, {matched_by(outcomes)} FROM ({query.seen_outcomes(outcomes.sql)}) AS seen"
    known = f"SELECT {matched_by(query.predictions)} FROM ({query.seen_predictions()}) AS seen"
    same = " AND ".join(f"p.key_{index} = o.key_{index}" for index in range(len(aliases)))
    return f"SELECT o.* FROM ({own}) AS o LEFT JOIN ({known}) AS p ON {same} WHERE p.key_0 IS NULL"


def _quoted(parts: list[str | None]) -> str:
    return " + ".join(repr(str(part)[:_LONGEST]) for part in parts)
