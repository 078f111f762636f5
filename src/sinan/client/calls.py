"""The client's calls. `blocking.Sinan` runs this same code."""

import json
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, Unpack
from urllib.parse import quote

from sinan.client import fields, results, tools
from sinan.client.actors import Actor, User, peer_of
from sinan.client.connection import Connection
from sinan.client.options import Options
from sinan.client.transport import Answer, Request, Transport
from sinan.client.wire import path_segment, without_none
from sinan.errors import Forbidden, Invalid, NotFound
from sinan.text.assistants import assistant_of

# The server holds the answer to a large erasure for up to this long.
_ERASURE_SECONDS = 300
_NOT_WITH_A_USER = ("visibility", "allowed_peers", "allowed_groups", "session", "about", "audience")


class Client:
    """What `Sinan` and `AsyncSinan` are made with."""

    _transport: type[Transport] = Transport

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        workspace: str | None = None,
        peer: str | None = None,
        audience: str | None = None,
        data_dir: str | os.PathLike[str] | None = None,
        timeout: float = 60,
        retries: int = 3,
    ) -> None:
        """With no `url` and no `key`, here or in the environment, it uses the local store."""
        options = Options.of(url, key, workspace, peer, audience, data_dir, timeout, retries)
        self._connection = Connection(options, self._transport(options))

    peer_of = staticmethod(peer_of)


