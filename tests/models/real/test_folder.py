"""An embedder that lies in a folder."""

import json
import shutil

import pytest
from huggingface_hub import snapshot_download

from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache, Task
from sinan.inference.encoders import load_encoder
from tests.models.waiting import embedded, note, ready, relevant, status
from tests.support.team import Team, serving

DOG = "We adopted a puppy from the shelter"
NOTES = [DOG, "The quarterly budget was approved", "Backups run nightly at two"]


@pytest.fixture(scope="module")
def folder(embedder, tmp_path_factory):
    files = ["*.json", "vocab.txt", "model.safetensors"]
    downloaded = snapshot_download(embedder["embedder"], allow_patterns=files)
    folder = shutil.copytree(downloaded, tmp_path_factory.mktemp("models") / "my model")
    prompts = {"prompts": {"query": "Question: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    return folder


@pytest.fixture
def models(embedder, folder, tmp_path, monkeypatch):
    """With no network, and with the cache inside the model's folder, as on a single volume."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    return embedder | {"embedder": str(folder), "cache_dir": folder / "converted"}


def test_a_model_loads_from_a_folder_and_is_converted_once(models, folder, tmp_path):
    with serving(tmp_path, models=models) as server:
        team = Team(ready(server).http, "team")
        assert status(team)["health"] == "ok"
        note(team, *NOTES)
        embedded(team)
        assert relevant(team.app, "Who got a new dog?") == [DOG]
    (folder / ".git").mkdir()
    (folder / ".git" / "FETCH_HEAD").touch()
    with serving(tmp_path, models=models) as server:
        team = Team(ready(server).http, "team")
        assert not status(team)["embedder"]["changed"]
        assert relevant(team.app, "Who got a new dog?") == [DOG]
    assert len(list(models["cache_dir"].iterdir())) == 1


def test_an_empty_prefix_turns_off_the_declared_prompt(models):
    cache = ModelCache(models["cache_dir"])
    declared = load_encoder(ModelSettings(**models), cache)
    bare = load_encoder(ModelSettings(**models, query_prefix=""), cache)
    assert (declared.query(DOG) == bare.query(f"Question: {DOG}")).all()


def test_a_folder_whose_files_changed_is_another_model(models, folder):
    cache = ModelCache(models["cache_dir"])
    cache.converted(str(folder), Task.EMBED)
    (folder / "model.safetensors").touch()
    assert not cache.holds(str(folder), Task.EMBED)


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"embedder": "~no-such-user/model"}, "no such folder"),
        ({"cache_dir": __file__}, "models.cache_dir"),
    ],
)
def test_a_wrong_path_is_explained(models, tmp_path, wrong, said):
    with serving(tmp_path, models=models | wrong) as server:
        assert said in status(Team(ready(server).http))["health"]
