"""What workspaces, peers and sessions have in common: a name, metadata and a configuration."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from sqlalchemy import Connection, Row, Table, literal, update

from sinan.store.filters import Field, Kind


@dataclass(frozen=True, slots=True)
class Profile:
    id: int
    name: str
    created_at: datetime
    metadata: dict[str, Any]
    configuration: dict[str, Any]

    @classmethod
    def of(cls, row: Row[*tuple[Any, ...]]) -> Self:
        return cls(row.id, row.name, row.created_at, row.metadata, row.configuration)


@dataclass(frozen=True, slots=True)
class Edit:
    """None leaves a part as it is."""

    metadata: dict[str, Any] | None = None
    configuration: dict[str, Any] | None = None

    def applied_to(self, profile: Profile, *, merge_configuration: bool) -> Profile:
        """Metadata is replaced. As in Honcho, all but a peer's configuration merges by section."""
        configuration = profile.configuration
        if self.configuration is not None:
            configuration = (configuration if merge_configuration else {}) | self.configuration
        metadata = profile.metadata if self.metadata is None else self.metadata
        return Profile(profile.id, profile.name, profile.created_at, metadata, configuration)


def differs(one: Profile, other: Profile) -> bool:
    # Compared as JSON, since Python holds 1 equal to true.
    first, second = (
        json.dumps([each.metadata, each.configuration], sort_keys=True) for each in (one, other)
    )
    return first != second


def save(db: Connection, table: Table, profile: Profile) -> None:
    values = {"metadata": profile.metadata, "configuration": profile.configuration}
    db.execute(update(table).where(table.c.id == profile.id), values)


def filter_fields(table: Table, workspace: str | None = None) -> dict[str, Field]:
    fields = {
        "id": Field(table.c.name, Kind.TEXT),
        "created_at": Field(table.c.created_at, Kind.TIME),
        "metadata": Field(table.c.metadata, Kind.DOCUMENT),
    }
    if workspace is not None:
        fields["workspace_id"] = Field(literal(workspace), Kind.TEXT)
    return fields
