"""The part of a context that is a peer's profile, within its share of the budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from sinan.access.read_policy import Viewer
from sinan.context import profile
from sinan.context.blocks import (
    Block,
    Line,
    indented,
    memory_line,
    profile_heading,
    statement_line,
)
from sinan.context.memory_blocks import memory_block
from sinan.context.profile import Item
from sinan.memory.digest import Applying, Entry, Standing
from sinan.search.view import View
from sinan.text.sanitise import quote_name
from sinan.text.tokens import count_tokens

_BETWEEN = " … "
_SHORTEST_LINE = 9  # in tokens, beside its text


@dataclass(frozen=True, slots=True)
class Section:
    heading: list[Line]
    blocks: list[Block]

    @property
    def lines(self) -> list[Line]:
        return [*self.heading, *(block.line for block in self.blocks)] if self.blocks else []

    @property
    def tokens(self) -> int:
        return sum(line.tokens for line in self.lines)

    def joined_with(self, found: Sequence[Block]) -> tuple[Self, list[Block]]:
        """Gives each message that the search found too one block, and returns the other messages.

        Its place is in the profile, unless it must follow a message that updates it.
        """
        hits, blocks = {block.id: block for block in found}, []
        for block in self.blocks:
            hit = hits.get(block.id)
            if hit is None:
                blocks.append(block)
            elif hit.updated_by is None:
                blocks.append(_as_one(block, hits.pop(block.id)))
        return replace(self, blocks=blocks), list(hits.values())


def profile_section(
    view: View,
    memories: Applying,
    peer: str,
    request: str,
    ahead: Sequence[Block],
    room: int,
    most_memories: int | None,
) -> Section:
    """Without the memories that are `ahead` of it in the context."""
    heading, served = profile_heading(peer), {block.id for block in ahead if block.record}
    room -= heading.tokens
    chosen: dict[str, Item] = {}
    for item in profile.for_request(view, peer, memories.mask & view.visible, request):
        if count_tokens(item.text) + _SHORTEST_LINE > room:
            continue
        group = [item]
        if item.memory:  # it is served only with what updates it
            group = [Item(each.record, each) for each in memories.updates.chain(item.memory)]
        group = [each for each in group if each.id not in chosen and each.id not in served]
        size, places = sum(map(_size, group)), sum(bool(each.memory) for each in group)
        if size <= room and (most_memories is None or places <= max(most_memories, 0)):
            chosen |= {each.id: each for each in group}
            room -= size
            most_memories = most_memories and most_memories - places
    items, reason = list(chosen.values()), f"in the profile of {quote_name(peer).text}"
    room += sum(map(_size, items))
    while True:  # a line grows by its marks
        blocks = _blocks(view.reader.viewer, memories, profile.later_first(items), served, reason)
        if sum(block.line.tokens for block in blocks) <= max(room, 0):
            return Section([heading], blocks)
        items.pop()


def _size(item: Item) -> int:
    if item.memory:
        return indented(memory_line(Entry(item.memory, Standing.ASSERTED, 0, ""))).tokens
    return indented(statement_line(item.record, item.text)).tokens


def _blocks(
    viewer: Viewer, memories: Applying, items: Sequence[Item], served: set[str], reason: str
) -> list[Block]:
    entries = [Entry(item.memory, Standing.ASSERTED, 0.0, reason) for item in items if item.memory]
    marked = {entry.memory.id: entry for entry in memories.marked(entries, served)}
    blocks = []
    for record, its_own in groupby(items, lambda item: item.record):
        if entry := marked.get(record.public_id):
            block = memory_block(viewer, entry, memory_line(entry))
        else:
            text = _BETWEEN.join(item.text for item in its_own)
            block = Block.of(viewer, record, text, reason, statement_line(record, text), 0.0)
        blocks.append(replace(block, line=indented(block.line), in_profile=True))
    return blocks


def _as_one(said: Block, hit: Block) -> Block:
    """No larger than the two were apart."""
    assert said.record is not None
    missing = [part for part in said.text.split(_BETWEEN) if part not in hit.text]
    text = _BETWEEN.join([*missing, hit.text])
    line = indented(statement_line(said.record, text))
    if not missing:
        line = indented(hit.line)
    if line.tokens > said.line.tokens + hit.line.tokens:
        return replace(said, score=hit.score, reason=hit.reason)
    return replace(hit, text=text, line=line, in_profile=True)
