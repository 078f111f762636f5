"""`sinan status` and `sinan doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from sinan.cli.remote import Key, Remote, Workspace, as_manager
from sinan.cli.terminal import (
    ConfigFile,
    DataDir,
    Exit,
    Json,
    exit_on_error,
    print_json,
    print_table,
)

app = typer.Typer()


@app.command()
@as_manager
def status(remote: Remote, json: Json = False) -> None:
    """Show a workspace's health, counts and pending work. Exits 7 if something is wrong."""
    answer = remote.call("GET", "/status")
    if json:
        print_json(answer)
    else:
        print_table(("", ""), _flatten("", answer))
    raise typer.Exit(Exit.DONE if answer["health"] == "ok" else Exit.UNHEALTHY)


@app.command()
def doctor(
    config: ConfigFile = None,
    data_dir: DataDir = None,
    url: Annotated[
        str | None,
        typer.Option(
            envvar="SINAN_URL", show_default="the settings' host and port", rich_help_panel="Server"
        ),
    ] = None,
    key: Key = None,
    workspace: Workspace = None,
    json: Json = False,
) -> None:
    """Check the settings, database, models, LLM and Honcho, and say how to fix what is wrong."""
    from sinan.cli.doctor import Result, run_checks

    with exit_on_error():
        findings = list(run_checks(config, data_dir, url, key, workspace))
    healthy = all(finding.result is not Result.FAILED for finding in findings)
    if json:
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    else:
        rows = []
        for finding in findings:
            rows.append((finding.result.value, finding.check, finding.detail))
            if finding.fix:
                rows.append(("", "", f"Fix: {finding.fix}"))
        print_table(("", "", ""), rows)
    raise typer.Exit(Exit.DONE if healthy else Exit.UNHEALTHY)


def _flatten(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, list):
        value = dict(enumerate(value, 1)) or None
    if isinstance(value, dict):
        for inner, each in value.items():
            yield from _flatten(f"{name}.{inner}".lstrip("."), each)
    else:
        yield name, value
