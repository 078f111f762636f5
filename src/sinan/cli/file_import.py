"""`sinan import FILE` and `sinan import hippo`, which write to the store itself."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import typer
from sqlalchemy.exc import OperationalError

from sinan.access.rules import Sharing, Visibility
from sinan.cli import jsonl
from sinan.cli.terminal import Exit, print_json, print_note, progress_bars, say
from sinan.config import Settings
from sinan.errors import Invalid, NotFound, SinanError
from sinan.store.database import Database
from sinan.store.opening import open_database, place_of
from sinan.store.sqlite_file import holds_store
from sinan.transfer import export_check, export_import
from sinan.transfer.chat_file import Naming, is_id
from sinan.transfer.chat_import import import_chats
from sinan.transfer.hippo_import import Store, import_stores
from sinan.transfer.import_support import BadFile, Problems, Report

_RESUME = "Run the same command again to resume."
_SHARED = "shared"


@dataclass(frozen=True, slots=True)
class Destination:
    settings: Settings
    #: From --workspace or SINAN_WORKSPACE.
    workspace: str | None

    def require_workspace(self) -> str:
        if self.workspace is None:
            raise typer.BadParameter("say which to import into.", param_hint="--workspace")
        return checked_id(self.workspace, "--workspace")

    @contextmanager
    def store(self) -> Iterator[Database]:
        folder = self.settings.data_dir
        # If the user's server is elsewhere, an import into a new store here would seem to work.
        named = self.settings.database_url or "data_dir" in self.settings.model_fields_set
        if not named and not holds_store(folder):
            raise NotFound(
                f"There is no store in {folder}. An import runs where the server does: name the "
                "store's folder with --data-dir, or the server's settings with --config."
            )
        with closing(open_database(self.settings)) as database:
            try:
                yield database
            except OperationalError as error:
                raise SinanError(f"Cannot write to the store: {error.orig}. {_RESUME}") from None


def checked_id(name: str, option: str) -> str:
    if not is_id(name):
        raise typer.BadParameter("an id is 1 to 512 of a-z, A-Z, 0-9, _ and -.", param_hint=option)
    return name


def import_file(to: Destination, path: Path, naming: Naming, *, for_chat: bool) -> Report:
    """Imports an export or a chat log. `for_chat` says that chat-only options were given."""
    with progress_bars() as show, jsonl.opened(path, show) as source:
        first = next(iter(source("Checking")), None)
        if first is None:
            raise Invalid(f"{path} is empty.")
        problems = Problems()
        with problems.at(f"line {first.number}"):
            is_export = first.parse(export_check.is_export)
        problems.refuse_if_any()
        if not is_export:
            workspace = to.require_workspace()
            with to.store() as database:
                return import_chats(database, source, workspace, naming)
        if for_chat:
            raise typer.BadParameter("--session, --prefix and --speaker are for chat logs only.")
        contents = export_check.check(source("Checking"))
        name = contents.workspace.id if to.workspace is None else to.require_workspace()
        with to.store() as database:
            return export_import.restore(database, source, contents, name)


def discard(to: Destination) -> None:
    name = to.require_workspace()
    with to.store() as database:
        export_import.discard(database, name)
    say(f"Discarded the unfinished import of {name}.")


def import_hippo(to: Destination, path: Path, peer: str | None, visibility: str | None) -> Report:
    workspace = to.require_workspace()
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}.")
    files = (
        sorted(each for each in path.glob("*.db") if each.is_file()) if path.is_dir() else [path]
    )
    if not files:
        raise NotFound(f"{path} holds no .db file.")
    for file in files if peer is None else ():
        if not is_id(file.stem):
            raise Invalid(
                f"{file.stem} cannot be a peer's id, which has only a-z, A-Z, 0-9, _ and -. "
                f"Rename {file.name}, or import it by itself with --peer."
            )
    owners = {file: file.stem if peer is None else checked_id(peer, "--peer") for file in files}
    agents = sorted({owner for file, owner in owners.items() if file.stem != _SHARED})
    stores = []
    for file, owner in owners.items():
        sharing = Sharing(Visibility.PRIVATE)
        if visibility and (file.stem == _SHARED or file == path):
            sharing = Sharing(Visibility(visibility))
        elif file.stem == _SHARED and peer is None:
            sharing = _shared_with(agents)
        stores.append(Store(file, owner, sharing))
    with to.store() as database, progress_bars() as show:
        return import_stores(database, stores, workspace, show)


def _shared_with(agents: Sequence[str]) -> Sharing:
    if not agents:
        print_note(
            "sinan: Say who may read shared.db, since no agent's file is imported with it.",
            "  --visibility workspace   every peer of the workspace but guests",
            "  --peer PEER              that peer alone",
        )
        raise typer.Exit(Exit.UNDECIDED)
    return Sharing(Visibility.PRIVATE, tuple(agents))


@contextmanager
def report_failures(*, as_json: bool) -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        if as_json:
            print_json({"problems": [problem._asdict() for problem in error.problems]})
        raise
    except KeyboardInterrupt:
        print_note(f"sinan: Interrupted. {_RESUME}")
        raise typer.Exit(Exit.INTERRUPTED) from None


def print_report(to: Destination, report: Report, *, as_json: bool) -> None:
    store = place_of(to.settings)
    if as_json:
        print_json({**asdict(report), "store": str(store)})
        return
    there = f" {report.already_there} had been there before." if report.already_there else ""
    say(f"Added {report.added} record(s) to workspace {report.workspace} of {store}.{there}")
    for note in report.notes:
        say(note)
