"""What a search runs on: the masked index, and the embedder if there is one."""

from sinan.repository.index import IndexCache, MaskedIndex
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import IN_FORCE, TEXTS, StatusFilter
from sinan.search.embedder import Embedder
from sinan.search.space import Meaning


class Index:
    """Shared by every request."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self.cache = IndexCache()
        #: None when models are off.
        self.embedder = embedder

    def view(self, reader: Reader, wanted: StatusFilter | None = None) -> "View":
        """By default of messages, documents and, unless memory is off, the current memories."""
        wanted = wanted or (IN_FORCE if reader.settings.memory_enabled else TEXTS)
        return View(self, reader, wanted)


class View(MaskedIndex):
    def __init__(self, index: Index, reader: Reader, wanted: StatusFilter) -> None:
        super().__init__(index.cache, reader, wanted)
        self._embedder = index.embedder

    def meaning(self, query: str) -> Meaning | None:
        """None if there is no working embedder, or no visible record has a vector yet."""
        return self._embedder.compare(self, query) if self._embedder else None
