"""Honcho's messages as Sinan's. Honcho checked no access rule, so metadata may hold anything."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from sinan.access.rules import Visibility
from sinan.conversations import messages
from sinan.errors import Invalid
from sinan.honcho.client import ListedMessage
from sinan.repository.metadata import RULE_KEYS, declared_entities, stated_sharing
from sinan.repository.writer import NewMessage

#: The metadata key under which keys that Sinan would refuse are kept as they were.
SET_ASIDE = "imported_metadata"


def draft_of(message: ListedMessage, open_visibilities: Collection[str]) -> NewMessage:
    """Never refuses a message. One whose rule cannot be read is its author's alone.

    `open_visibilities` are the words, such as `public`, by which the application meant no limit.
    """
    metadata, aside = dict(message.metadata), {}
    if not _passes(declared_entities, metadata):
        aside["entities"] = metadata.pop("entities")
    if any(metadata.get("visibility") == word for word in open_visibilities):
        aside["visibility"] = metadata.pop("visibility")
    if not _passes(stated_sharing, metadata):
        unclear = [k for k in metadata if k in RULE_KEYS or not _passes(stated_sharing, {k: None})]
        aside |= {key: metadata.pop(key) for key in unclear}
        metadata["visibility"] = Visibility.PRIVATE.value
    if aside:
        if SET_ASIDE in metadata:
            aside[SET_ASIDE] = metadata[SET_ASIDE]
        metadata[SET_ASIDE] = aside
    return messages.draft(message.peer_id, message.content, metadata, None, message.created_at)


def _passes(check: Callable[[Mapping[str, Any]], object], metadata: Mapping[str, Any]) -> bool:
    try:
        check(metadata)
    except Invalid:
        return False
    return True
