"""Reads a Slack export: lists of conversations, and for each a folder with a file for each day."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any
from unicodedata import normalize

from pydantic import TypeAdapter

from sinan.transfer.chat_file import is_id
from sinan.transfer.history import model
from sinan.transfer.history.files import File
from sinan.transfer.history.model import Chat, History, Message, Person, Shape, Time

LISTS = {
    "channels.json": "channel",
    "groups.json": "private channel",
    "mpims.json": "group direct message",
    "dms.json": "direct message",
}
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_NOTICE = re.compile(
    r"(channel|group|app_conversation|huddle|sh_room)_.*|bot_(add|remove|enable|disable)"
    r"|(un)?pinned_item|reminder_add|joiner_notification.*|document_.*|tabbed_canvas_updated"
)
_NOTICES = "notice(s) of joining, leaving, renaming, pinning and the like"
_CHANGES = "record(s) of edits and deletions, which hold text that was taken back"
_CHANGE = ("message_changed", "message_deleted", "tombstone")
_REACTIONS = "reaction(s)"
_UNLISTED = (
    "folder(s) of messages that no list of conversations names, so their readers are unknown"
)
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_TIME = TypeAdapter[Any](Time)


class _Profile(Shape):
    name: str = ""
    real_name: str = ""


class _User(Shape):
    id: str
    name: str = ""
    profile: _Profile = _Profile()
    is_restricted: bool = False
    is_ultra_restricted: bool = False
    is_stranger: bool = False


class _Channel(Shape):
    id: str
    name: str = ""
    members: tuple[str, ...] = ()
    is_private: bool = False
    is_im: bool = False
    is_mpim: bool = False


class _Attachment(Shape):
    pretext: str = ""
    title: str = ""
    text: str = ""
    fallback: str = ""


class _Comment(Shape):
    user: str = ""


class _Message(Shape):
    ts: str
    subtype: str = ""
    text: str = ""
    user: str = ""
    user_profile: _Profile = _Profile()
    bot_id: str = ""
    username: str = ""
    comment: _Comment = _Comment()
    thread_ts: str = ""
    files: tuple[Any, ...] = ()
    attachments: tuple[_Attachment, ...] = ()
    reactions: tuple[Any, ...] = ()

    @property
    def at(self) -> Any:
        return _TIME.validate_python(self.ts)


def read(root: PurePosixPath, files: Sequence[File], history: History) -> Iterator[Message]:
    history.personal, history.people = False, {}
    lists = {file.path.name: file for file in files if file.path.parent == root}
    days = defaultdict(list)
    for file in files:
        if file.path.parent.parent == root and _DAY.fullmatch(file.path.name):
            days[file.path.parent.name].append(file)
    for name in ("org_users.json", "users.json"):
        for user in history.each(lists[name], _User) if name in lists else ():
            guest = user.is_restricted or user.is_ultra_restricted or user.is_stranger
            history.people[user.id] = Person(user.name or user.id, user.profile.real_name, guest)
    folders: dict[str, str] = {}
    for name, kind in LISTS.items():
        for channel in history.each(lists[name], _Channel) if name in lists else ():
            _add_chat(channel, kind, history)
            for folder in {normalize("NFC", channel.name), channel.id} & days.keys():
                if folders.setdefault(folder, channel.id) != channel.id:
                    history.problems.add(name, f"Two conversations have the folder {folder}.")
    history.left_out[_UNLISTED] += len(days.keys() - folders.keys())
    for folder, chat in folders.items():
        for file in days[folder]:
            for message in history.each(file, _Message):
                with history.problems.at(str(file.path)):
                    yield from _message(message, chat, history)


def _add_chat(channel: _Channel, kind: str, history: History) -> None:
    if kind == "channel" and (channel.is_private or channel.is_im or channel.is_mpim):
        kind = "private channel"
    public = kind == "channel"
    # Every peer can learn a session's id, so that of a private conversation has no name in it.
    named = f"{channel.name}-" if public and is_id(channel.name) else ""
    for member in channel.members:
        history.people.setdefault(member, Person(member, guest=True))
    metadata = {"title": channel.name, "kind": kind}
    history.chats[channel.id] = Chat(
        f"slack-{named}{channel.id}", metadata, tuple(channel.members), public=public
    )


def _message(message: _Message, chat: str, history: History) -> Iterator[Message]:
    at = message.at
    history.as_of = max(filter(None, (history.as_of, at)), default=None)
    if message.subtype in _CHANGE or _NOTICE.fullmatch(message.subtype):
        history.left_out[_CHANGES if message.subtype in _CHANGE else _NOTICES] += 1
        return
    text, attached = message.text, message.attachments
    if not text.strip():  # an app often says everything in attachments
        parts = ([each.pretext, each.title, each.text or each.fallback] for each in attached)
        text, attached = (
            "\n".join(part for some in parts for part in dict.fromkeys(some) if part),
            (),
        )
    history.left_out[model.ATTACHMENTS] += len(attached) + len(message.files)
    history.left_out[_REACTIONS] += len(message.reactions)
    metadata = {"ts": message.ts, "thread_ts": message.thread_ts}
    speaker = _speaker(message, history)
    yield Message(f"{chat} {message.ts}", chat, speaker, _plain(text, history), at, metadata)


def _speaker(message: _Message, history: History) -> str:
    """Whoever the list of users lacks is an app, or from another organisation."""
    key = message.user or message.comment.user or message.bot_id or f"app {message.username}"
    name = message.user_profile.name or message.username or key
    history.people.setdefault(key, Person(name, guest=True, registered=False))
    return key


def _plain(text: str, history: History) -> str:
    def spelt(found: re.Match[str]) -> str:
        mark, target, label = found.groups()
        if mark == "@":
            person = history.people.get(target)
            return f"@{person.full_name or person.name if person else label or target}"
        if mark == "#":
            chat = history.chats.get(target)
            return f"#{label or (chat.metadata['title'] if chat and chat.public else target)}"
        if mark == "!":
            return label or f"@{target}"
        if ":" not in target:
            return found[0]
        return f"{label} ({target})" if label and not target.endswith(label) else label or target

    return re.sub("&(?:lt|gt|amp);", lambda found: _ESCAPES[found[0]], _MARKUP.sub(spelt, text))
