"""From the command's arguments to sources: a path, or a database's URL and table."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from monitor.config.sources import BUCKETS
from monitor.config.urls import with_variables
from monitor.errors import InputError
from monitor.sources.files.names import WILDCARD

_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Place:
    settings: dict[str, str]  # of a source, secrets and all
    written_url: str | None = None  # as the config has it
    new_variables: Sequence[str] = ()  # environment variables that replace the secrets in the given URL

    @property
    def name(self) -> str:
        """For the model."""
        if table := self.settings.get("table"):
            last = table.rpartition(".")[2]
        else:
            parts = [part for part in self.settings["path"].split("/") if not WILDCARD.search(part) and part.strip(".")]
            last = "".join(parts[-1:]).split(".")[0]
        return re.sub(r"\W+", "_", last).strip("_")[:60] or "model"


def places_of(predictions: str, outcomes: str | None, tables: Sequence[str]) -> dict[str, Place]:
    """By the key that each has in the config. A second table alone is in the same database as the first."""
    if len(tables) == 2 and not outcomes:
        outcomes = predictions
    given = {"predictions": predictions} | ({"outcomes": outcomes} if outcomes else {})
    urls = [key for key, text in given.items() if "://" in text and not text.startswith(BUCKETS)]
    if len(tables) != len(urls):
        raise InputError(
            "Give --table once for each database URL, the predictions' first. With one URL, a second --table names "
            "the outcomes in the same database."
        )
    places = {key: Place({"path": text}) for key, text in given.items()}
    for key, table in zip(urls, tables, strict=True):
        prefix = "OUTCOMES_DB" if key == "outcomes" and "predictions" in urls and outcomes != predictions else "DB"
        places[key] = _database(given[key], table, prefix)
    return places


def _database(url: str, table: str, prefix: str) -> Place:
    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise InputError(f"The environment variable {found[1]} in the database's URL is not set.")
        is_password = found.string.startswith("@", found.end())
        return quote(os.environ[found[1]], safe="") if is_password else os.environ[found[1]]

    written, variables = with_variables(url, prefix)
    return Place({"url": _VARIABLE.sub(value, url), "table": table}, written, variables)
