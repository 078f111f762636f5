"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import signal
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from sinan.cli import documents, events, health, keys, learning, memory, people, records, transfer
from sinan.cli.connection import DEFAULT_URL
from sinan.cli.remote import Remote, with_remote
from sinan.cli.setup import command as setting_up
from sinan.cli.setup import saved
from sinan.cli.terminal import ConfigFile, DataDir, exit_on_error

app = typer.Typer(
    help="Sinan: a memory router for teams of agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, keys among them
)
app.add_typer(memory.app)
app.add_typer(documents.adding)
app.add_typer(documents.app, name="documents")
app.add_typer(records.app)
app.add_typer(people.profile, name="profile")
app.add_typer(people.app)
app.add_typer(events.app)
app.add_typer(health.app)
app.add_typer(keys.app, name="keys")
app.add_typer(learning.app, name="learning")
app.add_typer(transfer.app)
app.add_typer(transfer.imports, name="import")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("sinan-memory"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def serve(
    config: ConfigFile = None,
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8700")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes that answer requests.", show_default="1")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Run the server."""
    from sinan.cli.server import serve
    from sinan.config import load_settings

    with exit_on_error():
        serve(load_settings(config, host=host, port=port, workers=workers, data_dir=data_dir))


@app.command()
def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Open the console on sample data.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, show_default="a free one")] = 0,
    browser: Annotated[bool, typer.Option(help="With --serve, open a browser too.")] = True,
) -> None:
    """Show three agents getting different answers from one throwaway store."""
    from sinan.cli.demo import demo, serve_demo

    with exit_on_error():
        if serve:
            serve_demo(port, browse=browser)
        else:
            demo(port)


@app.command()
@with_remote
def mcp(
    remote: Remote,
    context: typer.Context,
    data_dir: DataDir = None,
    setup: Annotated[
        str | None, typer.Option(help="A host that `sinan setup` connected, or its setup file.")
    ] = None,
) -> None:
    """Serve MCP on standard input and output. With no address and no key, on the local store."""
    chosen = None if setup is None else saved.load(setup)
    if chosen:
        audience = chosen.audience or remote.audience
        url = chosen.url or DEFAULT_URL
        remote = Remote(url, chosen.key, chosen.workspace, chosen.peer, audience)
        data_dir = Path(chosen.data_dir) if chosen.data_dir else None
    is_local = remote.key is None if chosen else setting_up.is_local(remote, context, data_dir)

    import asyncio

    from sinan import logs
    from sinan.cli import mcp_stdio

    logs.to_stderr(as_json=False)

    async def serve() -> None:
        if not is_local:
            await mcp_stdio.serve(mcp_stdio.remote_post(remote), chosen)
            return
        from sinan.cli.mcp_local import local_store

        async with local_store(data_dir, remote) as post:
            await mcp_stdio.serve(post, chosen)

    # Unwinding would wait for a line of input, and every acknowledged write is on disk already.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve())


app.command()(setting_up.setup)
app.command()(transfer.move_to_postgres)


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def hook(context: typer.Context) -> None:
    """Print the digest for a coding agent's prompt on standard input."""
    from sinan.cli.hook import hook

    hook(context.args)
