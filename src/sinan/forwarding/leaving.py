"""Removing members so that Honcho also forgets what it derived for them."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.conversations import members, sessions
from sinan.conversations.profiles import Profile
from sinan.forwarding import taint
from sinan.records.membership import Configuration, members_of


def remove_members(db: Connection, caller: Caller, name: str, leaving: Sequence[str]) -> Profile:
    """It serves as well for a peer that left earlier."""
    profile = members.remove_members(db, caller, name, leaving)
    taint.mark_seats(db, profile.id, leaving)
    return profile


def set_members(
    db: Connection, caller: Caller, name: str, wanted: Mapping[str, Configuration]
) -> Profile:
    before = members_of(db, sessions.get(db, caller, name).profile.id)
    profile = members.set_members(db, caller, name, wanted)
    taint.mark_seats(db, profile.id, before.keys() - wanted.keys())
    return profile
