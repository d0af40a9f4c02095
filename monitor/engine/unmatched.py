"""Ids to show for outcomes that match no prediction. They quote data, so they are for the terminal and the log only."""

from monitor.engine.interface import Engine

_LONGEST = 80


def unmatched_example(engine: Engine) -> str:
    """An unmatched outcome's id beside a prediction's."""
    outcome_id = engine.unmatched_id()
    return beside_a_prediction(engine, outcome_id) if outcome_id else ""


def beside_a_prediction(engine: Engine, outcome_id: list[str | None]) -> str:
    """Only the outcome's id, if no prediction was opened."""
    query = engine.query
    outcome = "an outcome has no id" if None in outcome_id else f"an outcome has the id {_quoted(outcome_id)}"
    has_id = " AND ".join(f"{part} IS NOT NULL" for part in query.ids(query.predictions))
    rows = f"FROM ({query.seen_predictions()}) AS seen WHERE {has_id}"
    found = engine.fetch(f"SELECT {query.written_ids(query.predictions)} {rows} LIMIT 1")
    prediction_id = [part for alias in query.aliases("id_") for part in found[f"written_{alias}"].tolist()]
    return f"{outcome}, and a prediction has {_quoted(prediction_id)}" if prediction_id else outcome


def _quoted(parts: list[str | None]) -> str:
    return " + ".join(repr(str(part)[:_LONGEST]) for part in parts)
