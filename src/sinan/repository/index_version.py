"""Which version of the analysis made a workspace's index, and which records an earlier one made.

A workspace names one version. Its records above `stale_records` were all indexed by that version,
and those up to it wait to be indexed again. Whatever indexes a record calls `adopt` first, so this
holds after an upgrade, a downgrade, or an import by another installation.
"""

import unicodedata
from importlib.metadata import version

from sqlalchemy import Connection, bindparam, select, update

from sinan.store.tables import known_names, workspaces
from sinan.text.terms import entity_key, segments

# Raise it with any change to a text's terms, passages, entities, traits or meanings.
_REVISION = 5
_LIBRARIES = ("PyStemmer", "rjieba", "semantic-text-splitter")

VERSION = " ".join([str(_REVISION), unicodedata.unidata_version, *map(version, _LIBRARIES)])

_ADOPT = (
    update(workspaces)
    .where(workspaces.c.id == bindparam("workspace"), workspaces.c.index_version != VERSION)
    .values(index_version=VERSION, stale_records=workspaces.c.last_record)
)


def adopt(db: Connection, workspace_id: int) -> None:
    """If the workspace names another version, all the records that it now has become stale."""
    if db.execute(_ADOPT, {"workspace": workspace_id}).rowcount:
        _refresh_known_names(db, workspace_id)


def _refresh_known_names(db: Connection, workspace_id: int) -> None:
    for name in db.execute(select(known_names).filter_by(workspace_id=workspace_id)).all():
        head, key = next(iter(segments(name.written)), name.head), entity_key(name.entity)
        if (head, key) != (name.head, name.entity_key):
            db.execute(update(known_names).filter_by(id=name.id).values(head=head, entity_key=key))
