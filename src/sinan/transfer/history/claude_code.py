"""Reads Claude Code's transcripts, which log a conversation and all its workings line by line."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from sinan.errors import Invalid
from sinan.transfer.history import model
from sinan.transfer.history.files import File
from sinan.transfer.history.model import USER, Block, History, Message, Shape, Time

_SUBAGENTS = "message(s) between Claude and its subagents"
_COMMANDS = "slash or shell command(s) and their output"
_TORN = "line(s) that are not whole JSON, as when Claude Code is stopped while writing"
_UNKNOWN = "message(s) whose type is neither user nor assistant"
_FIRST_LINES = 200
_COMMAND = re.compile(r"\s*<(?:command-(?:name|message)|local-command-\w+|bash-\w+)>")
_NAME_AND_ARGUMENTS = re.compile(r"<command-(name|args)>((?:(?!</?command-).)*)", re.DOTALL)
_INTERRUPTION = "[Request interrupted by user"
_ADDED = re.compile(
    r"<(system-reminder|ide_\w+|task-notification|user-prompt-submit-hook)>"
    r"(?:(?!</?\1>).)*+</\1>",
    re.DOTALL,
)


class _Said(Shape):
    content: str | list[Block] = ""
    model: str = ""


class _Entry(Shape):
    model_config = ConfigDict(alias_generator=to_camel)

    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str = ""
    cwd: str = ""
    timestamp: Time = None
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    message: _Said = _Said()


class _Turn(NamedTuple):
    entry: _Entry
    role: str
    text: str


def is_transcript(file: File) -> bool:
    """It may start with many lines of bookkeeping, which name no session."""
    for _, line in islice(file.lines(), _FIRST_LINES):
        row = _parsed(line)
        if not isinstance(row, dict):
            continue
        if "role" in row or "messages" in row:
            return False
        if "sessionId" in row and "type" in row:
            return True
    return False


def folder_of(transcript: Path) -> str:
    """Where its conversation began. Empty if it does not say."""
    with suppress(OSError), transcript.open(encoding="utf-8", errors="replace") as lines:
        for row in map(_parsed, islice(lines, _FIRST_LINES)):
            if isinstance(row, dict) and isinstance(row.get("cwd"), str):
                return str(row["cwd"])
    return ""


def read(files: Sequence[File], history: History) -> Iterator[Message]:
    for file in files:
        history.files.append(file)
        with history.problems.at(str(file.path)):
            yield from _transcript(file, history)


def _transcript(file: File, history: History) -> Iterator[Message]:
    parents: dict[str, str | None] = {}
    turns: dict[str, _Turn] = {}
    for number, line in file.lines():
        if not isinstance(row := _parsed(line), dict):
            history.left_out[_TORN] += 1
            continue
        with history.problems.at(f"{file.path}, line {number}"):
            if re.search("[\udc80-\udcff]", line):
                raise Invalid("It is not UTF-8 text. Save it as UTF-8.")
            entry = _entry(row, history)
            if entry.uuid:
                parents[entry.uuid] = entry.parent_uuid
            if entry.type and (turn := _turn(entry, history)):
                if not (entry.uuid and entry.session_id):
                    raise Invalid("It has no `uuid`, or no `sessionId`.")
                turns[entry.uuid] = turn
    abandoned = _abandoned(parents, turns)
    for uuid, (entry, role, text) in turns.items():
        if uuid in abandoned:
            history.left_out[model.ABANDONED] += 1
            continue
        chat = entry.session_id
        folder = history.chats[chat].metadata["folder"] if chat in history.chats else entry.cwd
        speakers = history.add_assistant_chat(chat, USER, folder=folder)
        # A resumed or forked session repeats the earlier one's messages, with their ids.
        yield Message(uuid, chat, speakers[role], text, entry.timestamp, {"role": role})


def _entry(row: dict[str, Any], history: History) -> _Entry:
    """Of a line that nobody said, only its place in the tree is read."""
    kind, attached = row.get("type"), row.get("attachment")
    if kind in ("user", "assistant"):
        return _Entry.model_validate(row)
    # What is typed while Claude is at work is logged as an attachment.
    if isinstance(attached, dict) and attached.get("type") == "queued_command":
        return _Entry.model_validate(row | {"message": {"content": attached.get("prompt")}})
    if kind in ("system", "attachment"):
        history.left_out[model.HIDDEN] += 1
    elif "message" in row:
        history.left_out[_UNKNOWN] += 1
    return _Entry.model_validate({name: row.get(name) for name in ("uuid", "parentUuid")})


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _turn(entry: _Entry, history: History) -> _Turn | None:
    if entry.is_sidechain:
        history.left_out[_SUBAGENTS] += 1
        return None
    made_up = entry.is_api_error_message or entry.message.model == "<synthetic>"
    if entry.is_meta or entry.is_compact_summary or made_up:
        history.left_out[model.HIDDEN] += 1
        return None
    content = entry.message.content
    text = content if isinstance(content, str) else model.text_of(content, history)
    role = "assistant" if entry.type == "assistant" else "user"
    if role == "user":
        text = _typed(text, history)
    # Only the text is kept, since the turns of a whole transcript are held at once.
    bare = entry.model_copy(update={"message": None})
    return _Turn(bare, role, text.strip()) if text.strip() else None


def _typed(text: str, history: History) -> str:
    """What the person typed, without what Claude Code put in their turn."""
    text, added = _ADDED.subn("", text)
    history.left_out[model.HIDDEN] += added
    if text.lstrip().startswith(_INTERRUPTION):
        history.left_out[model.HIDDEN] += 1
        return text.partition("]")[2]
    if not _COMMAND.match(text):
        return text
    command = dict(_NAME_AND_ARGUMENTS.findall(text))
    if command.get("args", "").strip():
        return f"{command.get('name', '')} {command['args']}"
    history.left_out[_COMMANDS] += 1
    return ""


def _abandoned(parents: dict[str, str | None], turns: dict[str, _Turn]) -> set[str]:
    """Prompts that a later one took the place of, and all that followed them.

    Any other fork or gap is no sign of that: parallel tool calls fork, and compaction cuts.
    """
    prompts = {uuid: parents[uuid] for uuid, turn in turns.items() if turn.entry.type == "user"}
    last = {parent: uuid for uuid, parent in prompts.items()}
    found = {uuid for uuid, parent in prompts.items() if parent and last[parent] != uuid}
    for uuid, parent in parents.items():
        if parent in found:
            found.add(uuid)
    return found
