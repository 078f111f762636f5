"""`sinan import FILE` and `sinan import hippo`, which write to the store itself."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import typer
from sqlalchemy.exc import OperationalError

from sinan.access.rules import Sharing, Visibility
from sinan.cli import jsonl
from sinan.cli.connection import DEFAULT_PEER, DEFAULT_WORKSPACE
from sinan.cli.git_repository import repository_of
from sinan.cli.terminal import Exit, print_json, print_note, progress_bars, say
from sinan.config import Settings
from sinan.errors import Invalid, NotFound, SinanError
from sinan.store.database import Database
from sinan.store.opening import open_database, place_of
from sinan.store.sqlite_file import holds_store
from sinan.text.scope import REPOSITORY
from sinan.transfer import export_check, export_import
from sinan.transfer.chat_file import Naming, is_id, is_message
from sinan.transfer.chat_import import import_chats
from sinan.transfer.hippo_import import Store, import_stores
from sinan.transfer.history import files, formats
from sinan.transfer.history.choices import Choices, Undecided
from sinan.transfer.history.files import File
from sinan.transfer.history.formats import Format
from sinan.transfer.history.importing import import_history
from sinan.transfer.history.model import USER
from sinan.transfer.history.staging import staged
from sinan.transfer.import_support import BadFile, Problem, Progress, Report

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
    def store(self, *, create: bool = False) -> Iterator[Database]:
        folder = self.settings.data_dir
        # If the user's server is elsewhere, an import into a new store here would seem to work.
        named = self.settings.database_url or "data_dir" in self.settings.model_fields_set
        if not (create or named or holds_store(folder)):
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


def import_file(to: Destination, path: Path, session: str | None, stated: Choices) -> Report:
    """Imports whatever it turns out to be. `stated` has the options, and no workspace yet."""
    with progress_bars() as show, ExitStack() as stack:
        if path.is_dir():
            found = files.in_folder(path)
        elif jsonl.is_archive(content := stack.enter_context(jsonl.opened(path))):
            found = stack.enter_context(files.in_archive(path, content))
        elif kind := formats.of_file(file := files.single(path, content)):
            return _import_history(to, kind, [file], session, stated, show)
        else:
            return _import_lines(to, path, file, session, stated, show)
        return _import_history(to, formats.of_files(path, found), found, session, stated, show)


def _import_history(
    to: Destination,
    kind: Format,
    found: Sequence[File],
    session: str | None,
    stated: Choices,
    show: Progress,
) -> Report:
    if session:
        raise typer.BadParameter("it is for chat logs only.", param_hint="--session")
    # With no sign of a server, it goes where `sinan mcp` looks.
    local = not (to.workspace or to.settings.database_url or os.environ.get("SINAN_URL"))
    workspace = DEFAULT_WORKSPACE if local else to.require_workspace()
    choices = replace(stated, workspace=workspace, peer=stated.peer or stated.speakers.get(USER))
    with staged(kind, found, show) as read, to.store(create=local) as database:
        if not read.history.personal:
            choices = replace(choices, peer=stated.peer)
        elif workspace == DEFAULT_WORKSPACE and choices.peer is None:
            owner = DEFAULT_PEER if kind.is_notes else USER
            readers = choices.readers or (() if kind.is_notes else (DEFAULT_PEER,))
            choices = replace(choices, peer=owner, readers=readers)
        # A path of another system must not be taken for one within the current folder.
        scopes = {each: f"{REPOSITORY}={repository_of(Path('/', each))}" for each in read.folders}
        report = import_history(database, read, replace(choices, scopes=scopes), show)
    chats = read.history.chats.values()
    all_public = bool(chats) and all(chat.public for chat in chats)
    notes = [f"This is {kind.title}.", *report.notes]
    if scopes:
        notes.append(
            f"What is from {len(set(scopes.values()))} project(s) stays in its own repository, "
            "for a host that `sinan setup` connected."
        )
    if workspace == DEFAULT_WORKSPACE and DEFAULT_PEER in (choices.peer, *choices.readers):
        notes.append(f"`sinan mcp` on this store recalls it, as the peer {DEFAULT_PEER}.")
    elif workspace == DEFAULT_WORKSPACE and not (choices.shared or all_public):
        option = "--peer" if kind.is_notes else "--reader"
        notes.append(f"For `sinan mcp` to recall what is private, add {option} {DEFAULT_PEER}.")
    return replace(report, notes=notes)


def _import_lines(
    to: Destination, path: Path, file: File, session: str | None, stated: Choices, show: Progress
) -> Report:
    """Imports Sinan's own export or a chat log."""
    source = jsonl.source_of(file, show)
    try:
        first = next(iter(source("Checking")), None)
    except Invalid as error:
        raise formats.unknown(path, str(error)) from None
    if first is None:
        raise Invalid(f"{path} is empty.")
    try:
        is_export, is_log = first.parse(lambda row: [export_check.is_export(row), is_message(row)])
    except Invalid as error:
        if not first.text.startswith("{"):
            cause = f"See line {first.number}. {error}" if file.suffix in files.JSON else ""
            raise formats.unknown(path, cause) from None
        raise BadFile([Problem(f"line {first.number}", str(error))]) from None
    if not (is_export or is_log):
        raise formats.unknown(path)
    if stated != Choices("", speakers=stated.speakers, prefix=stated.prefix):
        raise typer.BadParameter(
            "--peer, --reader, --visibility, --same-peers and --redact are not for a chat log or "
            "Sinan's own export."
        )
    if not is_export:
        workspace, default = to.require_workspace(), "chat" if str(path) == "-" else path.stem
        naming = Naming(session or default, stated.prefix, stated.speakers)
        with to.store() as database:
            return import_chats(database, source, workspace, naming)
    if session or stated.prefix or stated.speakers:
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
    paths = (
        sorted(each for each in path.glob("*.db") if each.is_file()) if path.is_dir() else [path]
    )
    if not paths:
        raise NotFound(f"{path} holds no .db file.")
    for file in paths if peer is None else ():
        if not is_id(file.stem):
            raise Invalid(
                f"{file.stem} cannot be a peer's id, which has only a-z, A-Z, 0-9, _ and -. "
                f"Rename {file.name}, or import it by itself with --peer."
            )
    owners = {file: file.stem if peer is None else checked_id(peer, "--peer") for file in paths}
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
    except Undecided as error:
        print_note(*f"sinan: {error}".split("\n"))
        raise typer.Exit(Exit.UNDECIDED) from None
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
