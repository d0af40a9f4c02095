"""How each cluster spells what nested values need."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from monitor.sources.casts.columns import literal
from monitor.sources.databases.database import Container, ServerColumn, backticked
from monitor.sources.relation import quoted


class Syntax(ABC):
    """Indexes start at 1, and what is not there is NULL."""

    text_type: str
    length: str  # the function for an array's
    any_match: str  # the function for whether an element meets a condition
    split: str  # the function that splits text at a pattern
    element: str  # the function that gives an array's element, or a map's value
    hashing: tuple[str, ...]  # the functions that make a whole number of a text, innermost first

    @abstractmethod
    def literal(self, text: str) -> str: ...

    @abstractmethod
    def array(self, items: list[str]) -> str: ...

    @abstractmethod
    def array_type(self, item: str) -> str: ...

    @abstractmethod
    def map_type(self, value: str) -> str: ...

    @abstractmethod
    def struct_type(self, fields: Mapping[str, str]) -> str: ...

    @abstractmethod
    def in_json(self, text: str, step: str | int) -> str:
        """A member of JSON text, as text. A key has no quotes or backslashes."""

    @abstractmethod
    def is_json(self, text: str, *, array: bool) -> str:
        """Whether the text is a JSON array, or else an object. Never NULL."""

    @abstractmethod
    def parsed(self, text: str, type_name: str) -> str:
        """JSON text as a value of that type."""

    def type_of(self, column: ServerColumn) -> str:
        """Of containers of texts and numbers."""
        parts = {part.name: self.type_of(part) for part in column.parts}
        if column.container is Container.STRUCT:
            return self.struct_type(parts)
        if column.container is Container.LIST:
            return self.array_type(parts["item"])
        if column.container is Container.MAP:
            return self.map_type(parts["value"])
        return self.text_type if column.type == "VARCHAR" else column.type


class TrinoSyntax(Syntax):
    text_type, length, any_match, split, element = "varchar", "cardinality", "any_match", "regexp_split", "element_at"
    hashing = ("to_utf8", "xxhash64", "from_big_endian_64")

    def literal(self, text: str) -> str:
        return literal(text)

    def array(self, items: list[str]) -> str:
        return f"ARRAY[{', '.join(items)}]"

    def array_type(self, item: str) -> str:
        return f"array({item})"

    def map_type(self, value: str) -> str:
        return f"map(varchar, {value})"

    def struct_type(self, fields: Mapping[str, str]) -> str:
        return f"row({', '.join(f'{quoted(name)} {type_name}' for name, type_name in fields.items())})"

    def in_json(self, text: str, step: str | int) -> str:
        path = f"strict $[{step}]" if isinstance(step, int) else f'strict $."{step}"'
        return f"nullif(json_query({text}, {literal(path)} OMIT QUOTES), 'null')"

    def is_json(self, text: str, *, array: bool) -> str:
        return f"coalesce(ltrim({text}) LIKE '{'[' if array else '{'}%' AND try(json_parse({text})) IS NOT NULL, false)"

    def parsed(self, text: str, type_name: str) -> str:
        return f"try(CAST(json_parse({text}) AS {type_name}))"


class SparkSyntax(Syntax):
    text_type, length, any_match, split, element = "string", "array_size", "exists", "split", "try_element_at"
    hashing = ("xxhash64",)

    def literal(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    def array(self, items: list[str]) -> str:
        return f"array({', '.join(items)})"

    def array_type(self, item: str) -> str:
        return f"array<{item}>"

    def map_type(self, value: str) -> str:
        return f"map<string, {value}>"

    def struct_type(self, fields: Mapping[str, str]) -> str:
        return f"struct<{', '.join(f'{backticked(name)}: {type_name}' for name, type_name in fields.items())}>"

    def in_json(self, text: str, step: str | int) -> str:
        path = f"$[{step}]" if isinstance(step, int) else f"$['{step}']"
        return f"nullif(get_json_object({text}, {self.literal(path)}), 'null')"

    def is_json(self, text: str, *, array: bool) -> str:
        return f"({'json_array_length' if array else 'json_object_keys'}({text}) IS NOT NULL)"

    def parsed(self, text: str, type_name: str) -> str:
        # Spark would take a lone object for an array of one, and give a struct of NULLs for what is no JSON.
        fits = self.is_json(text, array=type_name.startswith("array"))
        return f"CASE WHEN {fits} THEN from_json({text}, {self.literal(type_name)}) END"


SYNTAXES: dict[str, Syntax] = {"trino": TrinoSyntax(), "spark": SparkSyntax()}
