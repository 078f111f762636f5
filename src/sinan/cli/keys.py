"""`sinan keys`."""

from contextlib import closing
from typing import Annotated, Any, Literal

import typer

from sinan.cli.remote import Remote, as_manager, path_segment, without_none
from sinan.cli.terminal import (
    ConfigFile,
    DataDir,
    Json,
    Visibility,
    Yes,
    exit_on_error,
    local_time,
    print_json,
    print_note,
    print_table,
    say,
)
from sinan.errors import Invalid

app = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)


@app.command()
@as_manager
def create(
    remote: Remote,
    peer: Annotated[str | None, typer.Argument(help="The peer that the key is for.")] = None,
    workspace_key: Annotated[
        bool, typer.Option("--workspace-key", help="No peer: it manages, and may act as anyone.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="To tell it from other keys.")] = None,
    speaks_for: Annotated[
        list[str] | None, typer.Option(help="A peer whose messages it may post.")
    ] = None,
    create_sessions: Annotated[
        bool, typer.Option("--create-sessions", help="It may make sessions and choose members.")
    ] = False,
    require_audience: Annotated[
        str | None, typer.Option(help="It answers as this peer, and only for an audience.")
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Every change is refused.")
    ] = False,
    expires_at: Annotated[str | None, typer.Option(help="A date or time, in UTC.")] = None,
    default_scope: Annotated[str | None, typer.Option(help="For its memory calls.")] = None,
    default_visibility: Visibility = None,
    default_group: Annotated[
        list[str] | None, typer.Option(help="A group that reads its memories.")
    ] = None,
    default_editable_by: Literal["owner", "readers"] | None = None,
    json: Json = False,
) -> None:
    """Make a key. It is printed alone, and cannot be shown again."""
    # Never by leaving something out: an unset variable in a script would make the stronger key.
    if (peer is None) != workspace_key:
        raise typer.BadParameter("name a peer, or give --workspace-key, but not both.")
    body = without_none(
        name=name,
        peer=peer,
        speaks_for=speaks_for,
        create_sessions=create_sessions,
        require_audience=require_audience,
        read_only=read_only or None,  # a server of 0.1.0 refuses the field
        expires_at=expires_at,
        defaults=without_none(
            scope=default_scope,
            visibility=default_visibility,
            allowed_groups=default_group,
            editable_by=default_editable_by,
        ),
    )
    made, headers = remote.call_with_headers("POST", "/keys", body)
    print_note(*headers.get_list("Sinan-Warning"))
    if json:
        print_json(made)
    else:
        print_note(f"Made key {made['id']} for {peer or 'the workspace'}. It is shown only once:")
        say(made["key"])


@app.command("list")
@as_manager
def list_keys(remote: Remote, json: Json = False) -> None:
    """List the workspace's keys, without their secrets."""
    keys = remote.items("/keys")
    if json:
        print_json(keys)
        return
    print_table(
        ("ID", "PEER", "NAME", "CREATED", "LAST USED", "EXPIRES", "RIGHTS"),
        (
            (
                k["id"],
                k["peer"],
                k.get("name"),
                local_time(k["created_at"]),
                local_time(k.get("last_used_at")),
                local_time(k["expires_at"]),
                _rights(k),
            )
            for k in keys
        ),
    )


@app.command()
@as_manager
def revoke(remote: Remote, key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """End a key, from the very next request."""
    if key_id.startswith("sk-sinan-"):  # it would go into an address, which proxies log
        raise Invalid("That is a key's secret. Give its id, from `sinan keys list`.")
    remote.call("DELETE", f"/keys/{path_segment(key_id)}")
    print_note(f"Revoked key {key_id}.")


@app.command()
def reset_admin(
    config: ConfigFile = None,
    data_dir: DataDir = None,
    yes: Yes = False,
) -> None:
    """Replace a lost or leaked admin key. It works on the store, and is safe while serving."""
    from sinan.access import keys
    from sinan.config import load_settings
    from sinan.store.opening import open_database, plain_faults

    with exit_on_error():
        settings = load_settings(config, data_dir=data_dir)
        with closing(open_database(settings, create=False)) as database, plain_faults(database):
            if not yes:
                typer.confirm(f"End the admin key of {database.where}?", abort=True, err=True)
            secret = database.write(keys.reset_admin_key)
    print_note("The old admin key has ended. This is the new one, shown only once:")
    say(secret)
    print_note("Where admin_key (SINAN_ADMIN_KEY) is set, change it: the old key is ignored there.")


def _rights(key: dict[str, Any]) -> str | None:
    rights: list[Any] = [
        key["peer"] is None and "workspace key",
        key.get("read_only") and "read-only",
        key["speaks_for"] and f"speaks for {', '.join(key['speaks_for'])}",
        key["create_sessions"] and "creates sessions",
        key["require_audience"] and f"needs an audience, as {key['require_audience']}",
    ]
    return "; ".join(filter(None, rights)) or None
