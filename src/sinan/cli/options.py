"""Options that several commands share. Those that find a server are in `remote`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ConfigFile = Annotated[Path | None, typer.Option(help="A YAML file of settings.")]
DataDir = Annotated[Path | None, typer.Option(help="The folder of the store.")]
Visibility = Literal["private", "session", "workspace"] | None
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
