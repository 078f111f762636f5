"""Answers of /v1 as a model is given them: short, sanitised, and framed as data.

Every string is sanitised, whatever its field, so a field that /v1 gains is safe here too.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from sinan.api.native.documents import Document
from sinan.api.native.maintain_models import Group, Groups
from sinan.api.native.memory_models import Memory
from sinan.api.native.profile import ProfileItem
from sinan.api.native.record_models import Record
from sinan.context.blocks import Line, frame
from sinan.store.columns import to_json
from sinan.text.sanitise import sanitise, sanitise_lines

_TEXT_LENGTH = 1000
_DETAIL_LENGTH = 300
_LIST_LENGTH = 100
_GROUPS_SHOWN = 10
_MEMBERS_SHOWN = 5
_CUT = "… (cut: memory_get has the rest)"

_OF_A_RECORD = (
    *("id", "type", "document", "heading", "text"),
    *("owner_peer", "session", "similarity", "relation"),
)
_OF_A_MEMORY = (
    *("kind", "scope", "state", "version", "successor", "retraction_reason", "retraction_author"),
    *("detail", "updated_by", "expires_at", "about", "pinned", "learned"),
    *("visibility", "allowed_peers", "allowed_groups", "editable_by", "confidence"),
    *("verify_result", "evidence_fresh", "guard_trigger", "guard_action", "suspicious"),
)
_USUAL = {
    "type": "memory",
    "kind": "semantic",
    "state": "current",
    "version": 1,
    "visibility": "private",
    "editable_by": "owner",
    "confidence": "high",
    "evidence_fresh": False,
    "suspicious": False,
    "pinned": False,
    "learned": False,
}


def brief(answer: BaseModel, advice: str = "", *, without: Collection[str] = ()) -> str:
    """`advice` stands outside the frame, so it must hold no stored text."""
    shown = {name: value for name, value in _brief(answer).items() if name not in without}
    return f"{_framed(shown)}\n{advice}".rstrip()


def whole(record: Record | Document) -> str:
    fields = record.model_dump(mode="json", exclude={"summary", "sections", "sha256"})
    return _framed({name: value for name, value in fields.items() if not _is_empty(value)}, True)


def _framed(fields: dict[str, Any], keep_lines: bool = False) -> str:
    shown = _sanitised(fields)
    for name in ("text", "detail") if keep_lines else ():
        if name in fields:
            shown[name] = sanitise_lines(fields[name]).text
    return frame([Line(to_json(shown), ())])


def _sanitised(value: Any) -> Any:
    if isinstance(value, str):
        return sanitise(value).text
    if isinstance(value, dict):
        return {_sanitised(name): _sanitised(item) for name, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_sanitised(item) for item in value]
    if any(isinstance(item, str) for item in items):
        # A list's own brackets would make a frame's end of the tag `/memory data`.
        listed = sanitise(to_json(items))
        return listed.text if listed.findings else items
    return items


def _brief(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return {name: _brief(item) for name, item in _fields(value).items() if not _is_empty(item)}
    if isinstance(value, list):
        return [_brief(item) for item in value]
    if isinstance(value, str):
        return _cut(value, _TEXT_LENGTH)
    if isinstance(value, float):
        return round(value, 2)
    return f"{value:%Y-%m-%dT%H:%MZ}" if isinstance(value, datetime) else value


def _fields(model: BaseModel) -> dict[str, Any]:
    if isinstance(model, Record):
        return _essentials(model)
    fields = {name: value for name, value in model if name != "sha256"}
    if isinstance(model, ProfileItem):
        fields |= {"date": str(model.date.date()), "record_id": None}
        fields["learned"] = model.learned or None
    if isinstance(model, Groups):
        fields["groups"] = model.groups[:_GROUPS_SHOWN]
    if isinstance(model, Group):
        fields["members"] = model.members[:_MEMBERS_SHOWN]
    for name, value in list(fields.items()):
        if isinstance(value, list) and len(value) > _LIST_LENGTH:
            fields |= {name: value[:_LIST_LENGTH], f"{name}_not_shown": len(value) - _LIST_LENGTH}
    return fields


def _essentials(record: Record) -> dict[str, Any]:
    fields = {name: getattr(record, name, None) for name in _OF_A_RECORD}
    fields["date"] = str(record.created_at.date())
    if isinstance(record, Memory):
        fields |= {name: getattr(record, name) for name in _OF_A_MEMORY}
        fields["date"] = str(record.occurred_at.date())
        if record.author != record.owner_peer:
            fields["author"] = record.author or "(erased)"
        fields["detail"] = _cut(record.detail or "", _DETAIL_LENGTH)
    passage = getattr(record, "passage", None)
    if passage and len(record.text) > _TEXT_LENGTH and not isinstance(record, Memory):
        fields["text"] = f"{passage} (the passage that matched: memory_get has the rest)"
    elif passage and (len(record.text) > _TEXT_LENGTH or str(fields.get("detail")).endswith(_CUT)):
        fields["passage"] = passage
    return {name: value for name, value in fields.items() if value != _USUAL.get(name)}


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + _CUT


def _is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})
