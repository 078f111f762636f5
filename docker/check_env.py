"""Stops the compose stack if a setting in .env would reach no service. It prints only names.

Compose passes on only the variables that its files name, and says nothing of the others.
"""

import difflib
import re
import sys
from pathlib import Path

import yaml
from dotenv import dotenv_values

# These tell the `sinan` command where its server is.
OF_COMMANDS = {"SINAN_URL", "SINAN_KEY", "SINAN_WORKSPACE", "SINAN_PEER", "SINAN_AUDIENCE"}
BASE = "docker-compose.base.yml"


def passed_on(file: Path) -> dict[str, set[str]]:
    """By service, the variables that it takes from .env."""
    document = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}
    found = {}
    for name, service in document.get("services", {}).items():
        variables = service.get("environment", [])
        if isinstance(variables, dict):
            variables = [variable for variable, value in variables.items() if not value]
        found[name] = {*variables, *re.findall(r"\$\{?(\w+)", str(service))}
    return found


def check(folder: Path, *, with_honcho: bool) -> bool:
    try:
        given = dotenv_values(folder / ".env", interpolate=False)
    except PermissionError:
        print("Note: containers may not read .env here, so it is not checked.")
        return True
    files = {file.name: passed_on(file) for file in folder.glob("docker-compose*.y*ml")}
    if not given or BASE not in files:
        return True
    prefixes = {"SINAN"}
    if with_honcho:
        prefixes |= {name.partition("_")[0] for name in files[BASE]["honcho"]}
    else:
        del files[BASE]["honcho"]
    known = set().union(*(names for services in files.values() for names in services.values()))
    # Honcho can be told the name of a variable that holds a key.
    keys = {value for name, value in given.items() if with_honcho and name.endswith("_KEY_ENV")}
    sound = True
    for name, value in given.items():
        if not value or name in known or name.startswith(("COMPOSE_", "DOCKER_")):
            continue
        if name in keys or (name.upper().partition("_")[0] in prefixes and name not in OF_COMMANDS):
            close = difflib.get_close_matches(name, known, n=1, cutoff=0.85)
            hint = f" Did you mean {close[0]}?" if close else ""
            print(f"Error: {name} in .env would reach no service.{hint}")
            sound = False
        else:
            print(f"Note: {name} in .env is no setting of this stack, and is not passed on.")
    if not sound:
        print(f"Correct or remove each, or add it to its service's list in {BASE}.")
        print(
            "The stack itself sets Sinan's host, port and folder, and Honcho's database and cache."
        )
    return sound


if __name__ == "__main__":
    sys.exit(not check(Path(), with_honcho="--alone" not in sys.argv))
