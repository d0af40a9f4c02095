"""Shadows: versions that score but do not decide, always or for a time."""

import unicodedata
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from monitor.config.values import Instant, Misfit, Name, Section, as_list
from monitor.windows import EARLIEST, LATEST, Span


class Shadow(Section):
    version: Annotated[Name, AfterValidator(lambda name: unicodedata.normalize("NFC", name.strip()))] = Field(
        description="The version, as the `version` column spells it."
    )
    start: Instant | None = Field(
        default=None, alias="from", description="When the version stopped deciding and became a shadow."
    )
    end: Instant | None = Field(default=None, alias="until", description="When the version went live.")

    @property
    def span(self) -> Span:
        return Span(EARLIEST if self.start is None else self.start, LATEST if self.end is None else self.end)

    def covers(self, time: int) -> bool:
        return self.span.start <= time < self.span.end

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.span.end <= self.span.start:
            raise Misfit(
                "`until` must be later than `from`. For a shadow before and after, write two entries.", "until"
            )
        return self


def _entries(value: Any) -> list[Any]:
    return [entry if isinstance(entry, dict) else {"version": entry} for entry in as_list(value)]


def _apart(entries: tuple[Shadow, ...]) -> tuple[Shadow, ...]:
    """An entry left beside its dated successor would keep a live version from paging."""
    for index, entry in enumerate(entries):
        for earlier in entries[:index]:
            if earlier.version == entry.version and (
                earlier.covers(entry.span.start) or entry.covers(earlier.span.start)
            ):
                raise Misfit(f"{entry.version!r} is listed twice for the same time. Keep one of the entries.", index)
    return entries


Shadows = Annotated[tuple[Shadow, ...], BeforeValidator(_entries), AfterValidator(_apart)]
