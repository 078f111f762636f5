"""Reads one of hippo-memory's SQLite files as memories, each with its earlier versions."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Json

from sinan.errors import Invalid
from sinan.repository.models import Confidence, Editors, Kind, State
from sinan.store.columns import now
from sinan.text.scope import parse_scope
from sinan.text.terms import normalised
from sinan.transfer import lines
from sinan.transfer.import_support import Problems

_LONGEST_SUMMARY = 25_000


def _stripped(value: object) -> object:
    return value.strip() or None if isinstance(value, str) else value


_Text = Annotated[str | None, BeforeValidator(_stripped)]
_Names = Json[list[str] | None] | None


class _Row(BaseModel):
    """Of `memories` or `memory_history`. Older files lack the later columns."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str
    version: int = Field(1, ge=1, lt=2**30)
    kind: Kind
    summary: str = Field(pattern=r"\S", max_length=_LONGEST_SUMMARY)
    detail: str | None = None
    episode_time: _Text = None
    episode_place: _Text = None
    participants_json: _Names = None
    rule: _Text = None
    entities_json: _Names = None
    tags_json: _Names = None
    occurred_at: _Text = None
    source: _Text = None
    confidence: Confidence = Confidence.HIGH
    importance: float | None = None
    access_count: lines.Count = 0
    last_access_at: _Text = None
    created_at: lines.Time | None = None
    updated_at: lines.Time | None = None
    archived_at: lines.Time | None = None
    superseded: bool = False
    superseded_by: _Text = None
    verify_json: Json[dict[str, Any] | None] | None = None
    verify_result: _Text = None
    verified_at: _Text = None
    retracts: _Text = None
    guard_json: Json[dict[str, str | None] | None] | None = None
    scope: _Text = None
    demoted: bool = False
    demoted_to: _Text = None


@dataclass(frozen=True, slots=True)
class Owner:
    """Whose a file's memories become."""

    access: lines.Access
    editable_by: Editors
    #: The id in Sinan for one of hippo's.
    public_id: Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Chain:
    #: Oldest first.
    versions: list[lines.Memory]
    strength: lines.Strength | None

    @property
    def last(self) -> lines.Memory:
        return self.versions[-1]


@dataclass(slots=True)
class HippoFile:
    path: Path
    rows: dict[str, _Row] = field(default_factory=dict)
    history: dict[str, list[_Row]] = field(default_factory=lambda: defaultdict(list))
    #: What could not be carried over as it was, with the ids concerned.
    altered: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, table: str, row: _Row) -> None:
        row.scope = self._scope(row)
        if table == "memories":
            self.rows[row.id] = row
        else:
            self.history[row.id].append(row)

    def chains(self, owner: Owner) -> list[Chain]:
        """A successor comes before what it replaced."""
        retractions = {
            each.retracts: row.id
            for row in self.rows.values()
            for each in (*self.history[row.id], row)
            if each.retracts and each.retracts != row.id
        }
        fates = {id_: _fate(row, retractions) for id_, row in self.rows.items()}
        corrections = _corrections_since({id_: successor for id_, (_, successor) in fates.items()})
        chains = {id_: self._versions(row, owner) for id_, row in self.rows.items()}
        for id_, (state, successor) in fates.items():
            last, following = chains[id_][-1], chains.get(successor or "")
            changed: dict[str, Any] = {"state": state.value}
            if successor:
                changed["successor"] = lines.Link(id=owner.public_id(successor))
            if state is State.RETRACTED:
                changed["ended_at"] = last.occurred_at
            elif state is State.SUPERSEDED:
                until = following[0].occurred_at if following else self.rows[id_].updated_at
                changed["ended_at"] = max(until or now(), last.occurred_at)
            chains[id_][-1] = last.model_copy(update=changed)
        return [
            Chain(chains[id_], _strength(self.rows[id_], owner))
            for id_ in sorted(chains, key=corrections.__getitem__)
        ]

    def _versions(self, current: _Row, owner: Owner) -> list[lines.Memory]:
        earlier = sorted(self.history[current.id], key=lambda row: row.version)
        made: list[lines.Memory] = []
        for before, row in zip([None, *earlier], [*earlier, current], strict=True):
            written = (before.archived_at if before else row.created_at) or row.updated_at or now()
            stated = _time(row.occurred_at)
            inherited = before is not None and before.occurred_at == row.occurred_at
            at = min(stated, now()) if stated and not inherited else written
            if made:
                ended = {"state": State.OVERRIDDEN.value, "ended_at": max(at, made[-1].occurred_at)}
                made[-1] = made[-1].model_copy(update=ended)
            importance = row.confidence.importance if row.importance is None else row.importance
            guard = row.guard_json or {}
            trigger, action = guard.get("trigger"), guard.get("action")
            made.append(
                lines.Memory(
                    type="memory",
                    id=owner.public_id(row.id),
                    version=max(row.version, made[-1].version + 1 if made else 1),
                    state="current",
                    text=row.summary,
                    occurred_at=at,
                    asserted_at=at,
                    written_at=written,
                    access=owner.access,
                    author=owner.access.owner,
                    kind=row.kind,
                    confidence=row.confidence,
                    importance=min(1, max(0, importance)),
                    editable_by=owner.editable_by,
                    scope=row.scope or "",
                    detail=_detail(row),
                    entities=_distinct(row.entities_json, row.participants_json),
                    tags=_distinct(row.tags_json),
                    source=row.source,
                    evidence=self._evidence(row, before, written),
                    guard=lines.Guard(trigger=trigger, action=action)
                    if trigger and action
                    else None,
                )
            )
        return made

    def _scope(self, row: _Row) -> str:
        """hippo also takes commas between premises, and premises with no key."""
        with suppress(Invalid):
            return parse_scope(row.scope or "").text
        values, written = defaultdict(list), normalised("NFKC", row.scope or "")
        for part in filter(str.strip, re.split(r"[;,、\n]", written)):
            key, _, value = part.partition("=" if "=" in part else ":")
            if not (key.strip() and value.strip()):
                key, value = "premise", part
            values[key.casefold().replace(" ", "")].append(value.strip())
        self.altered["had their scope rewritten as `key=value`"].add(row.id)
        return parse_scope({key: " / ".join(each) for key, each in values.items()}).text

    def _evidence(self, row: _Row, before: _Row | None, written: datetime) -> lines.Evidence:
        how = {key: str(value) for key, value in (row.verify_json or {}).items() if value}
        result = row.verify_result if row.verify_result in ("pass", "fail") else None
        at = _time(row.verified_at)
        if result == "pass" and before and before.verified_at == row.verified_at:
            self.altered["lost a pass that belonged to an earlier value"].add(row.id)
            result, how = None, {} if before.verify_json == row.verify_json else how
        elif result and (at is None or at > now()):
            at = written
            if result == "pass":
                self.altered["lost a pass whose time is unreadable or to come"].add(row.id)
                result = None
        told = {key: how.get(key) for key in ("cmd", "expect", "artifact")}
        return lines.Evidence.model_validate({**told, "result": result, "at": result and at})


