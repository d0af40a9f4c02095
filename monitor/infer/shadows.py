"""Versions that score the same ids.

A wrong `shadow` would silence the live model, so it is set only if the log itself calls the version a shadow.
"""

from monitor.infer.column_profile import ColumnProfile
from monitor.infer.draft import Draft
from monitor.infer.joins import Join
from monitor.infer.vocabulary import has_any, words_of
from monitor.wording import listing

_SHADOW = "shadow challenger candidate"
_SHARED = 0.5  # of a version's ids


def set_shadow(draft: Draft, version: ColumnProfile, join: Join) -> None:
    sharing = _sharing_ids(version, join)
    if not sharing:
        return
    named = [name for name in sharing if has_any(words_of(name), _SHADOW) or _is_marked_as_a_shadow(version, name)]
    if named and len(named) < len(version.counts):
        draft.set("shadow", to=named, note="GUESS: these score the same ids as another version, but do not decide.")
    else:
        draft.notes["predictions", "version"] = (
            f"GUESS: other versions score the ids of {listing(sharing)} too. If one scores but does not decide, name "
            f"it in the model, such as `shadow: [{sharing[0]}]`. Until then, each of them can page."
        )


def _sharing_ids(version: ColumnProfile, join: Join) -> list[str]:
    """Those with the fewest rows first, since a shadow mostly starts later."""
    if not join.own or len(version.counts) < 2:
        return []
    ids, profile = ", ".join(part.value for part in join.own), version.profile
    has_id = " AND ".join(f"{part.text} <> ''" for part in join.own)
    shared = f"min({version.text}) OVER same <> max({version.text}) OVER same"
    rows = f"SELECT {version.text} AS name, {shared} AS shared FROM ({profile.sql}) WHERE {has_id}"
    found = profile.fetch(
        f"SELECT name FROM ({rows} WINDOW same AS (PARTITION BY {ids})) WHERE name <> '' "
        f"GROUP BY name HAVING avg(shared::INTEGER) > {_SHARED} ORDER BY count(*), name DESC"
    )
    return [name for (name,) in found]


def _is_marked_as_a_shadow(version: ColumnProfile, name: str) -> bool:
    """In all its rows, by a column such as `role` or `is_shadow`."""
    for column in version.profile.columns:
        values = {value.casefold() for value, own in zip(column.sample, version.sample, strict=True) if own == name}
        marks = {*_SHADOW.split(), *(("true", "1") if column.is_named("shadow") else ())}
        if values and values <= marks and column.distinct > 1:
            return True
    return False
