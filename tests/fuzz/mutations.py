"""Seeded damage to bytes, tables and configs."""

import copy
import re

ODD_TEXT = [
    *("", " ", "-1", "0", "1", "1e999", "-1e-999", "nan", "inf", "1,234", "1.234", "50%", "9" * 40, "0x10", "1_0", "٣"),
    *("null", "~", "true", "no", "NA", "Total", "file", "file_index", "rowid", "time", "label", "score", "SCORE", "ts"),
    *(
        '"',
        "'",
        "\\",
        "$x",
        "?",
        "${UNSET}",
        "%",
        "%Y",
        "%Y%Z",
        "%d/%m/%Y",
        "epoch_ms",
        "excel",
        "{}",
        "[]",
        "*",
        "a=b",
    ),
    *("\0", "\ufeff", "\x1b[31m", "欺诈", "e\u0301", "ß", "İ", "a\nb", "x" * 5000, "\u2028", "😀"),
    *(
        "0001-01-01",
        "9999-12-31 23:59:59",
        "2026-02-30",
        "01/02/2026",
        "31.12.26",
        "2026-01-05T08:00+99:99",
        "infinity",
    ),
    *("1s", "0s", "7m", "100y", "1mo", "1e9d", "Europe/Berlin", "Etc/GMT+12", "../x", "utf-16", "idna", "rot13", ","),
]
ODD_BYTES = [
    *(
        b"\0",
        b"\xff",
        b"\xc3",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"\r",
        b"\n",
        b"\r\n",
        b'"',
        b"'",
        b",",
        b";",
        b"\t",
        b"\\",
    ),
    *(b"{", b"}", b"[", b"]", b":", b": ", b"- ", b"#", b"&a ", b"*a", b"<<: ", b"!!python/object ", b"? ", b"---\n"),
    *(b"\\ud800", b"\\u0000", b"\xff\xff\xff\x7f", b"PAR1"),
]


def damage_bytes(dice, content):
    for _ in range(dice.choice([1, 1, 2, 5])):
        # Headers and footers matter most.
        start = dice.choice([dice.randint(0, len(content)), dice.randrange(40), len(content) - dice.randrange(300)])
        before, rest = content[: max(start, 0)], content[max(start, 0) :]
        length = dice.choice([1, 1, 4, 60])
        content = before + dice.choice(
            [
                b"",
                rest[length:],
                dice.randbytes(length) + rest[length:],
                dice.choice(ODD_BYTES) + rest,
                dice.choice(ODD_BYTES) + rest[1:],
                dice.choice(ODD_BYTES) * dice.choice([3, 100, 100_000]) + rest,
                rest[:length] * 50 + rest,
                re.sub(rb"\w+", lambda _: dice.choice(ODD_TEXT).encode(), rest, count=1),
            ]
        )
    return content


def damage_table(dice, rows):
    """Changes cells, names or whole columns. The first row is the header."""
    rows = copy.deepcopy(rows)
    for _ in range(dice.choice([1, 2, 8])):
        column, value = dice.randrange(len(rows[0])), dice.choice(ODD_TEXT)
        for row in dice.choice([rows[:1], rows[1:], [dice.choice(rows[1:])], [dice.choice(rows[1:])], rows[-1:]]):
            row[column] = value
    return rows


def damage_settings(dice, settings):
    """Removes, renames or replaces some entries, at any depth."""
    settings = copy.deepcopy(settings)
    for _ in range(dice.choice([1, 1, 2, 3])):
        if not (entries := list(_entries(settings))):
            break
        (holder, key), (donor, other) = dice.choice(entries), dice.choice(entries)
        odd, action = dice.choice(ODD_TEXT), dice.randrange(6)
        if action == 0:
            del holder[key]
        elif action == 1 and isinstance(holder, dict):
            holder[dice.choice([odd, other, "time_format", "encoding", "decimal", "delimiter"])] = odd
        elif action == 2:
            holder[key] = copy.deepcopy(dice.choice([donor[other], [holder[key]], {odd: holder[key]}, [], {}, None]))
        else:
            holder[key] = odd
    return settings


def _entries(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _entries(value)
