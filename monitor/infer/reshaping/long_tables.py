"""Tables with a row for each id and class. They are pivoted to a row for each id, with a column for each class."""

from collections.abc import Sequence

from monitor.infer import vocabulary
from monitor.infer.column_profile import MOSTLY, ColumnProfile
from monitor.infer.columns import find_version
from monitor.infer.log import Log
from monitor.infer.profile import Profile
from monitor.infer.sql import select
from monitor.infer.times import time_columns
from monitor.sources.casts.columns import literal

_CLASS = f"{vocabulary.EITHER_CLASS} classes tag topic intent {vocabulary.PREDICTED}"
_MOST_CANDIDATES = 6


def pivot(log: Log) -> bool:
    profile = log.profile
    plain = [column for column in profile.columns if not column.parent]
    version, times = find_version(profile), time_columns(profile)
    scores = [column for column in plain if column.is_named(vocabulary.RAW_SCORE) and column.is_numeric]
    scores += [column for column in plain if column.has_fractions and column.is_mostly_within(0, 1)]
    ids = [column for column in plain if column.is_named(vocabulary.ID)]
    ids += [column for column in plain if column not in ids and not column.has_fractions and column.distinct > 20]
    names = [column for column in plain if column.is_categorical and column.distinct > 1 and column is not version]
    names.sort(key=lambda column: not column.is_named(_CLASS))
    for key in ids[:_MOST_CANDIDATES]:
        group = [key, version] if version else [key]
        if not names or profile.unique_share(group) > 0.55:
            continue
        varying = _varying(profile, group, plain)
        values = [column for column in varying if column in scores or column.is_yes_or_no]
        for name in [column for column in names if column in varying][:_MOST_CANDIDATES]:
            spread = [column for column in values if column is not name and column not in times]
            looks_so = name.is_named(_CLASS) and not (times and set(times) <= set(varying))
            if spread and _is_long(profile, group, name, [one for one in spread if one in scores], looks_so):
                kept = [column for column in profile.top if column not in varying or column in times]
                # Databases have no min() of JSON.
                kept = [column for column in kept if not (log.source.url and column.is_nested)]
                _pivot(log, group, name, spread, [column for column in kept if column not in group])
                return True
    return False


def _varying(profile: Profile, group: Sequence[ColumnProfile], columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Those that differ between the rows of one id."""
    differ = ", ".join(f"min({column.value}) <> max({column.value})" for column in columns)
    groups = f"SELECT {differ} FROM ({profile.sql}) GROUP BY {', '.join(column.value for column in group)}"
    [shares] = profile.fetch(f"SELECT avg(coalesce(COLUMNS(*), false)::INTEGER) FROM ({groups})")
    return [column for column, share in zip(columns, shares, strict=True) if share > 0.01]


def _is_long(
    profile: Profile,
    group: Sequence[ColumnProfile],
    name: ColumnProfile,
    scores: Sequence[ColumnProfile],
    looks_so: bool,
) -> bool:
    """Whether each id has every class once. Unless `looks_so`, each id's scores must also add up to 1."""
    if not name.classes or profile.unique_share([*group, name]) < MOSTLY:
        return False
    totals = "".join(f", abs(sum(TRY_CAST({score.value} AS DOUBLE)) - 1) <= 0.05" for score in scores)
    groups = (
        f"SELECT count(DISTINCT {name.value}) = {len(name.classes)}{totals} FROM ({profile.sql}) "
        f"GROUP BY {', '.join(column.value for column in group)}"
    )
    [(complete, *adding_up)] = profile.fetch(f"SELECT avg(coalesce(COLUMNS(*), false)::INTEGER) FROM ({groups})")
    return bool(complete > MOSTLY and (looks_so or max(adding_up, default=0) > MOSTLY))


def _pivot(
    log: Log,
    group: Sequence[ColumnProfile],
    name: ColumnProfile,
    spread: Sequence[ColumnProfile],
    kept: Sequence[ColumnProfile],
) -> None:
    keys = [log.refer(column) for column in group]
    columns = [*keys, *(f"min({_comparable(log, column)}) AS {log.refer(column)}" for column in kept)]
    for column in spread:
        for value in sorted(name.counts):
            cell = f"max(CASE WHEN {log.refer(name)} = {literal(value)} THEN {_comparable(log, column)} END)"
            columns.append(f"{cell} AS {log.quote(log.new_name(f'{column.name}_{value}'))}")
    note = f"There is a row for each {group[0].name} and {name.name}. They become one, with a column for each class."
    log.add_step("pivoted", select(columns, f"FROM {log.rows}\nGROUP BY {', '.join(keys)}"), note)


def _comparable(log: Log, column: ColumnProfile) -> str:
    """Casts booleans, because PostgreSQL has no min() or max() of them."""
    is_boolean = set(column.given) <= {"true", "false"} and bool(column.given)
    value = log.refer(column)
    return f"CAST({value} AS INTEGER)" if log.source.url and is_boolean else value
