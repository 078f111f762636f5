"""Which passages of the hits get a place in a context: many short ones first, then wider ones."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from sinan.context.blocks import Line, message_line
from sinan.context.plan import RELEVANT
from sinan.repository.models import Record
from sinan.search.matched import Matched
from sinan.search.ranking import Hit
from sinan.text.excerpts import excerpt, joined, nearest_first
from sinan.text.tokens import count_tokens

# A record's further passage competes with other records at this share of its score.
_FURTHER_PASSAGE = 0.7
_SHORTEST_EXCERPT = 20


class Shown(NamedTuple):
    text: str
    line: Line


class Selection:
    """Chooses passages of the hits until `room` tokens are used.

    A record's further passages are taken at their estimated size, and the record is quoted again
    only at the end.
    """

    def __init__(
        self, hits: Sequence[Hit], records: Mapping[int, Record], terms: Collection[str], room: int
    ) -> None:
        self._hits, self._records, self._terms, self._room = hits, records, terms, room
        self._matched = {
            hit.number: Matched.of(records[hit.number].text, terms, hit.passages) for hit in hits
        }
        self._shown: dict[int, Shown] = {}
        self._chosen: dict[int, set[int]] = {}
        self._further: list[tuple[int, int, int]] = []  # a number, a place and a size

    def choose(self, newer: Callable[[int], int | None]) -> dict[int, Shown]:
        """A record is left out if the one that updates it, its `newer`, has found no room."""
        for number, place in self._by_worth():
            if number in self._chosen:
                self._extend(number, place)
            elif place == self._matched[number].best and newer(number) in (None, *self._shown):
                self._begin(number)
        self._widen()
        self._quote()
        return self._shown

    def _by_worth(self) -> list[tuple[int, int]]:
        """Each hit's best passage, and its others that matched. Equals keep their order."""
        worths = {}
        for hit in self._hits:
            found = self._matched[hit.number]
            worths[hit.number, found.best] = hit.score
            for place in range(len(found.parts)):
                worth = hit.score * found.share(place) * _FURTHER_PASSAGE
                if place != found.best and worth >= RELEVANT * self._hits[0].score:
                    worths[hit.number, place] = worth
        return sorted(worths, key=lambda passage: -worths[passage])

    def _begin(self, number: int) -> None:
        """Adds a record's best passage. In an empty context, one that is too long is cut to fit."""
        record, found = self._records[number], self._matched[number]
        if self._show(number, found.shown or record.text):
            self._chosen[number] = {found.best}
        elif found.shown and not self._shown:
            tokens = self._room - message_line(record, "").tokens
            if tokens >= _SHORTEST_EXCERPT:
                self._show(number, excerpt(record.text, self._terms, tokens * 9 // 10))

    def _show(self, number: int, text: str) -> bool:
        if not text.strip() or count_tokens(text) > 2 * self._room:
            return False
        line = message_line(self._records[number], text)
        if fits := line.tokens <= self._room:
            self._room -= line.tokens
            self._shown[number] = Shown(text, line)
        return fits

    def _extend(self, number: int, place: int) -> bool:
        if place not in self._chosen[number]:
            if (size := count_tokens(self._matched[number].parts[place])) > self._room:
                return False
            self._room -= size
            self._chosen[number].add(place)
            self._further.append((number, place, size))
        return True

    def _widen(self) -> None:
        """With the room that is left, each record in turn gains the next passage from its best."""
        widening = {
            number: iter(nearest_first(len(found.parts), found.best)[1:])
            for number, found in self._matched.items()
            if number in self._chosen
        }
        while widening:
            for number, places in list(widening.items()):
                if (place := next(places, None)) is None or not self._extend(number, place):
                    del widening[number]

    def _quote(self) -> None:
        """Quotes the records that gained passages. If they overflow, drops the last ones added."""
        room = self._room + sum(size for _, _, size in self._further)
        changed = {number for number, _, _ in self._further}
        while changed:
            for number in changed:
                text = joined(self._matched[number].parts, self._chosen[number])
                line = message_line(self._records[number], text)
                room -= line.tokens - self._shown[number].line.tokens
                self._shown[number] = Shown(text, line)
            changed, freed = set(), 0
            while room + freed < 0 and self._further:
                number, place, size = self._further.pop()
                self._chosen[number].remove(place)
                changed.add(number)
                freed += size
