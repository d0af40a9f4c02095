"""The Iceberg catalog that a source names."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationInfo

from monitor.config.urls import settle_url
from monitor.errors import keep_secret

_SECRET_KEY = re.compile(r"token|secret|credential|password|authorization|connection-string|key$", re.IGNORECASE)


@dataclass(frozen=True)
class Catalog:
    name: str | None
    properties: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # as pyiceberg takes them

    def __str__(self) -> str:
        """As the state records it: it tells catalogs apart, and holds no secret."""
        properties = dict(self.properties)
        address = properties.get("uri", "").rpartition("@")[2].partition("?")[0] + properties.get("warehouse", "")
        return f"{self.name or ''}#{hashlib.sha256(address.encode()).hexdigest()[:16]}"


def parse_catalog(value: Any, info: ValidationInfo) -> Catalog:
    if isinstance(value, str) and value and "://" not in value:
        return Catalog(value)
    given = {"uri": value} if isinstance(value, str) and value else value
    if not isinstance(given, dict) or not all(isinstance(item, str | int | float) for item in given.values()):
        raise ValueError(
            "Write the catalog's name, its URI, or its properties, such as {name: prod, uri: https://...}."
        )
    properties = {str(key): str(item).lower() if isinstance(item, bool) else str(item) for key, item in given.items()}
    for key, item in properties.items():
        if _SECRET_KEY.search(key):
            keep_secret(item)
            keep_secret(item.rpartition(":")[2])  # a credential is client:secret
    if "uri" in properties:
        properties["uri"] = settle_url(properties["uri"], info)
    return Catalog(properties.pop("name", None), tuple(sorted(properties.items())))
