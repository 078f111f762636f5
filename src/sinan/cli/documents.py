"""`sinan add`, and `sinan documents list`, `show` and `delete`."""

from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from sinan.cli.records import rule_in_words
from sinan.cli.remote import Remote, with_remote, without_none
from sinan.cli.terminal import (
    Exit,
    Json,
    Visibility,
    Yes,
    escape_controls,
    local_time,
    print_json,
    print_note,
    print_table,
    print_text,
    say,
)

adding = typer.Typer()
app = typer.Typer(help="List, read and delete documents.", no_args_is_help=True)

_sharing = partial(typer.Option, rich_help_panel="Sharing")
_Owner = Annotated[str | None, typer.Option(help="Only this peer's.")]
_Session = Annotated[str | None, typer.Option(help="Only this session's.")]


def path_of(name: str) -> str:
    """Checks a name for use in a path, where `..` would name another route."""
    from sinan.text.sections import document_name

    return f"/documents/{quote(document_name(name))}"


@adding.command()
@with_remote
def add(
    remote: Remote,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files and folders.", readable=False)
    ],
    prefix: Annotated[str, typer.Option(help="A folder to put before each name.")] = "",
    prune: Annotated[
        bool, typer.Option("--prune", help="Erase the documents of a folder's removed files.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Hidden files too, and those that .gitignore lists.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(help="That of the files that are not UTF-8, such as gb18030.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Send unchanged files too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    visibility: Annotated[Visibility, _sharing(show_default="as before, or private")] = None,
    session: Annotated[str | None, _sharing()] = None,
    allow_peer: Annotated[list[str] | None, _sharing(help="A further reader.")] = None,
    allow_group: Annotated[list[str] | None, _sharing(help="A group of readers.")] = None,
    json: Json = False,
) -> None:
    """Store text and PDF files as documents. A second run sends only what has changed."""
    from sinan.cli.file_sync import Options, Outcome, Sync

    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise typer.BadParameter("it is not known.", param_hint="--encoding") from None
    access = without_none(
        visibility=visibility, session=session, allowed_peers=allow_peer, allowed_groups=allow_group
    )
    sync = Sync(remote, Options(access, prefix, prune, everything, encoding, force, dry_run))
    try:
        sync.run(paths)
    finally:  # what was sent before an outage or Ctrl-C is kept
        if json:
            print_json({"dry_run": dry_run, "files": [each._asdict() for each in sync.results]})
        elif sync.results:
            counts = (f"{sync.count(each)} {each}" for each in Outcome if sync.count(each))
            say(", ".join(counts) + (" (a dry run)." if dry_run else "."))
    if sync.count(Outcome.GONE):
        print_note("What is gone from the disk is still served. --prune erases it.")
    if not sync.results:
        print_note("There is no file there.")
    if sync.count(Outcome.FAILED):
        raise typer.Exit(Exit.FAILED)


@app.command("list")
@with_remote
def list_documents(
    remote: Remote,
    prefix: Annotated[str, typer.Argument(help="Only names that start so.")] = "",
    owner: _Owner = None,
    session: _Session = None,
    json: Json = False,
) -> None:
    """List the documents that you may read."""
    found = remote.items("/documents", **without_none(prefix=prefix, owner=owner, session=session))
    if json:
        print_json(found)
    elif not found:
        print_note("No document.")
    else:
        rows = (
            (
                *(each["id"], each["owner_peer"], rule_in_words(each), each["session"]),
                *(local_time(each["created_at"]), each["characters"], each["name"]),
            )
            for each in found
        )
        print_table(("ID", "OWNER", "ACCESS", "SESSION", "STORED", "LENGTH", "NAME"), rows)


@app.command()
@with_remote
def show(
    remote: Remote, name: str, owner: _Owner = None, session: _Session = None, json: Json = False
) -> None:
    """Print a document's text."""
    found = remote.call("GET", path_of(name), params=without_none(owner=owner, session=session))
    if json:
        print_json(found)
    else:
        print_text(found["text"])


@app.command()
@with_remote
def delete(
    remote: Remote,
    name: str,
    owner: _Owner = None,
    session: _Session = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Erase a document for good."""
    path = path_of(name)
    if not yes:
        typer.confirm(f"Erase {escape_controls(name)} for good?", abort=True, err=True)
    remote.call("DELETE", path, params=without_none(owner=owner, session=session))
    if json:
        print_json({"deleted": name})
    else:
        print_note(f"Erased {name}.")
