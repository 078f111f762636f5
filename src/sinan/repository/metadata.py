"""The keys of a message's metadata that mean something to Sinan: its access rule and entities."""

import difflib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sinan.access.rules import Sharing, Visibility
from sinan.errors import Invalid

RULE_KEYS = ("visibility", "allowed_peers", "allowed_groups")
NAME_PATTERN = r"^[a-zA-Z0-9_-]+$"
MAX_NAME_LENGTH = 512
MAX_NAMED_READERS = 1000
MAX_ENTITIES = 100
MAX_ENTITY_LENGTH = 200

_NAME = re.compile(NAME_PATTERN)


def stated_sharing(metadata: Mapping[str, Any]) -> Sharing | None:
    """The rule that the metadata states, if any. Named readers with no visibility are private."""
    for key in metadata:
        if len(key) < 20 and (meant := _mistyped(key)):
            raise Invalid(
                f"Metadata key {key!r} looks like {meant!r}, but would not restrict who reads "
                "the message. Correct it, or choose another name."
            )
    visibility, peers, groups = (metadata.get(key) for key in RULE_KEYS)
    if visibility is None and peers is None and groups is None:
        return None
    if visibility is not None and visibility not in list(Visibility):
        raise Invalid(f"metadata.visibility must be one of: {', '.join(Visibility)}.")
    return Sharing(
        Visibility(visibility or Visibility.PRIVATE),
        _names("allowed_peers", peers),
        _names("allowed_groups", groups),
    )


def showing(metadata: Mapping[str, Any], sharing: Sharing) -> dict[str, Any]:
    """The metadata with this rule in place of any that it stated."""
    shown = {key: value for key, value in metadata.items() if key not in RULE_KEYS}
    shown["visibility"] = sharing.visibility.value
    if sharing.allowed_peers:
        shown["allowed_peers"] = list(sharing.allowed_peers)
    if sharing.allowed_groups:
        shown["allowed_groups"] = list(sharing.allowed_groups)
    return shown


def declared_entities(metadata: Mapping[str, Any]) -> list[str]:
    """`entities` declares them if it is a list of strings. Anything else is the client's own."""
    names = metadata.get("entities")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return []
    if len(names) > MAX_ENTITIES or any(len(name) > MAX_ENTITY_LENGTH for name in names):
        raise Invalid(
            f"metadata.entities takes at most {MAX_ENTITIES} names "
            f"of at most {MAX_ENTITY_LENGTH} characters."
        )
    return [name.strip() for name in names]


@lru_cache(maxsize=4096)
def _mistyped(key: str) -> str | None:
    if key in RULE_KEYS:
        return None
    close = difflib.get_close_matches(key.strip().lower(), RULE_KEYS, n=1, cutoff=0.89)
    # `invisibility` or `disallowed_peers` is another word, not a slip.
    return close[0] if close and key.strip()[0].lower() == close[0][0] else None


def _names(key: str, value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    if not isinstance(value, list) or len(value) > MAX_NAMED_READERS:
        raise Invalid(f"metadata.{key} must be a list of at most {MAX_NAMED_READERS} ids.")
    for position, name in enumerate(value):
        if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH or not _NAME.fullmatch(name):
            raise Invalid(
                f"metadata.{key}[{position}] is not an id: use 1 to {MAX_NAME_LENGTH} of the "
                "characters a-z, A-Z, 0-9, _ and -."
            )
    return tuple(dict.fromkeys(value))
