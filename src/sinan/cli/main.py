"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from importlib.metadata import version
from typing import Annotated, Literal

import typer

from sinan.cli import events, health, keys, memory, transfer
from sinan.cli.exits import plain_errors
from sinan.cli.mcp import mcp
from sinan.cli.moving import move_to_postgres
from sinan.cli.options import ConfigFile, DataDir

app = typer.Typer(
    help="Sinan: a memory router for teams of agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, keys among them
)
app.add_typer(memory.app)
app.add_typer(events.app)
app.add_typer(health.app)
app.add_typer(keys.app, name="keys")
app.add_typer(transfer.app)
_imports = typer.Typer(
    help="Bring in a FILE, or what is stored elsewhere.",
    no_args_is_help=True,
    cls=transfer.FileByDefault,
)
_imports.add_typer(transfer.imports)
app.add_typer(_imports, name="import")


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
    data_dir: DataDir = None,
) -> None:
    """Run the server."""
    from sinan.cli.serve import serve
    from sinan.config import load_settings

    with plain_errors():
        serve(load_settings(config, host=host, port=port, data_dir=data_dir))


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

    with plain_errors():
        if serve:
            serve_demo(port, browse=browser)
        else:
            demo(port)


app.command()(mcp)
app.command()(move_to_postgres)


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def hook(context: typer.Context) -> None:
    """Print the digest for a coding agent's prompt on standard input."""
    from sinan.cli.hook import hook

    hook(context.args)


@_imports.command()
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
    from sinan.cli import importing
    from sinan.config import load_settings
    from sinan.transfer.adoption import Choices, Departed

    if Visibility.PRIVATE in (open_visibility or ()):
        raise typer.BadParameter("private messages stay private.", param_hint="--open-visibility")
    with plain_errors():
        settings = load_settings(config, data_dir=data_dir)
        if discard:
            raise typer.Exit(importing.discard(settings, workspace))
        choices = Choices(
            workspace if name is None else name,
            purge_private,
            Departed(departed) if departed else None,
            open_visibility or (),
        )
        raise typer.Exit(importing.import_honcho(settings, workspace, choices))
