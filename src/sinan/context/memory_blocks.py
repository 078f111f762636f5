"""Memories as blocks of a context, within the room that they are given."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from sinan.access.read_policy import Viewer
from sinan.context.blocks import Block, Line
from sinan.memory.digest import Entry


def memory_block(viewer: Viewer, entry: Entry, line: Line) -> Block:
    memory = entry.memory
    block = Block.of(viewer, memory.record, memory.summary, entry.reason, line, entry.score)
    return replace(block, updated_by=entry.update.by.id if entry.update else None)


def fitting(
    viewer: Viewer, entries: list[Entry], render: Callable[[Entry], Line], room: int
) -> list[Block]:
    """A memory is given whole or not at all, since a part of one may say something else.

    An author gets more than half of the room only once the others have had their turn. Until
    then, room is kept for one short line by an author that has none yet.
    """
    lines, used = list(map(render, entries)), Counter[int]()
    authors = [entry.memory.record.author_id for entry in entries]
    chosen: set[int] = set()
    for share in (room // 2, room) if len(set(authors)) > 1 else (room,):
        for place, (author, line) in enumerate(zip(authors, lines, strict=True)):
            short = [
                lines[later].tokens
                for later in range(place + 1, len(lines) if share < room else 0)
                if authors[later] not in (author, *used) and lines[later].tokens <= room // 4
            ]
            free = room - used.total() - min(short, default=0)
            if place not in chosen and line.tokens <= min(free, share - used[author]):
                used[author] += line.tokens
                chosen.add(place)
    return [memory_block(viewer, entries[place], lines[place]) for place in sorted(chosen)]


def with_their_updates(ahead: Sequence[Block], blocks: list[Block]) -> list[Block]:
    """A memory is left out if what updates it found no room ahead of it."""
    kept, ids = [], {block.id for block in ahead}
    for block in blocks:
        if block.updated_by is None or block.updated_by in ids:
            kept.append(block)
            ids.add(block.id)
    return kept
