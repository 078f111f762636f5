"""`sinan export`, `backup`, `import` and `move-to-postgres`."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from sinan.cli.remote import Remote, as_manager
from sinan.cli.terminal import (
    ConfigFile,
    DataDir,
    Json,
    exit_on_error,
    print_json,
    progress_bars,
    say,
)
from sinan.errors import NotServed, SetupError


class FileByDefault(TyperGroup):
    """`sinan import FILE` is short for `sinan import file FILE`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help"):
            args = ["file", *args]
        return super().parse_args(ctx, args)


app = typer.Typer()
imports = typer.Typer(
    help="Bring in a FILE, or what is stored elsewhere.", no_args_is_help=True, cls=FileByDefault
)

_chat_option = partial(typer.Option, rich_help_panel="Chat logs")
_history_option = partial(typer.Option, rich_help_panel="Histories from other products")
_Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
_Workspace = Annotated[
    str | None,
    typer.Option("--workspace", "--as", envvar="SINAN_WORKSPACE", help="The one to import into."),
]


@app.command()
@as_manager
def export(
    remote: Remote,
    file: Annotated[Path | None, typer.Argument(show_default="standard output")] = None,
    force: _Force = False,
    data_dir: Annotated[
        Path | None, typer.Option(help="Read the SQLite store in this folder, with no server.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a workspace as JSON Lines, with its private records, access rules and history."""
    from sinan.cli import file_export

    if str(file) == "-":
        file = None
    elif file is None and sys.stdout.isatty():
        raise typer.BadParameter("name one, or send the output somewhere.", param_hint="FILE")
    if data_dir is None:
        pieces = file_export.from_server(remote)
    elif remote.workspace is None:
        raise typer.BadParameter("say which to export.", param_hint="--workspace")
    else:
        pieces = file_export.from_store(data_dir.expanduser(), remote.workspace)
    with closing(pieces):
        counts = file_export.save_export(pieces, file, replace=force)
    if file is not None and as_json:
        print_json({"file": str(file), "counts": counts})
    elif file is not None:
        messages, memories = counts.get("message", 0), counts.get("memory", 0)
        documents = f", {counts['document']} document(s)" if "document" in counts else ""
        say(
            f"Wrote {file}: {messages} message(s){documents} and {memories} version(s) of memories."
        )


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Where to put the copy.")],
    force: _Force = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Copy the whole store, keys included, and check the copy. The server may be running."""
    from sinan.cli import file_export
    from sinan.config import load_settings

    with exit_on_error():
        settings = load_settings(config, data_dir=data_dir)
        if settings.database_url:
            raise NotServed(
                "The store is in PostgreSQL. Back it up with "
                f"pg_dump --schema={settings.database_schema} --format=custom."
            )
        folder = settings.data_dir
        size = file_export.back_up(folder, file, replace=force)
    if as_json:
        print_json({"file": str(file), "bytes": size})
    else:
        say(f"Wrote and checked {file}: {size:,} bytes, from the store in {folder}.")


@imports.command()
def honcho(
    workspace: Annotated[str, typer.Argument(help="Its id in the Honcho at honcho.url.")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
    name: Annotated[str | None, typer.Option("--as", help="Another name for it in Sinan.")] = None,
    purge_private: Annotated[
        bool, typer.Option("--purge-private", help="Purge sessions that hold private messages.")
    ] = False,
    departed: Annotated[
        Literal["keep", "purge"] | None,
        typer.Option(help="What to do in Honcho with sessions that a member has left."),
    ] = None,
    open_visibility: Annotated[
        list[str] | None,
        typer.Option(help="A value of metadata.visibility that meant no limit, such as public."),
    ] = None,
    discard: Annotated[
        bool, typer.Option("--discard", help="Erase an unfinished import, and stop.")
    ] = False,
) -> None:
    """Adopt a workspace that Honcho already has, with what Honcho has derived."""
    from sinan.access.rules import Visibility
    from sinan.cli import honcho_import
    from sinan.config import load_settings
    from sinan.transfer.honcho_import import Choices, Departed

    if Visibility.PRIVATE in (open_visibility or ()):
        raise typer.BadParameter("private messages stay private.", param_hint="--open-visibility")
    with exit_on_error():
        settings = load_settings(config, data_dir=data_dir)
        if discard:
            raise typer.Exit(honcho_import.discard(settings, workspace))
        choices = Choices(
            workspace if name is None else name,
            purge_private,
            Departed(departed) if departed else None,
            open_visibility or (),
        )
        raise typer.Exit(honcho_import.import_honcho(settings, workspace, choices))


@imports.command()
def file(
    path: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Or a folder; - is standard input.")
    ] = None,
    workspace: _Workspace = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    discard: Annotated[
        bool, typer.Option("--discard", help="Erase the workspace's unfinished import, and stop.")
    ] = False,
    session: Annotated[
        str | None, _chat_option(help="For messages that name none.", show_default="FILE's name")
    ] = None,
    prefix: Annotated[str, typer.Option(help="Goes before the name of every session.")] = "",
    speaker: Annotated[
        list[str] | None, typer.Option(metavar="NAME=PEER", help="The peer for a name or a role.")
    ] = None,
    peer: Annotated[str | None, _history_option(help="Whose one person's history is.")] = None,
    reader: Annotated[
        list[str] | None, _history_option(metavar="PEER", help="A peer who also reads all of it.")
    ] = None,
    visibility: Annotated[
        Literal["private", "workspace"], _history_option(help="Who reads one person's history.")
    ] = "private",
    same_peers: Annotated[
        bool,
        _history_option("--same-peers", help="Speakers are the existing peers of their names."),
    ] = False,
    redact: Annotated[
        bool, _history_option("--redact", help="Take out credentials, whatever the setting.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import a history, a chat log or Sinan's own export. `sinan import FILE` does the same.

    A history is ChatGPT's, Claude's or Slack's export, Claude Code's transcripts, the MCP memory
    server's file, or Markdown. With no --workspace, it goes where `sinan mcp` finds it.
    """
    from sinan.cli import file_import
    from sinan.config import load_settings
    from sinan.transfer.history.choices import Choices

    speakers = {}
    for pair in speaker or ():
        name, _, id_ = pair.rpartition("=")
        if not name:
            raise typer.BadParameter("write it as NAME=PEER.", param_hint="--speaker")
        speakers[name] = file_import.checked_id(id_, "--speaker")
    if session is not None:
        file_import.checked_id(session, "--session")
    stated = Choices(
        workspace="",
        peer=None if peer is None else file_import.checked_id(peer, "--peer"),
        speakers=speakers,
        same_peers=same_peers,
        readers=tuple(file_import.checked_id(name, "--reader") for name in reader or ()),
        shared=visibility == "workspace",
        redact=redact,
        prefix=prefix,
    )
    with exit_on_error(), file_import.report_failures(as_json=as_json):
        to = file_import.Destination(load_settings(config, data_dir=data_dir), workspace)
        if discard:
            return file_import.discard(to)
        if path is None:
            raise typer.BadParameter("name the file to import.", param_hint="FILE")
        report = file_import.import_file(to, path, session, stated)
    return file_import.print_report(to, report, as_json=as_json)


@imports.command()
def hippo(
    path: Annotated[Path, typer.Argument(help="An agent's .db file, or a folder of them.")],
    workspace: _Workspace = None,
    peer: Annotated[
        str | None, typer.Option(help="Whose the memories are.", show_default="each file's name")
    ] = None,
    visibility: Annotated[
        Literal["private", "workspace"] | None,
        typer.Option(help="Who reads the file; in a folder, who reads shared.db."),
    ] = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Import hippo-memory's files, with their history and scopes."""
    from sinan.cli import file_import
    from sinan.config import load_settings

    with exit_on_error(), file_import.report_failures(as_json=as_json):
        to = file_import.Destination(load_settings(config, data_dir=data_dir), workspace)
        report = file_import.import_hippo(to, path, peer, visibility)
    file_import.print_report(to, report, as_json=as_json)


def move_to_postgres(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Copy the SQLite store, keys included, into the empty one at database_url."""
    from sinan.config import load_settings
    from sinan.repository.moving import move
    from sinan.store.opening import open_database, plain_faults

    with exit_on_error():
        settings = load_settings(config, data_dir=data_dir)
        if settings.database_url is None:
            raise SetupError("Say where to move it, with SINAN_DATABASE_URL.")
        with (
            closing(open_database(settings)) as target,
            plain_faults(target),
            progress_bars() as show,
        ):
            records = move(settings.data_dir, target, partial(show, "Copying"))
    say(f"Copied {records:,} record(s) to {target.where}. Start the server with these settings.")
    say(f"The store in {settings.data_dir} is unchanged, and later deletions will not reach it.")
