"""As whom a call is made: the client's own peer, or one of its users.

A user's calls are made as that person's peer, under the audience of their closed chat. So the
server's own policy keeps users apart: what they read, what they may change, their inbox and their
strengths. The chat's other member is a peer that only gives the replies. If it were the client's
own peer, a call with no user would read every chat.
"""

import base64
import hashlib
from dataclasses import dataclass
from types import EllipsisType
from typing import Self

from sinan.client.wire import without_none
from sinan.errors import Invalid
from sinan.text.assistants import assistant_of

#: `...` is no user. None is refused, since it is most often a user's id that has gone missing.
User = str | EllipsisType


def peer_of(user: str) -> str:
    """The id of a user's peer. It is a hash, since ids stay in the audit log after erasure."""
    if not isinstance(user, str):
        raise Invalid(f"user must be a string, not {type(user).__name__}.")
    if not user:
        raise Invalid("user is empty.")
    digest = hashlib.sha256(user.encode("utf-8", "surrogatepass")).digest()
    return "user-" + base64.b32encode(digest[:15]).decode().lower()


@dataclass(frozen=True)
class Actor:
    workspace: str
    #: None for a workspace key that acts as nobody.
    peer: str | None
    audience: str | None = None
    #: For a user, the other member of the chat, which is the audience.
    assistant: str | None = None

    def for_user(self, user: str) -> Self:
        person, own = peer_of(user), self.peer or ""
        return type(self)(self.workspace, person, f"{person}-{own}", assistant_of(own))

    @property
    def user(self) -> str | None:
        """Its peer, if it is a user."""
        return self.peer if self.assistant else None

    @property
    def headers(self) -> dict[str, str]:
        return without_none(**{"Sinan-Peer": self.peer, "Sinan-Audience": self.audience})

    @property
    def v1(self) -> str:
        return f"/v1/workspaces/{self.workspace}"

    @property
    def v3(self) -> str:
        return f"/v3/workspaces/{self.workspace}"