class AsyncSinan(Client):
    """Sinan's memory, for asyncio.

    A call with `user` reads and writes only that person's chat, and what has been shared with
    them. A call with none is made as the client's own peer, which is in no user's chat.
    Every failure is a `SinanError`.
    """

    async def add(
        self,
        text: str,
        *,
        user: User = ...,
        reply: str | None = None,
        at: fields.Time | None = None,
        idempotency_key: str | None = None,
        **access: Unpack[fields.Access],
    ) -> results.Added:
        """Stores what a user said, and with it the assistant's `reply`: both or neither.

        With no user, it stores what the client's own peer said in `session`.
        """
        actor = await self._connection.actor(user)
        rule = _checked(actor, access)
        session = rule.pop("session", actor.audience)
        if unknown := rule.keys() - fields.Access.__optional_keys__:
            raise Invalid(f"add takes no argument {min(unknown)}.")
        if session is None:
            raise Invalid("Say whose message it is with user, or where it was said with session.")
        if reply is not None and not actor.user:
            raise Invalid("A reply needs the user to whom it was said.")
        said = [(actor.peer, text), *([(actor.assistant, reply)] if reply else [])]
        messages = [
            {"peer_id": peer, "content": content, "metadata": rule, "created_at": at}
            for peer, content in said
        ]
        path = f"{actor.v3}/sessions/{path_segment(session)}/messages"
        request = Request("POST", path, {"messages": messages}, headers=_once(idempotency_key))
        answer = await self._connection.write(actor, request)
        ids = [message.id for message in results.Identified.each(answer.body)]
        return results.Added.of({"ids": ids} | _warnings(answer))

    async def context(
        self, query: str, *, user: User = ..., **options: Unpack[fields.ForContext]
    ) -> results.Context:
        """What bears on the query, with the user's profile, as text for a prompt."""
        actor = await self._connection.actor(user)
        body = {"query": query, "about": actor.user} | _checked(actor, options)
        answer = await self._connection.read(actor, Request("POST", f"{actor.v1}/context", body))
        return results.Context.of(answer.body)

    async def remember(
        self,
        summary: str,
        *,
        user: User = ...,
        idempotency_key: str | None = None,
        **memory: Unpack[fields.Memory],
    ) -> results.Remembered:
        """Stores one lasting fact. If the answer has `may_replace`, call `settle`."""
        actor = await self._connection.actor(user)
        body = {"summary": summary, "about": actor.user} | _checked(actor, memory)
        request = Request("POST", f"{actor.v1}/memories", body, headers=_once(idempotency_key))
        return results.Remembered.of((await self._connection.write(actor, request)).body)

    async def settle(
        self, memory_id: str, replaces: Sequence[str], *, user: User = ...
    ) -> results.Settled:
        """Says which earlier memories this one makes untrue. The others stand."""
        actor = await self._connection.actor(user)
        path = f"{actor.v1}/memories/{path_segment(memory_id)}/settle"
        answer = await self._connection.read(actor, Request("POST", path, {"replaces": replaces}))
        return results.Settled.of(answer.body)

    async def recall(
        self, query: str, *, user: User = ..., **options: Unpack[fields.ForRecall]
    ) -> list[results.Hit]:
        """The memories, messages and sections of documents that match, best first."""
        actor = await self._connection.actor(user)
        # The default would take the assistant for the person, and leave out "The user likes tea".
        body = {"query": query, "about": "" if actor.user else None} | _checked(actor, options)
        answer = await self._connection.read(actor, Request("POST", f"{actor.v1}/recall", body))
        return results.Hit.each(results.part(answer.body, "hits"))

    async def verify(
        self, claim: str, *, user: User = ..., **options: Unpack[fields.ForVerify]
    ) -> results.Verification:
        """Checks a claim against memories. Messages and documents decide nothing."""
        actor = await self._connection.actor(user)
        body = {"claim": claim, "about": actor.user} | _checked(actor, options)
        answer = await self._connection.read(actor, Request("POST", f"{actor.v1}/verify", body))
        return results.Verification.of(answer.body)

    async def profile(self, *, user: User = ...) -> list[results.ProfileItem]:
        """What is known about the user that lasts, the later first."""
        actor = await self._connection.actor(user)
        request = Request("GET", f"{actor.v1}/peers/{actor.peer}/profile")
        return results.ProfileItem.each(await self._connection.pages(actor, request))

    async def share(
        self,
        record_id: str,
        *,
        user: User = ...,
        visibility: fields.Visibility = "private",
        allowed_users: Sequence[str] = (),
        allowed_peers: Sequence[str] = (),
        allowed_groups: Sequence[str] = (),
        lineage: bool = False,
    ) -> results.Shared:
        """Sets who may read a record. It replaces the rule, so naming nobody takes it back."""
        if any(isinstance(each, str) for each in (allowed_users, allowed_peers, allowed_groups)):
            raise Invalid("allowed_users, allowed_peers and allowed_groups each take a list.")
        actor = await self._connection.actor(user)
        peers = [*allowed_peers, *map(peer_of, allowed_users)]
        if allowed_users:  # a chat admits only what both of its members may read
            peers.append(actor.assistant or assistant_of(actor.peer or ""))
        if actor.user and visibility == "private":
            visibility = "session"
        rule = {"visibility": visibility, "allowed_peers": peers, "allowed_groups": allowed_groups}
        path = f"{actor.v1}/records/{path_segment(record_id)}/access"
        answer = await self._connection.read(
            actor, Request("PUT", path, rule, {"lineage": lineage})
        )
        return results.Shared.of(answer.body | _warnings(answer) | _still_readable(answer))

    async def forget(
        self, record_id: str, *, user: User = ..., lineage: bool = False
    ) -> results.Forgotten:
        """Erases a memory, a message or a document for good.

        Given the id of a profile's item that quotes a message, it takes those words out of the
        profile and of every context. The message stays until its own id is forgotten.
        """
        actor = await self._connection.actor(user)
        if isinstance(record_id, str) and re.fullmatch(r"[A-Za-z0-9_-]+:[0-9]+", record_id):
            request = Request("DELETE", f"{actor.v1}/peers/{actor.peer}/profile/{record_id}")
        else:
            path = f"{actor.v1}/records/{path_segment(record_id)}"
            request = Request("DELETE", path, query={"lineage": lineage})
        try:
            answer = await self._connection.read(actor, request)
        except Forbidden:
            if not actor.user:
                raise
            # A reply is the assistant's, which under this audience reaches no other chat.
            answer = await self._connection.send(replace(actor, peer=actor.assistant), request)
        return results.Forgotten.of(_still_readable(answer))

    async def forget_user(self, user: str) -> None:
        """Erases a user from the workspace: their chats, memories and documents, shared or not,
        and every memory about them. They may come back as new. After a failure, call it again."""
        peer_of(user)  # which refuses `...`
        actor, send = await self._connection.actor(user), self._connection.send
        manager = Actor(actor.workspace, None)
        # First the chats, since it is by the peer that those with other assistants are found.
        listing = Request("POST", f"{actor.v3}/peers/{actor.user}/sessions")
        joined = results.Identified.each(await self._connection.pages(manager, listing))
        for chat in {actor.audience, *(s.id for s in joined if s.id.startswith(f"{actor.user}-"))}:
            with suppress(NotFound):
                path = f"{actor.v3}/sessions/{chat}"
                await send(manager, Request("DELETE", path, wait=_ERASURE_SECONDS))
        with suppress(NotFound):
            path = f"{actor.v1}/peers/{actor.user}/erase"
            await send(manager, Request("POST", path, {"dry_run": False}, wait=_ERASURE_SECONDS))

    async def put_document(
        self,
        name: str,
        content: str | bytes,
        *,
        user: User = ...,
        **access: Unpack[fields.Access],
    ) -> results.StoredDocument:
        """Stores a text, or the bytes of a file such as a PDF, in place of one of that name."""
        actor = await self._connection.actor(user)
        path, rule = _document_path(actor, name), _checked(actor, access)
        if isinstance(content, bytes):
            query = {
                k: v if isinstance(v, str) else json.dumps(v, default=list) for k, v in rule.items()
            }
            as_file = {"Content-Type": "application/octet-stream"}
            request = Request("PUT", path, content, query, as_file)
        else:
            request = Request("PUT", path, {"text": content} | rule)
        return results.StoredDocument.of((await self._connection.write(actor, request)).body)

    async def get_document(
        self, name: str, *, user: User = ..., owner: str | None = None
    ) -> results.Document:
        """The caller's own document of that name, or else the one that it may read."""
        actor = await self._connection.actor(user)
        request = Request("GET", _document_path(actor, name), query={"owner": owner})
        return results.Document.of((await self._connection.read(actor, request)).body)

    async def documents(
        self, prefix: str = "", *, user: User = ...
    ) -> list[results.ListedDocument]:
        """The documents that the caller may read, by name."""
        actor = await self._connection.actor(user)
        request = Request("GET", f"{actor.v1}/documents", query={"prefix": prefix})
        return results.ListedDocument.each(await self._connection.pages(actor, request))

    async def delete_document(self, name: str, *, user: User = ...) -> None:
        """Erases the caller's own document of that name."""
        actor = await self._connection.actor(user)
        request = Request("DELETE", _document_path(actor, name), query={"owner": actor.peer})
        await self._connection.read(actor, request)

    async def inbox(
        self, *, user: User = ..., after: str | None = None, limit: int = 100, wait: float = 0
    ) -> results.Inbox:
        """Events, oldest first. Reading consumes none. With none, it waits for `wait` seconds."""
        actor = await self._connection.actor(user)
        if not (isinstance(wait, int | float) and wait >= 0):
            raise Invalid("wait must be a number of seconds, 0 or more.")
        query = {"after": after, "limit": limit, "wait": wait}
        request = Request("GET", f"{actor.v1}/inbox", query=query, wait=wait)
        return results.Inbox.of((await self._connection.read(actor, request)).body)

    async def tools(self) -> list[results.Tool]:
        """The memory tools to offer a model. Pass its calls to `call_tool`."""
        return tools.offered(results.part(await self._connection.mcp(..., "tools/list"), "tools"))

    async def discipline(self) -> str:
        """When a model should use those tools, for its system prompt."""
        prompt = await self._connection.mcp(..., "prompts/get", name="memory_discipline")
        return tools.fitted(results.part(prompt, "messages", 0, "content", "text"))

    async def call_tool(
        self, name: str, arguments: Mapping[str, Any] | str, *, user: User = ...
    ) -> str:
        """Runs a model's call, whose arguments may still be JSON, and returns the text to give it.

        A refusal is such a text too, which tells the model how to mend its call.
        """
        actor = await self._connection.actor(user)
        given: Any = arguments
        with suppress(ValueError):
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        if fault := tools.fault_in(name, given):
            return fault
        given = {**given, **tools.fixed_arguments(name, actor)}
        try:
            result = await self._connection.mcp(
                user, "tools/call", repeatable=name not in tools.WRITING, name=name, arguments=given
            )
        except Invalid as error:  # arguments that are refused before they reach the tool
            return f"Invalid: {error}"
        return str(results.part(result, "content", 0, "text"))

    async def close(self) -> None:
        """Lets go of its connections, or of the local store. A later call opens them again."""
        await self._connection.transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _checked(actor: Actor, stated: Mapping[str, object]) -> dict[str, Any]:
    stated = without_none(**stated)
    if actor.user and (name := next((n for n in _NOT_WITH_A_USER if n in stated), None)):
        raise Invalid(
            f"{name} cannot be given with user, whose calls stay in their own chat. "
            "To give a record other readers, call share."
        )
    return stated


def _once(idempotency_key: str | None) -> dict[str, str]:
    if idempotency_key is None:
        return {"Idempotency-Key": str(uuid.uuid4())}
    if not (isinstance(idempotency_key, str) and re.fullmatch(r"[!-~]{1,255}", idempotency_key)):
        raise Invalid(
            "idempotency_key must be 1 to 255 printable ASCII characters, with no spaces."
        )
    return {"Idempotency-Key": idempotency_key}


def _document_path(actor: Actor, name: str) -> str:
    """A blank or dotted part would be taken out of the address, and so name something else."""
    if not isinstance(name, str) or any(p.strip() in ("", ".", "..") for p in name.split("/")):
        raise Invalid("No part of a document's name, between slashes, may be blank, `.` or `..`.")
    try:
        return f"{actor.v1}/documents/{quote(name)}"
    except UnicodeError:
        raise Invalid("A document's name is not valid Unicode text.") from None


def _warnings(answer: Answer) -> dict[str, list[str]]:
    return {"warnings": answer.headers.get_list("Sinan-Warning")}


def _still_readable(answer: Answer) -> dict[str, list[str]]:
    return {"still_readable": answer.headers.get_list("Sinan-Still-Readable", split_commas=True)}
