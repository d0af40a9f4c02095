"""A user's `query`, as sqlglot reads it."""

import re
from collections.abc import Collection

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "sc": "spark"}  # where the URL's differs
_QUOTE_ONLY_NAMES = ("duckdb", "postgres", "trino")  # elsewhere, "this" may be text
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STAND_IN = re.compile(r"__variable_(\w+?)_end__")  # a plain word, which the tokenizer takes anywhere
_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?"
_HARMLESS = re.compile(rf".{{0,3}}|\d\.\d{{1,3}}|{_DATE}|{_STAND_IN.pattern}", re.DOTALL)


def dialect_of(url: str | None) -> str:
    """sqlglot's name for a source's SQL, or "" for its common one. Files have no URL."""
    name = re.split(r"[+:]", url)[0] if url else "duckdb"
    name = _DIALECTS.get(name, name)
    return name if name in {dialect.value for dialect in sqlglot.Dialects} else ""


def without_literals(query: str, url: str | None, *, keep: Collection[str], mask: str) -> str:
    """With no comments, and with the mask for each literal that could be a secret. Those in `keep` are none."""
    dialect, text = dialect_of(url), _VARIABLE.sub(r"__variable_\1_end__", query)
    # Where a literal ends would depend on the server's settings, or on a dialect that is not known.
    if re.search(r"""\\['"]""", text) or (not dialect and re.search(r"[$#]", text)):
        return mask
    try:
        tokens = sqlglot.tokenize(text, read=dialect)
    except SqlglotError:
        return mask
    parts, position = [], 0
    for token in tokens:
        gap, written = text[position : token.start], text[token.start : token.end + 1]
        parts.append(("\n" if "\n" in gap else " ") if gap.strip() else gap)
        is_shown = not _is_literal(token, dialect) or token.text in keep or _HARMLESS.fullmatch(token.text)
        parts.append(written if is_shown else mask)
        position = token.end + 1
    return _STAND_IN.sub(r"${\1}", "".join(parts)).strip()


def _is_literal(token: Token, dialect: str) -> bool:
    if token.token_type is TokenType.IDENTIFIER:  # in quotes
        return dialect not in _QUOTE_ONLY_NAMES or not re.fullmatch(r"[\w .-]+", token.text)
    return token.token_type in (TokenType.NUMBER, TokenType.HINT) or token.token_type.name.endswith("STRING")
