"""Refuses a `score` that is really the model's confidence in `predicted`. Every area would be wrong."""

from monitor.engine.interface import Engine
from monitor.engine.query import Mark
from monitor.errors import InputError
from monitor.tables import Scoring

_FEWEST_ROWS = 20


def refuse_confidence_as_score(engine: Engine) -> None:
    """A confidence is never under a half. Unlike scores cut at a high threshold, those of the two classes overlap."""
    query, model = engine.query, engine.query.model
    if not (model.predictions.score and model.predictions.predicted and model.scoring is Scoring.PROBABILITY):
        return
    score, flagged = f"score_{model.positive_index}", f"predicted = {model.positive_index}"
    rows = f"FROM ({query.checked_predictions(query.seen_predictions())}) AS checked WHERE fault = {Mark.NONE}"
    if len(engine.fetch(f"SELECT 1 AS found {rows} AND {score} < 0.5 LIMIT 1")["found"]):
        return
    overlap = f"avg(CASE WHEN NOT {flagged} THEN {score} END) > min(CASE WHEN {flagged} THEN {score} END)"
    if len(engine.fetch(f"SELECT count(*) AS n {rows} HAVING count(*) >= {_FEWEST_ROWS} AND {overlap}")["n"]):
        raise InputError(
            f"models.{model.name}.predictions: {model.predictions.score!r} is never under 0.5, and is high for both "
            "predicted classes. So it is the probability of the predicted class, and not of the positive one. "
            "Name it as `confidence` in place of `score`."
        )
