"""Entity tags, with which a caller changes a thing only if it is still as the caller saw it."""

import hashlib

from sinan.errors import Changed
from sinan.store.columns import to_json


def tag_of(*state: object) -> str:
    """`state` must hold nothing that is hidden from whoever is given the tag."""
    return f'"{hashlib.sha256(to_json(state).encode()).hexdigest()[:24]}"'


def require_match(if_match: str | None, tag: str | None, what: str) -> None:
    """`tag` is None for what does not exist. A proxy may have weakened it, which is ignored."""
    if if_match is None:
        return
    given = {each.strip().removeprefix("W/").strip('"') for each in if_match.split(",")}
    if tag is None or given.isdisjoint({"*", tag.strip('"')}):
        raise Changed(f"{what} has changed since the tag in If-Match. Read it again.")
