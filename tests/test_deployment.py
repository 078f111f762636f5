"""The compose files. SINAN_TEST_COMPOSE names another program than docker-compose to read them."""

import os
import re
import runpy
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from sinan.config import setting_names, variable_name

ROOT = Path(__file__).parents[1]
COMPOSE = os.environ.get("SINAN_TEST_COMPOSE") or shutil.which("docker-compose")
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
BASE = yaml.safe_load((ROOT / "docker-compose.base.yml").read_text())["services"]
OURS = ["sinan", "sinan-a", "sinan-b"]
SETTINGS = set(map(variable_name, setting_names())) - {"SINAN_HOST", "SINAN_PORT", "SINAN_DATA_DIR"}
OF_HONCHO = {
    "DERIVER_FLUSH_ENABLED",
    "DERIVER_MODEL_CONFIG__MODEL",
    "DIALECTIC_LEVELS__low__MODEL_CONFIG__OVERRIDES__BASE_URL",
    "EMBED_MESSAGES",
    "EMBEDDING_MODEL_CONFIG__OVERRIDES__BASE_URL",
    "LLM_ANTHROPIC_API_KEY",
    "LLM_OPENAI_API_KEY",
    "LLM_OPENAI_BASE_URL",
}

needs_compose = pytest.mark.skipif(not COMPOSE, reason="Install docker-compose.")


@pytest.fixture
def project(tmp_path):
    for file in ROOT.glob("docker-compose*.yml"):
        shutil.copy(file, tmp_path)
    return tmp_path


def configured(project, *arguments):
    command, variables = [COMPOSE, *arguments, "config"], {"PATH": os.environ["PATH"]}
    return yaml.safe_load(subprocess.check_output(command, cwd=project, env=variables))["services"]


def set_each(project, names):
    (project / ".env").write_text("".join(f"{name}=of-{name}.\n" for name in names))


def received(service):
    """The variables whose values are anywhere in it."""
    return set(re.findall(r"of-(\w+)\.", str(service)))


@pytest.fixture
def check(project, capsys):
    def run(content, with_honcho=True):
        (project / ".env").write_text(content)
        script = runpy.run_path(str(ROOT / "docker/check_env.py"))
        return script["check"](project, with_honcho=with_honcho), capsys.readouterr().out

    return run


def test_compose_publishes_only_sinans_port():
    assert [name for name, service in SERVICES.items() if "ports" in service] == OURS
    assert not any("ports" in service for service in BASE.values())


def test_compose_keeps_honcho_off_the_default_network():
    networked = {name: each for name, each in SERVICES.items() if name != "env-check"}
    assert [name for name, each in networked.items() if "default" in each["networks"]] == OURS
    assert BASE["env-check"]["network_mode"] == "none"


def test_compose_passes_on_every_setting_and_only_those_that_exist():
    """A new setting belongs in the list in docker-compose.base.yml."""
    assert {name for name in BASE["sinan"]["environment"] if name.startswith("SINAN_")} == SETTINGS
    for name in OURS:
        assert set(SERVICES[name]["environment"]) <= SETTINGS


@pytest.mark.slow
@needs_compose
def test_each_variable_reaches_its_own_service_and_no_other(project):
    set_each(project, {*SETTINGS, *OF_HONCHO, "POSTGRES_PASSWORD", "AGENT_TOKEN"})
    services = configured(project, "--profile", "replicas")

    password = {"POSTGRES_PASSWORD"}
    of_replicas = SETTINGS - {"SINAN_DATABASE_URL", "SINAN_DATABASE_DIRECT_URL"} | password
    assert {name: received(service) for name, service in services.items()} == {
        "sinan": SETTINGS,
        "sinan-a": of_replicas,
        "sinan-b": of_replicas,
        "honcho": OF_HONCHO | password,
        "deriver": OF_HONCHO | password,
        "postgres": password,
        "redis": set(),
        "env-check": set(),
    }
    for name in (*OURS, "honcho"):
        waits = services[name]["depends_on"]["env-check"]
        assert waits["condition"] == "service_completed_successfully"


@pytest.mark.slow
@needs_compose
def test_with_no_env_file_sinan_is_given_only_honchos_address(project):
    variables = configured(project)["sinan"]["environment"]
    given = {name: value for name, value in variables.items() if value is not None}
    assert given == {"SINAN_HONCHO__URL": "http://honcho:8000"}


@pytest.mark.slow
@needs_compose
def test_sinan_runs_alone_and_with_other_extras(project):
    set_each(project, {*SETTINGS, *OF_HONCHO, "IMAGE_EXTRAS"})
    services = configured(project, "-f", "docker-compose.alone.yml")

    assert set(services) == {"sinan", "env-check"}
    assert received(services["sinan"]["environment"]) == SETTINGS
    assert services["sinan"]["build"]["args"]["EXTRAS"] == "of-IMAGE_EXTRAS."


def test_every_variable_of_the_example_passes_the_check(check):
    names = re.findall(r"(?m)^#(\w+)=", (ROOT / ".env.example").read_text())
    assert "PUBLISH_ON" in names
    assert check("".join(f"{name}=x\n" for name in names)) == (True, "")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("SINAN_ADMIN_KY=hunter2", "Did you mean SINAN_ADMIN_KEY?"),
        ("export sinan_admin_key='hunter2'", "Error: sinan_admin_key "),
        ("SINAN_PORT=hunter2", "Error: SINAN_PORT "),
        ("DB_CONNECTION_URI=hunter2", "Error: DB_CONNECTION_URI "),
        ("DERIVER_MODEL_CONFIG__SEED=hunter2", "Error: DERIVER_MODEL_CONFIG__SEED "),
        ("DERIVER_MODEL_CONFIG__OVERRIDES__API_KEY_ENV=MINE\nMINE=hunter2", "Error: MINE "),
    ],
)
def test_a_setting_that_would_be_dropped_is_refused_by_name(check, content, said):
    sound, output = check(content)
    assert (sound, said in output, "hunter2" in output) == (False, True, False)


def test_a_variable_of_something_else_is_only_noted(check):
    sound, output = check('AGENT_TOKEN="one\nhunter2=two"\nSINAN_KEY=x\nCOMPOSE_PROFILES=replicas')
    assert (sound, re.findall(r"Note: (\w+)", output)) == (True, ["AGENT_TOKEN", "SINAN_KEY"])
    sound, output = check("LLM_OPENAI_API_KEY=x", with_honcho=False)
    assert (sound, re.findall(r"Note: (\w+)", output)) == (True, ["LLM_OPENAI_API_KEY"])


def test_a_variable_that_an_override_file_passes_on_is_accepted(project, check):
    override = "services: {agent: {environment: [SINAN_A], command: 'run ${DB_B}'}}"
    (project / "docker-compose.override.yml").write_text(override)
    assert check("SINAN_A=x\nDB_B=x") == (True, "")


def test_the_models_extra_allows_no_release_that_runs_a_folders_code():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    allowed = {each.name: each.specifier for each in map(Requirement, extras["models"])}
    assert "5.99" not in allowed["sentence-transformers"]
