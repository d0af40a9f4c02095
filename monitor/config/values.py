"""The kinds of single value that a config holds. YAML scalars arrive as text, and are read here."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from monitor.errors import keep_secret, suggest
from monitor.tables import MISSING
from monitor.windows import SECOND, Width, parse_duration, parse_time

PLAIN_NUMBER = r"[+-]?(?:[0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})"
# As programs print floats: 1e+05 or 1.0E7, within 20 digits before the point and 18 after. A bare 1E5 may be a code.
SCIENTIFIC = r"^-?[1-9](?:(?:\.[0-9]{1,18}[eE]\+?|[eE]\+)[01]?[0-9]|(?:\.[0-9]{1,9})?[eE]-0?[0-9])$"
ZERO_PADDED = r"^-?(?:0|[1-9][0-9]*)\.0+$"  # whole numbers only: 1.10 may be a release, or line 10 of order 1
NEGATIVE_ZERO = r"^-0\.0+$"
NO_BREAK_SPACE = "\u00a0"
BOOLEANS = ("True", "TRUE", "False", "FALSE")  # beside true and false

# How programs write "no value", to the letter. Nobody means these as an id or a segment value.
NO_NAME = ("", "\\N", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "#N/A")
# The same for a label, a time or a number, in any letter case. As a name, NA may be Namibia and None a price plan.
NO_VALUE = tuple(
    sorted({text.upper() for text in NO_NAME} | {"NA", "N/A", "NONE", "-NAN", "(NULL)", "<NULL>", "[NULL]"})
)


class Misfit(ValueError):
    """A value that does not fit the others. `keys` lead from the section that noticed to the line to blame."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


