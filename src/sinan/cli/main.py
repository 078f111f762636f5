"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from sinan.errors import SinanError

app = typer.Typer(
    help="Sinan: a memory router for teams of agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, keys among them
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except SinanError as error:
        typer.echo(f"sinan: {error}", err=True)
        raise typer.Exit(1) from None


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
    config: Annotated[Path | None, typer.Option(help="A YAML file of settings.")] = None,
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8700")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="The folder of the store.")] = None,
) -> None:
    """Run the server."""
    from sinan.cli.serve import serve
    from sinan.config import load_settings

    with _plain_errors():
        serve(load_settings(config, host=host, port=port, data_dir=data_dir))


@app.command()
def demo() -> None:
    """Show three agents getting different answers from one throwaway store."""
    from sinan.cli.demo import demo

    with _plain_errors():
        demo()
