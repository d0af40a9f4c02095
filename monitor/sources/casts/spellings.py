"""Times and numbers as people spell them. What a value leaves open is settled by its own file alone, or refused."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from monitor.config import SourceConfig
from monitor.errors import InputError
from monitor.sources.casts import times
from monitor.sources.casts.columns import NOTHING, among, literal, tidy
from monitor.sources.casts.zones import instant
from monitor.sources.connection import Connection
from monitor.sources.relation import BAD_TIME, Request, Wanted, quoted
from monitor.windows import HOUR, MINUTE, SECOND

_DATE_AND_CLOCK = (
    r"^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?(.*?)"
    r"(?:(?:,? |T|_| AT )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([AP])\.?M\.?)?"
    r" ?(Z|UTC|GMT)?(?:([+-])(\d\d?):?(\d\d)?(?:\[.*\]| [A-Z]+)?)?)?$"
)
_PARTS = ["date", "hour", "minute", "second", "fraction", "half", "utc", "sign", "hours_off", "minutes_off"]
_NAMED_MONTHS = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d"]

_POINT = r"[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?(E[+-]?\d+)?"
_COMMA = r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(E[+-]?\d+)?"
NUMBER = f"({_POINT}|{_COMMA}) ?%?"


def leftover(wanted: Wanted) -> str:
    """The column that keeps the text which the plain cast could not settle."""
    return quoted(f"{wanted.alias} as text")


def with_decimal_point(text: str, commas: str) -> str:
    """SQL for text in which a number has a point for its decimal comma, in the rows that meet `commas`."""
    is_number = f"regexp_full_match(upper(trim({text})), '{_COMMA} ?%?')"
    return f"CASE WHEN {commas} AND {is_number} THEN replace(replace({text}, '.', ''), ',', '.') ELSE {text} END"


@dataclass(frozen=True)
class Spellings:
    """Fills in the values of a table whose leftover text needs a closer look."""

    db: Connection
    table: str
    source: SourceConfig
    request: Request
    name_of: Callable[[int], str]

    def settle_times(self, wanted: Wanted) -> None:
        time_format = self.source.time_format
        texts = f"SELECT DISTINCT file, {leftover(wanted)} AS raw FROM {self.table} WHERE raw IS NOT NULL"
        tidied = f"SELECT *, {tidy('raw')} AS text FROM ({texts})"
        if times.is_pattern(time_format):
            reading = times.read_text("trim(raw)", time_format)
            read = f"SELECT *, {reading.instant} AS utc, {reading.wall} AS wall FROM ({tidied})"
        else:
            self.db.execute(f"CREATE OR REPLACE TEMP TABLE spellings AS {_split_times(tidied)}")
            read = self._read_times(wanted)
        value = f"coalesce(utc, {instant('wall', self.request.zone)}, {BAD_TIME})"
        self.db.execute(
            f"UPDATE {self.table} AS target SET {quoted(wanted.alias)} = settled.value "
            f"FROM (SELECT file, raw, {value} AS value FROM ({read}) WHERE text NOT IN {NOTHING}) AS settled "
            f"WHERE target.file = settled.file AND target.{leftover(wanted)} = settled.raw; "
            "DROP TABLE IF EXISTS spellings"
        )
        if time_format is None:
            self._refuse_counts_without_a_unit(wanted)
            self._refuse_dates_with_hours(wanted)

    def _refuse_dates_with_hours(self, wanted: Wanted) -> None:
        """Few true counts since 1970 look like a date and an hour, so most of a file's times must."""
        is_alike = times.may_be_date_and_hour(f"TRY_CAST({leftover(wanted)} AS DOUBLE)")
        found = self.db.execute(
            f"SELECT file, max({leftover(wanted)}) FILTER ({is_alike}) FROM {self.table} GROUP BY file "
            f"HAVING 2 * count(*) FILTER ({is_alike}) > count(*) FILTER ({quoted(wanted.alias)} <> {BAD_TIME}) "
            "ORDER BY file"
        ).fetchone()
        if found:
            file, value = found
            raise InputError(
                f"{self.request.place}: the column {wanted.column!r} of {self.name_of(file)} could hold dates with "
                'hours, or counts since 1970. Set `time_format` to "%Y%m%d%H" or "%Y%m%d%H%M" for the former, or '
                "else to epoch_s or epoch_ms.",
                f"One value is {value[:80]!r}.",
            )

    def _refuse_counts_without_a_unit(self, wanted: Wanted) -> None:
        """Among times that can be read, such a count is only a stray, and is rejected by itself."""
        is_small = times.hides_its_unit(f"TRY_CAST(replace({leftover(wanted)}, ',', '.') AS DOUBLE)")
        found = self.db.execute(
            f"SELECT file, max({leftover(wanted)}) FILTER ({is_small}) AS small FROM {self.table} GROUP BY file "
            f"HAVING small IS NOT NULL AND bool_and({quoted(wanted.alias)} = {BAD_TIME}) ORDER BY file"
        ).fetchone()
        if found:
            file, value = found
            raise InputError(
                f"{self.request.place}: the column {wanted.column!r} of {self.name_of(file)} has numbers that do not "
                "show their unit. If it was a pandas Period, save it with .dt.to_timestamp() instead. Otherwise set "
                "`time_format` to epoch_days or epoch_s (days or seconds since 1970), to excel, or to a pattern such "
                'as "%Y%m".',
                f"One value is {value[:80]!r}.",
            )

    def _read_times(self, wanted: Wanted) -> str:
        day_first, serials = self._conventions(wanted)
        local = "CASE WHEN " + among(day_first) + " THEN by_day ELSE by_month END"
        date = f"coalesce({local}, try_strptime(day, ['%Y %m %d', '%Y%m%d']), try_strptime(day, {_NAMED_MONTHS}))"
        date = f"CASE WHEN regexp_matches(day, '\\d{{4}}') THEN {date} ELSE {local} END"
        hour = (
            f"CASE WHEN p.half = '' THEN {_part('hour', 23)} "
            f"ELSE {_part('hour', 12)} % 12 + CASE p.half WHEN 'P' THEN 12 ELSE 0 END END"
        )
        clock = (
            f"{hour} * {HOUR} + {_part('minute', 59)} * {MINUTE} + {_part('second', 60)} * {SECOND} "
            "+ rpad(p.fraction, 6, '0')::BIGINT"
        )
        offset = (
            f"(p.sign || '1')::BIGINT * ({_part('hours_off', 18)} * {HOUR} + {_part('minutes_off', 59)} * {MINUTE})"
        )
        whole = times.read_count("TRY_CAST(text AS BIGINT)", True, self.source.time_format)
        broken = times.read_count("count", False, self.source.time_format)
        is_serial = f"{among(serials)} AND {times.hides_its_unit('count')}"
        utc = (
            f"CASE WHEN count IS NULL THEN CASE WHEN p.utc || p.sign <> '' THEN shown - {offset} END "
            f"WHEN {is_serial} THEN NULL WHEN regexp_full_match(text, '-?\\d+') THEN {whole.instant} "
            f"ELSE {broken.instant} END"
        )
        wall = (
            "CASE WHEN count IS NULL THEN CASE WHEN p.utc || p.sign = '' THEN shown END "
            f"WHEN {is_serial} THEN {times.read_days('count', 'excel')} ELSE {broken.wall} END"
        )
        shown = f"SELECT *, epoch_us({date}) + {clock} AS shown FROM spellings"
        return f"SELECT file, raw, text, {utc} AS utc, {wall} AS wall FROM ({shown})"

    def _conventions(self, wanted: Wanted) -> tuple[list[int], list[int]]:
        """The files that put the day first, and those whose numbers are a spreadsheet's days."""
        only_day, only_month = "by_day IS NOT NULL AND by_month IS NULL", "by_month IS NOT NULL AND by_day IS NULL"
        files = self.db.execute(
            f"SELECT file, min(raw) FILTER ({only_day}), min(raw) FILTER ({only_month}), "
            "min(raw) FILTER (by_day <> by_month), "
            "min(raw) FILTER (by_day IS NOT NULL AND NOT regexp_matches(day, '\\d{4}')), "
            f"bool_and(count BETWEEN 30000 AND 73050) FILTER ({times.hides_its_unit('count')}) "
            "FROM spellings GROUP BY file ORDER BY file"
        ).fetchall()
        for file, day, month, either, short, _ in files:
            if day and month:
                raise self._unclear_dates(file, wanted, "has the day first in some dates, the month in others", day)
            if either and not (day or month):
                raise self._unclear_dates(file, wanted, "could have the day or the month first", either)
            if short and not month:
                raise self._unclear_dates(file, wanted, "could have the day or a two-digit year first", short)
        serials = [file for file, *_, is_serial in files if is_serial and not self.source.time_format]
        return [file for file, day, *_ in files if day], serials

    def _unclear_dates(self, file: int, wanted: Wanted, fault: str, value: str) -> InputError:
        return InputError(
            f"{self.request.place}: the column {wanted.column!r} of {self.name_of(file)} {fault}. Set `time_format`, "
            'such as "%d/%m/%Y %H:%M" for the day first or "%m/%d/%Y %H:%M" for the month first.',
            f"One value is {value[:80]!r}.",
        )

    def has_decimal_commas(self, columns: Sequence[Wanted], regional: Sequence[int]) -> str:
        """SQL for whether a row's file does. Alone, 1.234 is a fraction, except in `regional` files."""
        if self.source.decimal is None and columns:
            return among(self._with_decimal_commas(columns, regional))
        return "true" if self.source.decimal == "," else "false"

    def settle_numbers(self, columns: Sequence[Wanted], commas: str) -> None:
        """1,234 and 1.234 follow the condition `commas`."""
        for wanted in columns:
            plain = (
                f"CASE WHEN as_comma AND (NOT as_point OR {commas}) THEN replace(replace(digits, '.', ''), ',', '.') "
                "WHEN as_point THEN replace(digits, ',', '') END"
            )
            # Moving the exponent keeps 31% equal to 0.31, which dividing does not.
            value = f"coalesce(TRY_CAST({plain} || CASE WHEN percent THEN 'e-2' ELSE '' END AS DOUBLE), 'NaN')"
            self.db.execute(
                f"UPDATE {self.table} AS target SET {quoted(wanted.alias)} = settled.value "
                f"FROM (SELECT row, CASE WHEN text NOT IN {NOTHING} THEN {value} END AS value "
                f"FROM ({self._split_numbers(wanted)})) AS settled WHERE target.rowid = settled.row"
            )

    def _split_numbers(self, wanted: Wanted) -> str:
        ungrouped = "regexp_replace(rtrim(text, '% '), '(\\d)[ ''’](\\d{3})', '\\1\\2', 'g')"
        ungrouped = f"regexp_replace({ungrouped}, '(\\d)[ ''’](\\d{{3}})', '\\1\\2', 'g')"
        return (
            f"SELECT *, regexp_full_match(digits, '{_POINT}') AS as_point, "
            f"regexp_full_match(digits, '{_COMMA}') AS as_comma "
            f"FROM (SELECT *, text LIKE '%\\%' ESCAPE '\\' AS percent, {ungrouped} AS digits "
            f"FROM (SELECT rowid AS row, file, {leftover(wanted)} AS raw, {tidy('raw')} AS text FROM {self.table} "
            "WHERE raw IS NOT NULL))"
        )

    def _with_decimal_commas(self, columns: Sequence[Wanted], regional: Sequence[int]) -> list[int]:
        signs = " UNION ALL ".join(
            f"SELECT file, {index} AS position, bool_or(as_point AND NOT as_comma) AS point, "
            "bool_or(as_comma AND NOT as_point) AS comma, "
            "max(raw) FILTER (as_point AND as_comma AND contains(digits, ',')) AS open_comma, "
            "max(raw) FILTER (as_point AND as_comma AND contains(digits, '.')) AS open_point "
            f"FROM ({self._split_numbers(wanted)}) WHERE regexp_matches(digits, '\\d') GROUP BY file "
            f"UNION ALL SELECT DISTINCT file, {index}, true, false, NULL, NULL FROM {self.table} "
            f"WHERE {leftover(wanted)} IS NULL AND {quoted(wanted.alias)} <> trunc({quoted(wanted.alias)})"
            for index, wanted in enumerate(columns)
        )
        files = self.db.execute(
            "SELECT file, bool_or(point), bool_or(comma), max(open_comma), max(open_point), "
            f"arg_max(position, coalesce(open_comma, open_point)) FROM ({signs}) GROUP BY file ORDER BY file"
        ).fetchall()
        for file, point, comma, open_comma, open_point, position in files:
            if point == comma and (open_comma or (open_point and (comma or file in regional))):
                raise InputError(
                    f"{self.request.place}: in the column {columns[position].column!r} of {self.name_of(file)}, a mark "
                    'could be a decimal mark or a thousands separator. Set `decimal: "."` or `decimal: ","`.',
                    f"One value is {(open_comma or open_point)[:80]!r}.",
                )
        return [file for file, _, comma, *_ in files if comma]