class Section(BaseModel):
    """Each field's description and examples, which are YAML, become its entry in docs/config.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _takes_nothing_for_empty(cls, data: Any) -> Any:
        """A key without a value is an error, unless it is empty by default too."""
        if not isinstance(data, dict):
            return data
        empty = {name for name, field in cls.model_fields.items() if field.default == () or field.default_factory}
        return {key: value for key, value in data.items() if value is not None or key not in empty}


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):([0-9]{1,5})", text.strip())
        if not found or int(found[3]) > 65535:
            raise ValueError(f"{text!r} is not an address. Write a host and a port, such as 127.0.0.1:21937.")
        return cls(found[1] or found[2] or "127.0.0.1", int(found[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def label_key(text: str) -> Decimal | str:
    """What is left of a label when outer spaces, letter case and the spelling of a number are ignored."""
    folded = text.strip().lower()
    folded = {"true": "1", "false": "0"}.get(folded, folded)
    return Decimal(folded) if re.fullmatch(PLAIN_NUMBER, folded) else folded


def is_no_value(text: str) -> bool:
    return text.strip().upper() in NO_VALUE


def no_label_spellings(classes: Sequence[str]) -> list[str]:
    """Those of NO_VALUE that do not name a class."""
    names = {name.strip().upper() for name in classes}
    return [text for text in NO_VALUE if text not in names]


def segment_value(text: str) -> str:
    """The one spelling of a segment value. `engine.expressions.segment_text` does the same to the rows."""
    text = unicodedata.normalize("NFC", text).replace(NO_BREAK_SPACE, " ").strip(" ")
    if text in NO_NAME:
        return MISSING
    if text in BOOLEANS:
        return text.lower()
    if re.fullmatch(SCIENTIFIC, text):
        return f"{Decimal(text).normalize():f}"
    if re.fullmatch(NEGATIVE_ZERO, text):
        return "0"
    return text.rstrip("0").rstrip(".") if re.fullmatch(ZERO_PADDED, text) else text


def find_class(name: str, classes: Sequence[str]) -> int:
    """The index of the class that a name means."""
    if name in classes:
        return classes.index(name)
    alike = [index for index, other in enumerate(classes) if label_key(other) == label_key(name)]
    if len(alike) != 1:
        raise ValueError(f"{name!r} is not one of the model's classes. {suggest(name, classes)}")
    return alike[0]


def read_text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("Expected one value here, not a list or a mapping.")
    return value


def _name(value: Any) -> str:
    if not read_text(value).strip():
        raise ValueError("This cannot be empty.")
    if "\0" in value or re.search("[\ud800-\udfff]", value):
        raise ValueError("This holds a character that is not text.")
    return str(value)


def is_name(value: Any) -> bool:
    try:
        return bool(_name(value))
    except ValueError:
        return False


def read_amount(value: Any) -> float:
    text = read_text(value).strip()
    if not re.fullmatch(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?", text) or len(text) > 100:
        raise ValueError(f"{text!r} is not a number. Write it with a decimal point, such as 0.8.")
    if float(text) < 0:
        raise ValueError(f"{text} cannot be negative.")
    return float(text)


def read_share(value: Any) -> float:
    text = read_text(value).strip()
    number = read_amount(text.removesuffix("%"))
    share = float(Decimal(text[:-1]) / 100) if text.endswith("%") else number
    if share > 1:
        raise ValueError(f"{text} is not between 0 and 1. For a percentage, write 0.8 or 80%.")
    return share


def _count(value: Any) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", read_text(value).strip()):
        raise ValueError(f"{value!r} is not a whole number from 1 up.")
    return int(value)


def _interval(micros: int) -> int:
    if micros < SECOND:
        raise ValueError("This must be 1s or longer.")
    return micros


def _zone(value: Any) -> ZoneInfo:
    try:
        return ZoneInfo(read_text(value))
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"{value!r} is not a time zone. {suggest(str(value), sorted(available_timezones()))}"
        ) from None


def _instant(value: Any, info: ValidationInfo) -> int:
    return parse_time(read_text(value), (info.context or {})["zone"])


def _location(value: Any, info: ValidationInfo) -> str:
    if "://" in _name(value):
        return str(value)
    try:
        return str((info.context or {})["folder"] / Path(value).expanduser())
    except RuntimeError:
        raise ValueError(f"{value!r} starts at a home folder that does not exist.") from None


def _web_address(value: Any) -> str:
    url = urlsplit(read_text(value))
    if url.scheme not in ("http", "https") or not url.hostname or url.query or url.fragment or " " in url.geturl():
        raise ValueError("Expected an address such as https://monitoring.example.com/recallwatch/.")
    if url.username is not None:
        raise ValueError("Leave the login out of this address, since every alert shows it.")
    return url.geturl().removesuffix("/") + "/"


def _secret(value: Any) -> str:
    keep_secret(_name(value))
    return str(value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            raise Misfit(f"{name!r} is listed twice.", index)
        seen.add(name)
    return names


Name = Annotated[str, PlainValidator(_name)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list), AfterValidator(_distinct)]
SegmentValue = Annotated[Name, AfterValidator(segment_value)]
# A config may list both 1 and 1.0, from when they were two values.
SegmentValues = Annotated[Names, AfterValidator(lambda names: tuple(dict.fromkeys(map(segment_value, names))))]
WebAddress = Annotated[str, PlainValidator(_web_address)]  # ends in a slash
Secret = Annotated[str, PlainValidator(_secret)]
Amount = Annotated[float, PlainValidator(read_amount)]
Share = Annotated[float, PlainValidator(read_share)]
Count = Annotated[int, PlainValidator(_count)]
Duration = Annotated[int, PlainValidator(lambda value: parse_duration(read_text(value)))]
Interval = Annotated[Duration, AfterValidator(_interval)]
Period = Annotated[Width, PlainValidator(lambda value: Width.parse(read_text(value)))]
Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
Instant = Annotated[int, PlainValidator(_instant)]  # in the model's time zone, unless it carries an offset
Location = Annotated[str, PlainValidator(_location)]  # an absolute path, or a URL as given
Listen = Annotated[Address, PlainValidator(lambda value: Address.parse(read_text(value)))]
