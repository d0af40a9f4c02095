"""Segment days that are in the state and not in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from monitor.store.database import explaining_errors
from monitor.store.page_reader import PageReader
from monitor.store.pages import Page, decode
from monitor.tables import Windows

# The cache always keeps this many days, and more while the total fits in this many bytes.
_CACHED_DAYS = 4
_CACHED_BYTES = 2_000_000


@dataclass(frozen=True)
class PageId:
    key: str
    day: int
    checksum: int


@dataclass(eq=False)
class CachedPage:
    page: Page
    summaries: Windows | None = None  # decoded when first asked for


class DayCache:
    """A model's most recently used segment days. This keeps its gauges available while the state is down."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pages: OrderedDict[PageId, CachedPage] = OrderedDict()

    def get(self, page_id: PageId) -> CachedPage | None:
        with self._lock:
            if page_id in self._pages:
                self._pages.move_to_end(page_id)
            return self._pages.get(page_id)

    def add(self, page_id: PageId, page: Page) -> CachedPage:
        with self._lock:
            cached = self._pages.setdefault(page_id, CachedPage(page))
            self._pages.move_to_end(page_id)
            size = sum(one.page.size for one in self._pages.values())
            while len(self._pages) > _CACHED_DAYS and size > _CACHED_BYTES:
                _, oldest = self._pages.popitem(last=False)
                size -= oldest.page.size
            return cached

    def discard(self, page_id: PageId) -> None:
        with self._lock:
            self._pages.pop(page_id, None)


@dataclass(eq=False)
class StoredDay:
    """The `load` of a SegmentDay whose page is in the state."""

    page_id: PageId
    classes: int
    reader: PageReader
    cache: DayCache
    report_loss: Callable[[], None]
    own_page: Page | None = None  # a copy kept for older snapshots once the state's page is replaced
    is_lost: bool = False

    def __call__(self) -> Windows:
        if self.is_lost or (cached := self.cache.get(self.page_id) or self._fetch()) is None:
            return Windows.blank(0, self.classes)
        if cached.summaries is None:
            with explaining_errors(self.reader.location):
                cached.summaries = decode([cached.page], self.classes)
        return cached.summaries

    def page_in_memory(self) -> Page | None:
        cached = self.cache.get(self.page_id)
        return cached.page if cached else self.own_page

    def mark_lost(self) -> None:
        if not self.is_lost:
            self.is_lost = True
            self.report_loss()

    def _fetch(self) -> CachedPage | None:
        page = self.own_page or self.reader.fetch(self.page_id.key, self.page_id.day, self.page_id.checksum)
        page = page or self.own_page  # the writer may have replaced it, and handed it over, during the fetch
        if page is None:
            self.mark_lost()
            return None
        with explaining_errors(self.reader.location):
            page.verify()  # a damaged page must not stay in the cache once a backup is restored
        return self.cache.add(self.page_id, page)
