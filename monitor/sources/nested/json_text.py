"""SQL from text to JSON: from JSON itself, or from what Python, NumPy, Spark, DuckDB or PostgreSQL print."""

from monitor.sources.casts.columns import literal
from monitor.sources.nested.values import Layers, Value

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_WORD = r"""[^\s'",:=()\[\]{}][^\s,:=()\[\]{}]*"""
# np.float64(0.1), Timestamp('2026-03-01', tz='UTC')
_CALL = rf"""[\w.]+\((?:{_STRING}|[^()\[\]'"]|\((?:[^()]|\([^()]*\))*\))*\)"""
_ARRAY_START, _ARRAY_END = r"[\w.]+\(\[", r"\](?:,\s*dtype=[^()]*)?\)"  # array([0.1, 0.9], dtype=float32)
_TOKEN = rf"{_ARRAY_START}|{_ARRAY_END}|(?:{_STRING}|{_CALL}|{_WORD}(?:\s+{_WORD})*)(?:\s*[:=])?|\S"
_ARGUMENT = rf"^[\w.]+\(({_STRING}|[^,()]*)(?:,\s*\w+=.*)?\)$"
_NUMBER = r"(?:[-+]?\.?\d[\d.]*(?:e[-+]?\d+)?|nan|-?inf|True|False|None)"
_NUMBERS = rf"{_NUMBER}(\s+{_NUMBER})*"
_PRINTED = rf"^\s*([\[{{(]|{_ARRAY_START})"
_NO_VALUE = "('None', 'NULL', 'null', 'nan', 'NaT', '<NA>')"
_DATETIME = (
    r"^datetime\.date(?:time)?\((\d+), (\d+), (\d+)(?:, (\d+))?(?:, (\d+))?(?:, (\d+))?(?:, (\d+))?"
    r"(, tzinfo=(?:datetime\.timezone\.utc|<UTC>|zoneinfo\.ZoneInfo\(key='UTC'\)))?\)$"
)
_DATETIME_DIGITS = {"year": 4, "month": 2, "day": 2, "hour": 2, "minute": 2, "second": 2, "micros": 6}
_SPARSE_VECTOR = r"^\((\d+),(\[[\d,]*\]),(\[[^\[\]]*\])\)$"
_WORDS = (
    ("None", "null"),
    ("nan", "null"),
    ("True", "true"),
    ("False", "false"),
    *((wrapper, "") for wrapper in ("np.float64(", "np.float32(", "np.int64(", "np.str_(", "array(", ")")),
)
# In this order, from a printed string's escapes to JSON's.
_ESCAPES = (
    (r"\\", r"\u005c"),
    (r"\'", "'"),
    (r"\"", '"'),
    ('"', r"\""),
    (r"\x", r"\u00"),
    ("\n", r"\n"),
    ("\t", r"\t"),
)


def text_of(layers: Layers, value: Value) -> str:
    """A text value without outer blanks, and without the quotes that it has if it was encoded as a JSON string."""
    layers.parses_text = True
    casts = {"blob": "TRY(decode({}))", "variant": "{}::JSON::VARCHAR"}
    raw = layers.name(casts.get(value.type.id, "{}::VARCHAR").format(value.sql))
    return layers.name(
        f"CASE WHEN {raw} >= '#' AND {raw} <> 'null' THEN {raw} "
        f"WHEN json_valid({raw}) THEN nullif({_trimmed(f'''json_extract_string({raw}, '$')''')}, '') "
        f"ELSE nullif({_trimmed(raw)}, '') END"
    )


def json_of(layers: Layers, text: str) -> str:
    """A JSON array or object, or NULL if the text spells none. Values between commas, as in 0.1,0.9, are an array."""
    is_bracketed = f"({text} ^@ '[' OR {text} ^@ '{{')"
    is_simple = f"""{is_bracketed} AND NOT contains({text}, '"') AND NOT contains({text}, '\\')"""
    vector = literal(r'{"type":0,"size":\1,"indices":\2,"values":\3}')
    json = layers.name(f"CASE WHEN {is_bracketed} AND json_valid({text}) THEN {text} END")
    # Most printed values are a short step from JSON, and are spared the tokens.
    for attempt in (_requoted(text), _reworded(text)):
        json = _or_else(layers, json, f"CASE WHEN {is_simple} THEN {attempt} END")
    is_left = f"{json} IS NULL AND {looks_nested(text)}"
    tokens = layers.name(f"CASE WHEN {is_left} THEN regexp_extract_all({text}, {literal(_TOKEN)}) END")
    return _or_else(
        layers,
        json,
        f"CASE WHEN regexp_matches({text}, {literal(_SPARSE_VECTOR)}) "
        f"THEN regexp_replace({text}, {literal(_SPARSE_VECTOR)}, {vector}) "
        f"WHEN {tokens} IS NOT NULL THEN {_joined(layers, tokens)} WHEN contains({text}, ',') "
        f"THEN to_json(list_transform(string_split({text}, ','), lambda cell: {_trimmed('cell')}))::VARCHAR END",
    )