def _part(name: str, most: int) -> str:
    return f"CASE WHEN p.{name} = '' THEN 0 WHEN p.{name}::BIGINT <= {most} THEN p.{name}::BIGINT END"


def _split_times(tidied: str) -> str:
    """Adds `count` (a bare number), `p` (the parts), `day` (the date, spaced) and its readings by either order."""
    day = "trim(regexp_replace(regexp_replace(p.date, '(\\d)(ST|ND|RD|TH)', '\\1'), '[-/., 年月日]+', ' ', 'g'))"
    orders = ", ".join(
        f"CASE WHEN regexp_full_match(day, '\\d\\d? \\d\\d? \\d{{4}}') THEN try_strptime(day, '{order} %Y') "
        f"WHEN regexp_full_match(day, '\\d\\d? \\d\\d? \\d\\d') THEN try_strptime(day, '{order} %y') END AS {name}"
        for name, order in (("by_day", "%d %m"), ("by_month", "%m %d"))
    )
    count = (
        "CASE WHEN regexp_full_match(text, '-?\\d+([.,]\\d+)?') THEN TRY_CAST(replace(text, ',', '.') AS DOUBLE) END"
    )
    extended = "regexp_replace(text, '^(\\d{8})T(\\d\\d)(\\d\\d)(\\d\\d)', '\\1T\\2:\\3:\\4')"
    split = f"regexp_extract({extended}, {literal(_DATE_AND_CLOCK)}, {_PARTS})"
    parts = f"SELECT *, {count} AS count, {split} AS p FROM ({tidied})"
    return f"SELECT *, {orders} FROM (SELECT *, {day} AS day FROM ({parts}))"
