"""Signs in the rows that the config does not mean what its author did. Clear ones are refused, and others warned of."""

from collections.abc import Iterator

from monitor.engine import answers
from monitor.engine.interface import Engine
from monitor.engine.query import Mark
from monitor.errors import InputError
from monitor.tables import Scoring
from monitor.wording import listing

_FEWEST_ROWS = 20
_FIRST_ROWS = 1000
_ROUNDING = 0.001
_SEVERAL_OUTCOMES = 0.01  # of the ids; fewer may be corrections
_MOST_NAMED = 5


def refuse_mistaken_config(engine: Engine) -> None:
    _refuse_confidence_as_score(engine)
    _refuse_an_outcome_per_class(engine)


def doubts_about_config(engine: Engine) -> list[str]:
    """They need all the rows, and may quote them."""
    doubts = (*_ignored_labels(engine), *_idle_thresholds(engine), *_scores_like_confidences(engine))
    return [f"{engine.query.model.name}: {doubt}" for doubt in doubts]


def _exists(engine: Engine, rows: str, condition: str = "TRUE") -> bool:
    return bool(len(engine.fetch(f"SELECT 1 AS found FROM ({rows}) AS probed WHERE {condition} LIMIT 1")["found"]))


def _probabilities(engine: Engine) -> str | None:
    """A SELECT of each accepted prediction's `score` and `predicted`, if the model has one probability."""
    query, model = engine.query, engine.query.model
    if not model.predictions.score or model.scoring is not Scoring.PROBABILITY:
        return None
    checked = query.checked_predictions(query.seen_predictions())
    return (
        f"SELECT score_{model.positive_index} AS score, predicted FROM ({checked}) AS checked WHERE fault = {Mark.NONE}"
    )


def _refuse_confidence_as_score(engine: Engine) -> None:
    """At a threshold t, the confidence is at least t in a flagged row and 1 - t in a cleared one."""
    model = engine.query.model
    if not (model.predictions.predicted and (rows := _probabilities(engine))):
        return
    flagged, cleared = f"predicted = {model.positive_index}", f"predicted <> {model.positive_index}"
    # A flagged and a cleared score that add up to under 1 rule it out, and most models soon show two.
    first = f"SELECT score FROM ({rows}) AS scored WHERE {cleared} LIMIT {_FIRST_ROWS}"
    low = float(engine.fetch(f"SELECT coalesce(min(score), 0) AS low FROM ({first}) AS head")["low"][0])
    if low <= _ROUNDING or _exists(engine, rows, f"{flagged} AND score < {1 - _ROUNDING - low:.6f}"):
        return
    summary = ", ".join(
        f"{measure}(CASE WHEN {condition} THEN score END) AS {measure}_{side}"
        for side, condition in (("flagged", flagged), ("cleared", cleared))
        for measure in ("min", "avg", "max")
    )
    has_one_cut = f"min_flagged + min_cleared >= {1 - _ROUNDING}"
    cleared_are_high = "avg_cleared > 0.5 AND max_cleared > avg_flagged"
    # Thresholds that vary may give high scores those two signs, but neither of these.
    meet_at_the_cut = "min_flagged + min_cleared < 1.03"
    are_alike = "max_flagged > min_cleared AND avg_cleared > 0.25 * min_flagged + 0.75 * avg_flagged"
    signs = f"n >= {_FEWEST_ROWS} AND {has_one_cut} AND {cleared_are_high} AND ({meet_at_the_cut} OR ({are_alike}))"
    if _exists(engine, f"SELECT count(*) AS n, {summary} FROM ({rows}) AS scored", signs):
        raise InputError(
            f"models.{model.name}.predictions: {model.predictions.score!r} is high where the positive class was not "
            "predicted. So it is the probability of the predicted class, and not of the positive one. "
            "Name it as `confidence` in place of `score`."
        )


def _scores_like_confidences(engine: Engine) -> Iterator[str]:
    predictions = engine.query.model.predictions
    rows = None if predictions.predicted else _probabilities(engine)
    if not rows or _exists(engine, rows, "score < 0.5"):
        return
    if _exists(engine, f"SELECT count(*) AS n FROM ({rows}) AS high", f"n >= {_FEWEST_ROWS}"):
        yield (
            f"{predictions.score!r} is never under 0.5. If it is the probability of the predicted class, and not of "
            "the positive one, name it as `confidence`, beside `predicted`."
        )


def _refuse_an_outcome_per_class(engine: Engine) -> None:
    """Each would replace the one before it. A `query` shows that its author has thought about the rows."""
    query, model = engine.query, engine.query.model
    source, outcomes = query.outcomes, model.outcomes
    if not (model.multi_label and source and outcomes and "label" in source.types) or outcomes.query:
        return
    if _exists(engine, source.sql, "array_length(label) <> 1"):
        return
    by_id = (
        f"SELECT count(DISTINCT label[1]) AS names FROM ({source.sql}) AS labels WHERE label IS NOT NULL "
        f"GROUP BY {', '.join(query.aliases('id_'))}"
    )
    counts = f"SELECT count(*) AS ids, count(CASE WHEN names > 1 THEN 1 END) AS several FROM ({by_id}) AS by_id"
    if _exists(engine, counts, f"several >= {_FEWEST_ROWS // 2} AND several >= {_SEVERAL_OUTCOMES} * ids"):
        raise InputError(
            f"models.{model.name}.outcomes: each row holds one class, and many ids have several rows. A later outcome "
            "replaces an earlier one, so gather each id's classes in a `query`, such as "
            "SELECT id, list(tag) AS tags, max(reported_at) AS reported_at FROM source GROUP BY id."
        )


def _ignored_labels(engine: Engine) -> Iterator[str]:
    query, model = engine.query, engine.query.model
    source = query.outcomes or query.predictions
    if not (model.multi_label and query.embedded and "label" in source.types):
        return
    tags = f"SELECT tag, count(*) AS n FROM (SELECT unnest(label) AS tag FROM ({source.sql})) GROUP BY tag"
    found = engine.fetch(
        f"FROM ({tags}) WHERE {answers.is_ignored('tag', model.classes)} ORDER BY n DESC, tag LIMIT {_MOST_NAMED}"
    )
    if names := [f"{tag[:40]!r} ({count:,})" for tag, count in zip(found["tag"], found["n"], strict=True)]:
        yield (
            f"these labels are none of the `classes`, so a row with only those has no class: "
            f"{listing(names, _MOST_NAMED)}. If one means that the row is not labelled yet, make it null in `query`."
        )


def _idle_thresholds(engine: Engine) -> Iterator[str]:
    query, model = engine.query, engine.query.model
    for entry in () if model.predictions.predicted else model.threshold:
        if not (entry.is_general or _exists(engine, query.predictions.sql, query.decisions.selects(entry))):
            named = {"version": entry.version} | entry.where
            which = " and ".join(f"{column} {' or '.join(values)}" for column, values in named.items() if values)
            yield f"no row has {which}, so the threshold {entry.value:g} is not used."
