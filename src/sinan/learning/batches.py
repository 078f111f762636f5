"""The messages of one prompt. They have one rule, and so one speaker and one session."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from sinan.learning.excerpts import Excerpt, excerpt_of
from sinan.learning.questions import ExtractQuestion
from sinan.repository import learning_queue, omissions
from sinan.repository.learning_queue import WAITING
from sinan.repository.models import Record
from sinan.repository.settings import settings_of

MOST_MESSAGES = 30
_MOST_CHARACTERS = 12_000


@dataclass(frozen=True, slots=True)
class Batch:
    messages: list[Record]
    #: What the prompt has of each.
    shown: list[Excerpt]

    @property
    def ids(self) -> list[int]:
        return [message.id for message in self.messages]

    @property
    def question(self) -> ExtractQuestion:
        return ExtractQuestion(self.messages[0].owner, self.shown)

    def is_unchanged(self, db: Connection) -> bool:
        """Whether the same prompt would be sent now, for the same readers."""
        first = self.messages[0]
        again = batch_of(db, first.workspace_id, self.ids)
        return again.shown == self.shown and all(m.rule == first.rule for m in again.messages)


def batch_of(db: Connection, workspace_id: int, ids: Collection[int]) -> Batch:
    """As many as fit of those that still wait and may be learned from. None if learning is off."""
    batch, size = Batch([], []), 0
    stages = learning_queue.stages_of(db, ids)
    waiting = [id_ for id_, stage in stages.items() if stage in WAITING]
    if not (waiting and settings_of(db, workspace_id).learns):
        return batch
    messages = learning_queue.load(db, learning_queue.learnable(db, workspace_id, waiting))
    omitted = omissions.of(db, messages)
    for message in messages:
        forgotten = [(each.start, each.stop) for each in omitted[message.id] if each.forgotten]
        excerpt = excerpt_of(message.text, forgotten)
        size += len(excerpt.text)
        if batch.messages and size > _MOST_CHARACTERS:
            break
        if excerpt.spans:
            batch.messages.append(message)
            batch.shown.append(excerpt)
    return batch
