"""Reads Claude's export: conversations, and beside them its memory and the projects' files.

An organisation's export has the same files, with everybody's conversations in them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field

from sinan.transfer.history import model
from sinan.transfer.history.files import File
from sinan.transfer.history.model import (
    USER,
    Block,
    Document,
    History,
    Item,
    Message,
    Person,
    Shape,
    Time,
)


class _Account(Shape):
    uuid: str = USER
    full_name: str = ""
    email_address: str = ""


class _Message(Shape):
    uuid: str
    sender: Literal["human", "user", "assistant", "system"]
    text: str = ""
    content: tuple[Block, ...] = ()
    created_at: Time = None
    parent_message_uuid: str | None = None
    attachments: tuple[Any, ...] = ()
    files: tuple[Any, ...] = ()


class _Conversation(Shape):
    uuid: str
    name: str = ""
    created_at: Time = None
    account: _Account = _Account()
    current_leaf_message_uuid: str | None = None
    chat_messages: list[_Message]


class _ProjectFile(Shape):
    filename: str = ""
    content: str = ""


class _Project(Shape):
    uuid: str
    name: str = ""
    is_starter_project: bool = False
    prompt_template: str = ""
    creator: _Account = _Account()
    docs: tuple[_ProjectFile, ...] = ()


class _Memories(Shape):
    account_uuid: str = USER
    conversations_memory: str = ""
    project_memories: dict[str, str | None] = Field(default_factory=dict)


def read(chats: Sequence[File], beside: Sequence[File], history: History) -> Iterator[Item]:
    def each(name: str, shape: type[model.S]) -> Iterator[model.S]:
        root = chats[0].path.parent
        for file in beside:
            if file.suffix == ".json" and root / name in (
                file.path.with_suffix(""),
                file.path.parent,
            ):
                yield from history.each(file, shape)

    def known(uuid: str) -> str:
        history.people.setdefault(uuid, Person("account", registered=False))
        return uuid

    history.people.clear()
    for user in each("users", _Account):
        name = user.email_address or user.full_name or user.uuid
        history.people[user.uuid] = Person(name, user.full_name)
    accounts = set(history.people)
    for file in chats:
        for conversation in history.each(file, _Conversation):
            accounts.add(known(conversation.account.uuid))
            yield from _messages(conversation, history)
    history.personal = len(accounts - {USER}) <= 1

    folders = {}
    for project in each("projects", _Project):
        folders[project.uuid] = f"Claude/{_part(project.name)} ({_part(project.uuid[-8:])})"
        if project.is_starter_project:
            history.left_out[model.HIDDEN] += len(project.docs)
        else:
            yield from _documents(project, known(project.creator.uuid), folders[project.uuid])
    for memories in each("memories", _Memories):
        owner = known(memories.account_uuid)
        texts = {"Claude": memories.conversations_memory} | {
            folders.get(uuid, f"Claude/{_part(uuid)}"): text or ""
            for uuid, text in memories.project_memories.items()
        }
        yield from (Document(owner, f"{at}/memory.md", text) for at, text in texts.items() if text)


def _messages(conversation: _Conversation, history: History) -> Iterator[Message]:
    chat, every = conversation.uuid, conversation.chat_messages
    speakers = history.add_assistant_chat(chat, conversation.account.uuid, title=conversation.name)
    shown = _shown(conversation)
    history.left_out[model.ABANDONED] += len(every) - len(shown)
    at = conversation.created_at
    for message in shown:
        if message.sender == "system":
            history.left_out[model.HIDDEN] += 1
            continue
        role = "assistant" if message.sender == "assistant" else "user"
        history.left_out[model.ATTACHMENTS] += max(len(message.attachments), len(message.files))
        # Where there are blocks, `text` repeats them with the reasoning mixed in.
        text = model.text_of(message.content, history) if message.content else message.text
        at = message.created_at or at
        yield Message(f"{chat} {message.uuid}", chat, speakers[role], text, at, {"role": role})


def _shown(conversation: _Conversation) -> list[_Message]:
    """The last branch, or every message if they do not form one tree, as in older exports."""
    every = conversation.chat_messages
    parents = {each.uuid: each.parent_message_uuid for each in every}
    roots = set(parents.values()) - parents.keys()
    if len(roots) != 1 or None in roots or roots == set(parents.values()):
        return every
    leaf = conversation.current_leaf_message_uuid
    by_id = {each.uuid: each for each in every}
    return [
        by_id[id_] for id_ in model.branch_to(leaf if leaf in by_id else every[-1].uuid, parents)
    ]


def _documents(project: _Project, owner: str, folder: str) -> Iterator[Document]:
    if project.prompt_template:
        yield Document(owner, f"{folder}/instructions.md", project.prompt_template)
    seen = Counter[str]()
    for file in project.docs:
        seen[name := _part(file.filename)] += 1
        number = f"{seen[name]}/" if seen[name] > 1 else ""
        yield Document(owner, f"{folder}/files/{number}{name}", file.content)


def _part(name: str) -> str:
    """What can stand between two slashes of a document's name."""
    kept = "".join(c if c.isprintable() and c not in "/\ufffd" else " " for c in name[:200])
    return kept.strip(". ") or "untitled"