def read(path: Path, problems: Problems) -> HippoFile:
    """The file is not changed, and may be in use."""
    file = HippoFile(path)
    with problems.at(path.name):
        for table, values in _tables(path):
            with problems.at(f"{path.name}, {table} {str(values.get('id'))[:80]}"):
                file.add(table, _Row.model_validate(values))
    if orphans := file.history.keys() - file.rows.keys():
        file.altered["were deleted in hippo, so their history was left out"] = orphans
    return file


def _tables(path: Path) -> list[tuple[str, dict[str, Any]]]:
    path = path.resolve()
    # With no log beside it nobody has it open, and `immutable` leaves no files in its folder.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda text: text.decode(errors="replace").replace("\0", "")
            db.execute("BEGIN")
            present = {row["name"] for row in db.execute("SELECT name FROM sqlite_master")}
            if "summary" not in {row["name"] for row in db.execute("PRAGMA table_info(memories)")}:
                raise Invalid("It is not one of hippo's files: it has no `memories.summary`.")
            return [
                (table, {k: v for k, v in dict(row).items() if k != "vec" and v not in (None, "")})
                for table in ("memories", "memory_history")
                if table in present
                for row in db.execute(f"SELECT * FROM {table} ORDER BY rowid")
            ]
    except sqlite3.Error as error:
        raise Invalid(f"SQLite cannot read it: {error}.") from None


def _fate(row: _Row, retractions: dict[str, str]) -> tuple[State, str | None]:
    if row.id in retractions:
        return State.RETRACTED, retractions[row.id]
    if row.superseded:
        return State.SUPERSEDED if row.superseded_by else State.FORGOTTEN, row.superseded_by
    return (State.FOLDED, row.demoted_to) if row.demoted else (State.CURRENT, None)


def _corrections_since(successors: dict[str, str | None]) -> dict[str, int]:
    """How long the chain of successors is from each memory. Each is followed once."""
    lengths: dict[str, int] = {}
    for first in successors:
        path: list[str] = []
        id_: str | None = first
        while id_ is not None and id_ in successors and id_ not in lengths:
            lengths[id_] = 0  # which ends a chain that leads back to itself
            path.append(id_)
            id_ = successors[id_]
        lengths.update(zip(reversed(path), count(lengths.get(id_ or "", 0) + 1)))
    return lengths


def _time(stated: str | None) -> datetime | None:
    try:
        return lines.in_utc(stated)
    except ValueError:
        return None


def _detail(row: _Row) -> str | None:
    """With what Sinan has no field for."""
    vague = None if _time(row.occurred_at) else row.occurred_at
    labelled = {
        "When": "; ".join(dict.fromkeys(filter(None, (row.episode_time, vague)))),
        "Where": row.episode_place,
        "With": ", ".join(row.participants_json or ()),
        "Rule": row.rule if row.rule != row.summary else None,
    }
    parts = [row.detail, *(f"{label}: {text}" for label, text in labelled.items() if text)]
    return "\n".join(filter(None, parts)) or None


def _distinct(*lists: Sequence[str] | None) -> tuple[str, ...]:
    names = (name.strip() for each in lists for name in each or ())
    return tuple(dict.fromkeys(filter(None, names)))


def _strength(row: _Row, owner: Owner) -> lines.Strength | None:
    """What use added to a memory is in its importance already."""
    if not row.access_count:
        return None
    return lines.Strength(
        type="strength",
        peer=owner.access.owner,
        memory=owner.public_id(row.id),
        uses=row.access_count,
        last_used_at=_time(row.last_access_at),
    )
