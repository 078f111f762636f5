"""The commands that move a workspace or a store to and from files."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from sinan.cli.exits import plain_errors
from sinan.cli.options import ConfigFile, DataDir, Json
from sinan.cli.remote import Remote, as_manager
from sinan.cli.terminal import print_json, say
from sinan.errors import NotServed


class FileByDefault(TyperGroup):
    """`sinan import FILE` is short for `sinan import file FILE`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help"):
            args = ["file", *args]
        return super().parse_args(ctx, args)


app = typer.Typer()
imports = typer.Typer()

_chat_option = partial(typer.Option, rich_help_panel="Chat logs")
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
    from sinan.cli import saving

    if str(file) == "-":
        file = None
    elif file is None and sys.stdout.isatty():
        raise typer.BadParameter("name one, or send the output somewhere.", param_hint="FILE")
    if data_dir is None:
        pieces = saving.from_server(remote)
    elif remote.workspace is None:
        raise typer.BadParameter("say which to export.", param_hint="--workspace")
    else:
        pieces = saving.from_store(data_dir.expanduser(), remote.workspace)
    with closing(pieces):
        counts = saving.save_export(pieces, file, replace=force)
    if file is not None and as_json:
        print_json({"file": str(file), "counts": counts})
    elif file is not None:
        messages, memories = counts.get("message", 0), counts.get("memory", 0)
        say(f"Wrote {file}: {messages} message(s) and {memories} version(s) of memories.")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Where to put the copy.")],
    force: _Force = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Copy the whole store, keys included, and check the copy. The server may be running."""
    from sinan.cli import saving
    from sinan.config import load_settings

    with plain_errors():
        settings = load_settings(config, data_dir=data_dir)
        if settings.database_url:
            raise NotServed(
                "The store is in PostgreSQL. Back it up with "
                f"pg_dump --schema={settings.database_schema} --format=custom."
            )
        folder = settings.data_dir
        size = saving.back_up(folder, file, replace=force)
    if as_json:
        print_json({"file": str(file), "bytes": size})
    else:
        say(f"Wrote and checked {file}: {size:,} bytes, from the store in {folder}.")


@imports.command()
def file(
    path: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="JSON Lines; - is standard input.")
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
    prefix: Annotated[str, _chat_option(help="Goes before the name of every session.")] = "",
    speaker: Annotated[
        list[str] | None, _chat_option(metavar="NAME=PEER", help="The peer for a name or a role.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Import an export or a chat log. `sinan import FILE` does the same."""
    from sinan.cli import loading
    from sinan.config import load_settings
    from sinan.transfer.files.chat_file import Naming

    speakers = {}
    for pair in speaker or ():
        name, _, peer = pair.rpartition("=")
        if not name:
            raise typer.BadParameter("write it as NAME=PEER.", param_hint="--speaker")
        speakers[name] = loading.checked_id(peer, "--speaker")
    if session is not None:
        loading.checked_id(session, "--session")
    with plain_errors(), loading.explained(as_json=as_json):
        to = loading.Destination(load_settings(config, data_dir=data_dir), workspace)
        if discard:
            return loading.discard(to)
        if path is None:
            raise typer.BadParameter("name the file to import.", param_hint="FILE")
        default = "chat" if str(path) == "-" else path.stem
        naming = Naming(session or default, prefix, speakers)
        report = loading.import_file(to, path, naming, for_chat=bool(session or prefix or speakers))
    return loading.tell(to, report, as_json=as_json)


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
    from sinan.cli import loading
    from sinan.config import load_settings

    with plain_errors(), loading.explained(as_json=as_json):
        to = loading.Destination(load_settings(config, data_dir=data_dir), workspace)
        report = loading.import_hippo(to, path, peer, visibility)
    loading.tell(to, report, as_json=as_json)
