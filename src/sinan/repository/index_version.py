"""Which version of the analysis made a workspace's index, and which records an earlier one made.

A workspace names one version. Its records above `stale_records` were all indexed by that version,
and those up to it wait to be indexed again. Whatever indexes a record calls `adopt` first, so this
holds after an upgrade, a downgrade, or an import by another installation.
"""

import unicodedata
from importlib.metadata import version

from sqlalchemy import Connection, bindparam, update

from sinan.repository import known_names
from sinan.store.prepared import Prepared
from sinan.store.tables import workspaces

# Raise it with any change to a text's terms, passages, entities, traits or meanings.
_REVISION = 5
_LIBRARIES = ("PyStemmer", "rjieba", "semantic-text-splitter")

VERSION = " ".join([str(_REVISION), unicodedata.unidata_version, *map(version, _LIBRARIES)])

_ADOPT = Prepared(
    update(workspaces)
    .where(workspaces.c.id == bindparam("workspace"), workspaces.c.index_version != VERSION)
    .values(index_version=VERSION, stale_records=workspaces.c.last_record)
)


def adopt(db: Connection, workspace_id: int) -> None:
    """If the workspace names another version, all the records that it now has become stale."""
    if _ADOPT.run(db, {"workspace": workspace_id}):
        known_names.refresh(db, workspace_id)