def looks_nested(text: str) -> str:
    return f"regexp_matches({text}, {literal(_PRINTED)})"


def pointer(*steps: str) -> str:
    """Each step is to an object's member, or an array's element."""
    return literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def _trimmed(text: str) -> str:
    return f"trim({text}, ' \t\r\n')"


def _or_else(layers: Layers, json: str, attempt: str) -> str:
    """Rows that have no JSON yet take the attempt, if it is JSON."""
    tried = layers.name(f"CASE WHEN {json} IS NULL THEN {attempt} END")
    return layers.name(f"CASE WHEN json_valid({tried}) THEN {tried} ELSE {json} END")


def _requoted(text: str) -> str:
    """With JSON's quotes, or with commas between NumPy's numbers."""
    return (
        f"CASE WHEN contains({text}, '''') THEN replace({text}, '''', '\"') "
        f"ELSE regexp_replace({text}, '(\\d)\\s+', '\\1,', 'g') END"
    )


def _reworded(text: str) -> str:
    """With JSON's quotes, and its words outside them."""
    outside = "part"
    for printed, word in _WORDS:
        outside = f"replace({outside}, '{printed}', '{word}')"
    part = f"CASE WHEN position % 2 = 0 THEN part WHEN part = ' ' THEN ',' ELSE {outside} END"
    return f"array_to_string(list_transform(string_split({text}, ''''), lambda part, position: {part}), '\"')"


def _joined(layers: Layers, tokens: str) -> str:
    """Each value is followed by a comma, as the engine's JSON allows. Braces without keys hold a set or an array."""
    has_keys = layers.name(f"list_bool_or(list_transform({tokens}, lambda token: token[-1] IN (':', '=')))")
    unwrapped = f"list_transform({tokens}, lambda token: regexp_replace(token, {literal(_ARGUMENT)}, '\\1'))"
    number = r"lower(regexp_replace(word, '\.(e|$)', '.0\1'))"  # NumPy writes 1. for 1.0
    word = (
        f"CASE WHEN word IN {_NO_VALUE} THEN 'null' WHEN json_valid({number}) THEN {number} "
        "ELSE to_json(word)::VARCHAR END"
    )
    words = rf"list_transform(regexp_split_to_array(token, '\s+'), lambda word: {word} || ',')"
    key = f"regexp_replace(rtrim(token[:-2]), {literal(_ARGUMENT)}, '\\1')"
    piece = (
        "CASE WHEN token = ',' THEN '' "
        f"WHEN token = '{{' AND {has_keys} THEN '{{' WHEN token = '}}' AND {has_keys} THEN '}},' "
        "WHEN token[-1] IN ('[', '(', '{') THEN '[' WHEN token[1] IN (']', ')', '}') THEN '],' "
        f"WHEN token[-1] IN (':', '=') THEN {_string(key)} || ':' "
        f"WHEN token IN {_NO_VALUE} THEN 'null,' "
        "WHEN token = 'np.True_' THEN 'true,' WHEN token = 'np.False_' THEN 'false,' "
        f"WHEN regexp_full_match(token, {literal(_NUMBERS)}) THEN array_to_string({words}, '') "
        f"WHEN regexp_matches(token, {literal(_DATETIME)}) THEN {_datetime('token')} || ',' "
        f"ELSE {_string('token')} || ',' END"
    )
    return f"rtrim(array_to_string(list_transform({unwrapped}, lambda token: {piece}), ''), ',')"


def _string(token: str) -> str:
    inside = f"({token})[2:-2]"
    for printed, escaped in _ESCAPES:
        inside = f"replace({inside}, {literal(printed)}, {literal(escaped)})"
    return f"""CASE WHEN ({token})[1] IN ('''', '"') THEN '"' || {inside} || '"' ELSE to_json({token})::VARCHAR END"""


def _datetime(token: str) -> str:
    parts = f"regexp_extract({token}, {literal(_DATETIME)}, {[*_DATETIME_DIGITS, 'utc']})"
    padded = ", ".join(f"lpad(part.{name}, {digits}, '0')" for name, digits in _DATETIME_DIGITS.items())
    iso = f"""printf('"%s-%s-%s %s:%s:%s.%s%s"', {padded}, CASE WHEN part.utc = '' THEN '' ELSE 'Z' END)"""
    return f"list_transform([{parts}], lambda part: {iso})[1]"
