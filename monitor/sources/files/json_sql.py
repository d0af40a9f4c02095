"""SQL that takes values out of JSON records, with one parse of each record."""

from collections.abc import Collection, Mapping, Sequence

from monitor.sources.casts.columns import literal
from monitor.sources.nested.json_text import pointer
from monitor.sources.paths import Path, as_index


def value_column(index: int) -> str:
    return f"c{index}"


def key_column(index: int) -> str:
    """Whether the record has a value under that path's key, even if the path's steps lead to none."""
    return f"has_key_{index}"


def select_keys(files: str, options: str, keys: Sequence[str], respelt: Mapping[str, Sequence[str]]) -> str:
    """Gives `file_index`, and the value and key column of each key. `respelt` has a key's other spellings."""
    if not respelt and len({key.lower() for key in [*keys, "file_index"]}) > len(keys):
        types = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in keys)
        rows = f"SELECT file_index, * FROM read_json({files}, columns = {{{types}}}, records = true, {options})"
    else:  # names that the engine cannot keep apart
        spellings = (", ".join(f"json ->> {pointer(name)}" for name in (key, *respelt.get(key, ()))) for key in keys)
        values = ", ".join(f"coalesce({one})" for one in spellings)
        rows = f"SELECT file_index, {values} FROM read_json_objects({files}, {options})"
    names = [value_column(index) for index in range(len(keys))]
    has_keys = ", ".join(f"{name} IS NOT NULL AS {key_column(index)}" for index, name in enumerate(names))
    return f"SELECT *, {has_keys}, false AS is_in_doubt FROM ({rows}) AS scan(file_index, {', '.join(names)})"


def select_paths(files: str, options: str, paths: Sequence[Path]) -> str:
    """Like `select_keys`. A record `is_in_doubt` if a value that it seems to lack may be in a string or a vector."""
    pointers = ", ".join(pointer(path.column, *path.steps) for path in paths)
    found = f"SELECT file_index, json, json_extract_string(json, [{pointers}]) AS found"
    values = [f"found[{index + 1}]" for index in range(len(paths))]
    holders = list(dict.fromkeys(holder for path in paths for holder in _holders(path)))
    has_a_gap = " OR ".join(f"{value} IS NULL" for value, path in zip(values, paths, strict=True) if path.steps)
    pointers = ", ".join(pointer(holder.column, *holder.steps) for holder in holders)
    kinds = f"SELECT file_index, found, CASE WHEN {has_a_gap} THEN json_type(json, [{pointers}]) END AS kinds"

    def is_of(holder: Path, names: Collection[str]) -> str:
        return f"coalesce(kinds[{holders.index(holder) + 1}] IN ({', '.join(map(literal, names))}), false)"

    columns, doubts = [], []
    for index, (value, path) in enumerate(zip(values, paths, strict=True)):
        has_key = f"{value} IS NOT NULL"
        if path.steps:
            has_key += f" OR coalesce(kinds[{holders.index(Path(path.column, ())) + 1}] <> 'NULL', false)"
        columns += [f"{value} AS {value_column(index)}", f"{has_key} AS {key_column(index)}"]
        for holder, step in zip(_holders(path), path.steps, strict=True):
            may_hide = ["VARCHAR"] if as_index(step) is None else ["VARCHAR", "OBJECT"]
            doubts.append(f"({value} IS NULL AND {is_of(holder, may_hide)})")
    return (
        f"SELECT file_index, {', '.join(columns)}, "
        f"CASE WHEN kinds IS NULL THEN false ELSE {' OR '.join(doubts)} END AS is_in_doubt "
        f"FROM ({kinds} FROM ({found} FROM read_json_objects({files}, {options})))"
    )


def _holders(path: Path) -> list[Path]:
    """What each of its steps starts at."""
    return [Path(path.column, path.steps[:count]) for count in range(len(path.steps))]
