"""What users of a release rely on, besides HTTP: the MCP tools, commands, exit codes, settings,
the hook's answer, the Python client and the migrations.

`tests.released.record` keeps them in a file named for the release, and every later commit is
compared with it.
"""

import argparse
import hashlib
import inspect
import json
import os
import runpy
import socket
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import platformdirs
import typer
from pydantic import BaseModel, TypeAdapter
from typer.testing import CliRunner

from sinan.cli.setup.saved import Setup
from tests.released.client_surface import python_client
from tests.support.process import run_hook
from tests.support.stores import variables_for
from tests.support.team import Settings, Team, ok
from tests.support.tools import rpc

RECORDED = Path(__file__).with_name("surfaces")
MIGRATIONS = Path(__file__).parents[2] / "migrations"

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength")
# What a value may be. One that is absent is no limit.
LIMITS = ("enum", "format", "pattern", *LOWER_BOUNDS, *UPPER_BOUNDS)


def surface(server):
    """Maps the name of each thing that a user can give to the facts about it."""
    team = Team(server.http)
    return dict(
        [
            *mcp(team["alice"]),
            *command("sinan", typer.main.get_command(application())),
            *hook(),
            *exit_codes(team, server.folder),
            *hook_answer(team),
            *setup_file(),
            *settings(),
            *python_client(),
            *migrations(),
        ]
    )


def breaks(old, new):
    """What a user of the old surface would trip over in the new one."""
    found = []
    for name, before in old.items():
        if name not in new:
            found.append(f"{name} is removed")
            continue
        for fact in dict.fromkeys([*before, *LIMITS]):
            was, now = before.get(fact), new[name].get(fact)
            if not _is_kept(fact, was, now):
                found.append(f"{name}: {fact} was {was!r}, and is {now!r}")
    return found


def _is_kept(fact, was, now):
    if was == now or (fact in LIMITS and now is None):
        return True
    if was is None or now is None:
        return False
    if fact in ("required", "gives"):
        return set(now) <= set(was)
    if fact in ("enum", "flags", "negations", "variables", "types", "bases"):
        return set(now) >= set(was)
    return (fact in LOWER_BOUNDS and now < was) or (fact in UPPER_BOUNDS and now > was)


def mcp(client):
    for tool in ok(rpc(client, "tools/list"))["result"]["tools"]:
        name, schema = f"tool {tool['name']}", tool["inputSchema"]
        yield name, {"required": schema["required"], **tool["annotations"]}
        for argument, shape in schema["properties"].items():
            yield from _value(f"{name} {argument}", shape)
    for prompt in ok(rpc(client, "prompts/list"))["result"]["prompts"]:
        name, arguments = f"prompt {prompt['name']}", prompt.get("arguments") or []
        yield name, {"required": [each["name"] for each in arguments if each.get("required")]}
        yield from ((f"{name} {each['name']}", {}) for each in arguments)


def _value(name, schema, **facts):
    forms = [form for form in schema.get("anyOf", [schema]) if form.get("type") != "null"]
    limits = {limit: form[limit] for form in forms for limit in LIMITS if limit in form}
    yield name, {"types": [form.get("type") for form in forms], **limits, **facts}
    for form in forms:
        if "items" in form:
            yield from _value(f"{name}[]", form["items"])


def _caught(owner, method, *arguments):
    """Starts `python -m sinan`, and returns the object on which it first calls that method."""
    with (
        patch.object(owner, method, autospec=True, side_effect=SystemExit) as called,
        patch.object(sys, "argv", ["sinan", *arguments]),
        suppress(SystemExit),
    ):
        runpy.run_module("sinan", run_name="__main__")
    return called.call_args.args[0]


@cache
def application():
    return _caught(typer.Typer, "__call__")


def sinan(*arguments, **variables):
    """Runs a command in this process."""
    arguments = list(map(str, arguments))
    variables = variables_for(arguments) | variables
    return CliRunner().invoke(application(), arguments, env=variables, catch_exceptions=False)


def command(name, this):
    positions = [each for each in this.params if each.param_type_name == "argument"]
    named = {
        f"argument {positions.index(each) + 1}" if each in positions else each.opts[0]: each
        for each in this.params
    }
    yield name, {"required": [label for label, each in named.items() if each.required]}
    for label, each in named.items():
        variables = [each.envvar] if isinstance(each.envvar, str) else each.envvar
        facts = {
            "default": json.loads(json.dumps(each.default, default=str)),
            "variables": [*(variables or ())],
        }
        for limit, attribute in {"minimum": "min", "maximum": "max"}.items():
            if getattr(each, attribute, None) is not None:
                facts[limit] = getattr(each, attribute)
        if each not in positions:
            facts |= {"flags": each.opts, "negations": each.secondary_opts}
        annotation = inspect.signature(this.callback).parameters[each.name].annotation
        yield from _value(f"{name} {label}", TypeAdapter(annotation).json_schema(), **facts)
    for inner, each in getattr(this, "commands", {}).items():
        yield from command(f"{name} {inner}", each)


