"""What a recorded store or export leaves unused, and so would not pin."""

from typing import get_args

from pydantic import BaseModel
from sqlalchemy import select

from sinan.repository.links import Inherited, LinkKind
from sinan.repository.tables import metadata
from sinan.store.hiding import with_hidden
from sinan.transfer import lines

#: The tables and columns that may hold nothing but defaults, and why.
UNUSED = {
    **dict.fromkeys(
        ("embedder", "embedded", "vectors"), "Vectors are a cache, which is made again."
    ),
    "scrubs": "Its rows last only until the files are scrubbed, and are not moved to PostgreSQL.",
    "strikes.actor": "Only a key that names no peer erases a peer or deletes a group.",
    "imports.salt": "It is set only where an imported export's ids were taken.",
    "peers.last_expired_event": "Every event is kept, for the recorded inboxes.",
    **dict.fromkeys(
        (f"upstream_sessions.{name}" for name in ("in_flight", "recount_at", "purge_stage")),
        "It is set only in the middle of an exchange with Honcho.",
    ),
}


def rows_of(database):
    with database.read() as db:
        return {
            name: db.execute(select(with_hidden(table))).mappings().all()
            for name, table in metadata.tables.items()
        }


def unused_in_store(rows):
    """The tables with no row, and the columns whose values are all null, empty, zero or default."""
    for name, table in metadata.tables.items():
        if not rows[name]:
            yield name
            continue
        for column in table.c:
            default = getattr(column.default, "arg", None)
            if not any(row[column.name] and row[column.name] != default for row in rows[name]):
                yield f"{name}.{column.name}"


def unused_in_export(exported):
    """The types and fields of lines, states of memories, and kinds and fields of links."""
    kinds = (lines.Header, *get_args(lines.Entry), lines.End)
    by_type = {get_args(kind.model_fields["type"].annotation)[0]: kind for kind in kinds}
    parts = [*lines.Part.__subclasses__(), lines.Access]
    wanted = {f"{part.__name__}.{field}" for part in parts for field in part.model_fields}
    wanted |= {f"state {each}" for each in get_args(lines.Memory.model_fields["state"].annotation)}
    wanted |= {f"link {each}" for each in (*LinkKind, *Inherited)}
    for line in exported:
        wanted -= {
            *_stated(by_type[line["type"]].model_validate(line)),
            f"state {line.get('state')}",
        }
        for link in line.get("links", ()):
            wanted -= {f"link {each}" for each in (link["kind"], *link.get("fields", ()))}
    return sorted(wanted)


def _stated(value):
    if isinstance(value, BaseModel):
        for field in value.model_fields_set:
            yield f"{type(value).__name__}.{field}"
            yield from _stated(getattr(value, field))
    elif isinstance(value, tuple):
        for each in value:
            yield from _stated(each)
