"""Tells which product's history some files are."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sinan.errors import Invalid
from sinan.transfer.history import chatgpt, claude, claude_code, notes, slack
from sinan.transfer.history.files import JSON, MARKDOWN, File
from sinan.transfer.history.model import History, Item

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_KNOWN = """These are known:
  ChatGPT's or Claude's export: the .zip, its folder, or conversations.json
  Claude Code's transcripts: a .jsonl file, or the folder ~/.claude/projects
  a Slack export: the whole .zip, or its folder
  the MCP memory server's memory.jsonl or memory.json
  Markdown, such as MEMORY.md or CLAUDE.md: a .md file, or a folder of them
  a chat log: JSON objects with `role` and `content`, or with `messages`
  Sinan's own export
`sinan add` stores any other text file, or a PDF, as a document."""


class Format(NamedTuple):
    product: str
    #: As the report names it.
    title: str
    read: Callable[[History], Iterable[Item]]
    #: Whether an agent wrote it, and not a person.
    is_notes: bool = False


def unknown(path: Path, fault: str = "") -> Invalid:
    return Invalid(f"{path} is in no format that can be imported. {fault}".strip() + f"\n{_KNOWN}")


def of_file(file: File) -> Format | None:
    """By what it holds, except that Markdown is known by its name."""
    with suppress(Invalid):
        first = first_object(file)
        if first.keys() & {"role", "messages", "format"}:  # a chat log, or Sinan's own export
            return None
        if found := _of_conversations(first, [file], []):
            return found
        if notes.is_graph(first):
            read = partial(notes.read_graph, file)
            return Format("mcp-memory", "the MCP memory server's file", read, is_notes=True)
    with suppress(Invalid):
        if claude_code.is_transcript(file):
            return _transcripts([file], [])
    return _markdown([file]) if file.suffix in MARKDOWN else None


def of_files(path: Path, files: Sequence[File]) -> Format:
    """For a folder or an archive. Raises Invalid."""
    if chats := _topmost(path, files, lambda name: bool(_CONVERSATIONS.fullmatch(name))):
        try:
            first = next(filter(None, map(first_object, chats)), None)
        except Invalid as error:
            raise Invalid(f"{chats[0].path} in {path}: {error}") from None
        if first is None:
            raise Invalid(f"{path} holds no conversation.")
        if found := _of_conversations(first, chats, files):
            return found
    if lists := _topmost(path, files, slack.LISTS.__contains__):
        return Format("slack", "a Slack export", partial(slack.read, lists[0].path.parent, files))
    if logs := [file for file in files if file.suffix == ".jsonl" and _is_transcript(file)]:
        kept = [f for f in files if f.suffix in MARKDOWN and f.path.parent.name == "memory"]
        return _transcripts(logs, kept)
    if archives := [file.path for file in files if file.suffix == ".zip"]:
        raise unknown(path, f"It holds archives, such as {archives[0]}: import each by itself.")
    if pages := [file for file in files if file.suffix in MARKDOWN and len(file.path.parts) <= 2]:
        return _markdown(pages)
    if len(files) == 1 and files[0].suffix in JSON and (found := of_file(files[0])):
        return found
    raise unknown(path, "A chat log or Sinan's own export must be given as one unpacked file.")


def first_object(file: File) -> dict[str, Any]:
    """Empty if the file starts with anything else. Raises Invalid."""
    for value in file.values():
        return value.parsed if isinstance(value.parsed, dict) else {}
    return {}


def _topmost(path: Path, files: Sequence[File], wanted: Callable[[str], bool]) -> list[File]:
    """Those so named in the export's own folder, which may have been zipped within another."""
    found = [file for file in files if wanted(file.path.name) and len(file.path.parts) <= 2]
    folders = sorted({file.path.parent for file in found})
    if len(folders) > 1 and folders[0] != PurePosixPath():
        raise Invalid(
            f"{path} holds several exports: import {folders[0]} and the others one by one."
        )
    return [file for file in found if file.path.parent == folders[0]]


def _of_conversations(
    first: dict[str, Any], chats: Sequence[File], beside: Sequence[File]
) -> Format | None:
    if "mapping" in first:
        return Format("chatgpt", "ChatGPT's export", partial(chatgpt.read, chats))
    if "chat_messages" in first:
        return Format("claude", "Claude's export", partial(claude.read, chats, beside))
    return None


def _is_transcript(file: File) -> bool:
    try:
        return claude_code.is_transcript(file)
    except Invalid as error:
        raise Invalid(f"{file.path}: {error}") from None


def _transcripts(logs: Sequence[File], kept: Sequence[File]) -> Format:
    def read(history: History) -> Iterable[Item]:
        return chain(claude_code.read(logs, history), notes.read_markdown(kept, history))

    return Format("claude-code", "Claude Code's transcripts", read)


def _markdown(files: Sequence[File]) -> Format:
    return Format("markdown", "Markdown", partial(notes.read_markdown, files), is_notes=True)
