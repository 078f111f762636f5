"""Reads ChatGPT's export, in which each conversation is a tree of messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AliasChoices, Field

from sinan.transfer.history import model
from sinan.transfer.history.files import File
from sinan.transfer.history.model import USER, History, Message, Shape, Time

_REASONING = ("thoughts", "reasoning_recap")
_INSTRUCTIONS = ("user_editable_context", "model_editable_context", "system_error")
_UNWANTED = "conversation(s) that ChatGPT was told not to remember"
# Private-use characters bracket what the app draws as a citation or as a name.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(" ?\ue200\\w*cite\ue202[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")


class _Author(Shape):
    role: str


class _Content(Shape):
    content_type: str = "text"
    parts: tuple[str | dict[str, Any] | None, ...] = ()
    text: str = ""


class _Metadata(Shape):
    is_visually_hidden_from_conversation: bool = False
    attachments: tuple[Any, ...] = ()


class _Message(Shape):
    author: _Author
    content: _Content = _Content()
    create_time: Time = None
    recipient: str = "all"
    metadata: _Metadata = _Metadata()


class _Node(Shape):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(Shape):
    id: str = Field(validation_alias=AliasChoices("conversation_id", "id"))
    title: str = ""
    create_time: Time = None
    current_node: str | None = None
    is_do_not_remember: bool = False
    mapping: dict[str, _Node]


def read(files: Sequence[File], history: History) -> Iterator[Message]:
    for file in files:
        for conversation in history.each(file, _Conversation):
            if conversation.is_do_not_remember:
                history.left_out[_UNWANTED] += 1
            else:
                yield from _messages(conversation, history)


def _messages(conversation: _Conversation, history: History) -> Iterator[Message]:
    chat, nodes = conversation.id, conversation.mapping
    speakers = history.add_assistant_chat(chat, USER, title=conversation.title)
    said = {id_: node.message for id_, node in nodes.items() if node.message}
    parents = {id_: node.parent for id_, node in nodes.items()}
    leaf = conversation.current_node
    if leaf not in nodes:
        times = {id_: each.create_time for id_, each in said.items() if each.create_time}
        leaves = sorted(nodes.keys() - set(parents.values()))
        leaf = max(leaves, key=lambda id_: (id_ in times, times.get(id_)), default=None)
    shown = [id_ for id_ in model.branch_to(leaf, parents) if id_ in said]
    history.left_out[model.ABANDONED] += len(said) - len(shown)
    at = conversation.create_time
    for id_ in shown:
        role, at = said[id_].author.role, said[id_].create_time or at
        if reason := _reason_to_leave_out(said[id_]):
            history.left_out[reason] += 1
        else:
            text = _text(said[id_], history)
            yield Message(f"{chat} {id_}", chat, speakers[role], text, at, {"role": role})


def _reason_to_leave_out(message: _Message) -> str | None:
    role, kind = message.author.role, message.content.content_type
    if role == "tool" or (role == "assistant" and (message.recipient != "all" or kind == "code")):
        return model.TOOLS
    if kind in _REASONING:
        return model.REASONING
    hidden = message.metadata.is_visually_hidden_from_conversation or kind in _INSTRUCTIONS
    return model.HIDDEN if hidden or role not in ("user", "assistant") else None


def _text(message: _Message, history: History) -> str:
    # What was said aloud is an object with a `text`. An image is both a part and an attachment.
    parts = [each.get("text") if isinstance(each, dict) else each for each in message.content.parts]
    texts = [each for each in parts if isinstance(each, str)]
    others = max(len(parts) - len(texts), len(message.metadata.attachments))
    history.left_out[model.ATTACHMENTS] += others
    return _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(texts) or message.content.text))