def hook():
    """The hook parses its own flags. Their defaults show which variables it reads."""
    names = ("URL", "KEY", "WORKSPACE", "PEER", "AUDIENCE", "DATA_DIR")
    with patch.dict(os.environ, {f"SINAN_{name}": f"$SINAN_{name}" for name in names}):
        actions = _caught(argparse.ArgumentParser, "parse_args", "hook")._actions
    yield "sinan hook", {"required": [each.dest for each in actions if each.required]}
    for each in actions:
        kind = "boolean" if each.nargs == 0 else (each.type or str).__name__
        facts = {"type": kind, "default": each.default, "flags": each.option_strings}
        yield f"sinan hook --{each.dest.replace('_', '-')}", facts


def exit_codes(team, folder):
    """One cause of each code, but for those of an import that waits or is interrupted."""
    empty = folder / "empty"
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # and never listened on
        causes = {
            "done": ["remember", "billing port -> 8080", "--scope", "env=prod"],
            "substantiated": ["verify", "billing port -> 8080", "--scope", "env=prod"],
            "contradicted": ["verify", "billing port -> 9090", "--scope", "env=prod"],
            "out of scope": ["verify", "billing port -> 8080", "--scope", "env=dev"],
            "unsubstantiated": ["verify", "Herons eat fish."],
            "nothing recalled": ["recall", "herons"],
            "refused": ["recall", "port", "--audience", ""],
            "wrong flags": ["recall", "port", "--no-such-flag"],
            "no server": ["recall", "port", "--url", f"http://127.0.0.1:{held.getsockname()[1]}"],
            "not found": ["unsubscribe", "none"],
            "wrong key": ["recall", "port", "--key", "wrong"],
            "forbidden": ["keys", "list"],
            "unhealthy": ["doctor", "--data-dir", empty, "--config", empty / "none.yaml"],
        }
        where = {"SINAN_URL": str(team.http.base_url), "SINAN_KEY": team["alice"].key}
        for cause, arguments in causes.items():
            yield f"exit when {cause}", {"code": sinan(*arguments, **where).exit_code}


def hook_answer(team):
    """What a coding agent reads from `sinan hook --json`, after each event that it is sent."""
    alice = team["alice"]
    ok(alice.v1("POST", "/memories", {"summary": "lighthouse colour -> white"}))
    where = {"SINAN_URL": str(team.http.base_url), "SINAN_KEY": alice.key}
    for event, field in {"UserPromptSubmit": "prompt", "Stop": "last_assistant_message"}.items():
        sent = {"hook_event_name": event, "session_id": "one", field: "lighthouse colour"}
        printed = run_hook(json.dumps(sent), "--json", **where).stdout
        answer = json.loads(printed or "{}").get("hookSpecificOutput", {})
        facts = {
            "is silent": not printed,
            "hookEventName": answer.get("hookEventName"),
            "additionalContext has the memory": "white" in answer.get("additionalContext", ""),
        }
        yield f"sinan hook --json on {event}", facts


def setup_file():
    """`sinan setup` leaves this file for `sinan mcp` and `sinan hook` of any later release."""
    defaults = json.loads(json.dumps(Setup._field_defaults))
    yield "setup file", {"required": [name for name in Setup._fields if name not in defaults]}
    yield from ((f"setup file {name}", {"default": defaults.get(name)}) for name in Setup._fields)


def migrations():
    """A store that has been through a migration never runs it again, so it must not change."""
    for file in sorted(MIGRATIONS.glob("versions/*.py")):
        text = file.read_text(encoding="utf-8")  # with the same line ends in every checkout
        yield f"migration {file.stem}", {"sha256": hashlib.sha256(text.encode()).hexdigest()}


def settings(section=Settings, prefix=""):
    shapes = section.model_json_schema()["properties"]
    required = [name for name, field in section.model_fields.items() if field.is_required()]
    yield f"settings {prefix}*", {"required": required}
    for name, field in section.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            yield from settings(type(default), f"{prefix}{name}.")
        else:
            default = (
                _portable(default) if isinstance(default, Path) else shapes[name].get("default")
            )
            yield from _value(f"setting {prefix}{name}", shapes[name], default=default)


def _portable(path):
    for kind in ("data", "cache"):
        folder = getattr(platformdirs, f"user_{kind}_path")("sinan", appauthor=False)
        if path.is_relative_to(folder):
            return (f"<the user's {kind} folder for sinan>" / path.relative_to(folder)).as_posix()
    return str(path)


def write(server, path):
    lines = [json.dumps({name: facts})[1:-1] for name, facts in surface(server).items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8", newline="\n")
