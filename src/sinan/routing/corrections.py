"""The blocks that lead a context: what the caller relied on, and has since changed."""

from collections.abc import Sequence

from sinan.access.policy import Viewer
from sinan.propagation.judging import Event
from sinan.routing.blocks import Block, BlockType
from sinan.routing.rendering import changed_line, corrected_line, withdrawn_line


def lead(viewer: Viewer, unseen: Sequence[Event], room: int, limit: int) -> list[Block]:
    """For the first of the events, within half of the room; the first of all may take the whole.

    `limit` bounds the corrections, which are memories. The rest wait for the next context.
    """
    blocks: list[Block] = []
    used = 0
    for event in unseen:
        block = _block(viewer, event, room)
        used += block.line.tokens
        limit -= block.type is BlockType.MEMORY
        if limit < 0 or used > (room // 2 if blocks else room):
            break
        blocks.append(block)
    return blocks


def _block(viewer: Viewer, event: Event, room: int) -> Block:
    if event.memory is None:
        reason = "a memory that was served before no longer holds, or may no longer be read"
        line = withdrawn_line(", ".join([event.record_id, *event.about]))
        return Block(event.record_id, BlockType.WITHDRAWN, "", reason, line)
    record, line = event.memory.record, corrected_line(event.memory)
    text = record.text
    if line.tokens > room:  # or it would hold up the others for ever
        text, line = "", changed_line(event.record_id)
    reason = f"corrects {', '.join(event.about)}, which was served before"
    return Block.of(viewer, record, text, reason, line, 1.0)
