"""Logs in which some rows hold no answer: failed requests, or requests that are logged apart from their responses."""

from monitor.infer import vocabulary
from monitor.infer.column_profile import MOSTLY, ColumnProfile, best_named
from monitor.infer.log import Log
from monitor.infer.profile import Profile
from monitor.infer.sql import select
from monitor.sources.casts.columns import literal
from monitor.tables import Bools


def keep_answers(log: Log) -> bool:
    """Filters out the rows that are not responses, by a column such as `status`.

    It never filters on a missing score, because a response without a score must still count as a fault.
    """
    answered = _answered(log.profile)
    if answered is None or answered.all():
        return False
    for kind in log.profile.columns:
        kept = {value for value, is_answered in zip(kind.sample, answered, strict=True) if is_answered}
        if len(kept) != 1 or not kind.is_named(f"{vocabulary.ROW_KIND} error"):
            continue
        [value] = kept
        if sum(other != value for other in kind.sample) > (~answered).sum() / 2:
            _keep(log, kind, value, answered)
            return True
    return False


def _answered(profile: Profile) -> Bools | None:
    def is_answer(column: ColumnProfile) -> bool:
        is_item = isinstance(column.path[-1], int)
        is_named = column.is_named(f"{vocabulary.RAW_SCORE} {vocabulary.PREDICTED}") and column.distinct > 1
        is_inside = column.is_output and (column.has_fractions or is_item)
        return (is_named or is_inside) and not column.is_input and not column.is_named(vocabulary.ABOUT)

    answers = [column for column in profile.columns if is_answer(column)]
    scores = [column for column in answers if column.has_fractions] or answers
    return max((column.is_given for column in scores), key=lambda is_given: is_given.sum(), default=None)


def _keep(log: Log, kind: ColumnProfile, value: str, answered: Bools) -> None:
    column = log.refer(kind)
    if not value:
        condition = f"{column} IS NULL OR {column} = ''" if "" in kind.present else f"{column} IS NULL"
        note = f"Rows with {kind.name} hold no prediction."
    else:
        condition = f"{column} = {value if value.isdecimal() and log.source.url else literal(value)}"
        note = f"Only rows whose {kind.name} is {value} hold a prediction."
    request, shared = _request_apart(log.profile, answered), _shared_id(log.profile, answered)
    if not request or not shared or log.source.url:
        log.add_step("answered", f"SELECT * FROM {log.rows}\nWHERE {condition}", note)
        return
    name, key = log.new_name("request"), log.new_name("request_key")
    requests = f"SELECT {shared.value} AS {key}, any_value({request.value}) AS {name} FROM {log.rows}"
    join = f"LEFT JOIN (\n  {requests}\n  WHERE NOT ({condition}) GROUP BY 1\n) ON {key} = {shared.value}"
    sql = select([f"* EXCLUDE ({key})"], f"FROM {log.rows}\n{join}\nWHERE {condition}")
    log.add_step("answered", sql, f"{note} Each gets the request with the same {shared.name}.")


def _request_apart(profile: Profile, answered: Bools) -> ColumnProfile | None:
    """The column that holds the model's input, if it is filled only in the rows without an answer."""
    for column in profile.everything:
        if column.is_input and column.is_given.any() and not (column.is_given & answered).any():
            return column.parent or column
    return None


def _shared_id(profile: Profile, answered: Bools) -> ColumnProfile | None:
    def differs(column: ColumnProfile) -> bool:
        is_everywhere = column.is_given[answered].all() and column.is_given[~answered].all()
        return not is_everywhere or not 0.4 < profile.unique_share([column]) < MOSTLY

    return best_named(profile.columns, vocabulary.ID, unless=differs)
