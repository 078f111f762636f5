"""The keys with which a process uses a local store. Each is kept in a file beside it."""

from contextlib import suppress

from sqlalchemy import Connection, insert

from sinan.access import keys
from sinan.access.callers import caller_for, workspace_id_of
from sinan.client.defaults import AgentFiles
from sinan.conversations.api_keys import create_key
from sinan.errors import SetupError, Unauthenticated
from sinan.events.publisher import writer_for
from sinan.store.columns import now
from sinan.store.tables import workspaces


def ensure_key(db: Connection, place: AgentFiles, workspace: str, peer: str | None) -> str:
    """The peer's key, or with none a workspace key, made if need be.

    Run it as a write: the store's write lock keeps other processes out.
    """
    file = place.key_file(workspace, peer)
    # The hook stores a conversation as a session.
    rights = keys.Rights(peer, create_sessions=peer is not None)
    with suppress(FileNotFoundError, UnicodeDecodeError, Unauthenticated):
        secret = file.read_text()
        known = keys.authenticate(db, secret)
        if (known.workspace, known.rights) == (workspace, rights):
            return secret
    if workspace_id_of(db, workspace) is None:
        db.execute(insert(workspaces).values(name=workspace, created_at=now()))
    # Whoever can open the store's file has an admin's power. The audit log shows the key `local`.
    owner = keys.Key("local", None, None, now(), keys.Rights())
    _, secret = create_key(writer_for(db, caller_for(db, owner, workspace, None, ())), rights)
    try:
        place.folder.mkdir(mode=0o700, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(secret)
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from None
    return secret
