import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from sinan.config import setting_names, variable_name

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = ["sinan", "sinan-a", "sinan-b"]


def test_compose_publishes_only_sinans_port():
    assert [name for name, service in SERVICES.items() if "ports" in service] == OURS


def test_compose_keeps_honcho_off_the_default_network():
    assert [name for name, each in SERVICES.items() if "default" in each["networks"]] == OURS


def test_compose_gives_sinan_only_settings_that_exist():
    for name in OURS:
        assert set(SERVICES[name]["environment"]) <= set(map(variable_name, setting_names()))


def test_the_models_extra_allows_no_release_that_runs_a_folders_code():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    allowed = {each.name: each.specifier for each in map(Requirement, extras["models"])}
    assert "5.99" not in allowed["sentence-transformers"]
