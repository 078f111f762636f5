from collections.abc import Iterator

from sinan.cli.checks.finding import Check, Finding
from sinan.config import ModelSettings
from sinan.errors import SetupError
from sinan.inference.cache import ModelCache, models_on
from sinan.inference.card import Task
from sinan.inference.encoders import load_encoder
from sinan.inference.entailment import EntailmentModel
from sinan.inference.failures import ModelError
from sinan.memory.entailer import entailer_for

_CHECK = Check("models")
_SENTENCE = "This is a test of the model."


def examine(settings: ModelSettings) -> Iterator[Finding]:
    try:
        are_on = models_on(settings)
    except SetupError:
        yield _CHECK.failed(
            "models.enabled is true, but no models are installed.",
            "Install sinan-memory[models], or set models.embedder_url.",
        )
        return
    if not are_on:
        why = "models.enabled is false" if settings.enabled is False else "none is installed"
        yield _CHECK.skipped(f"Search is by keyword only: {why}.")
        return
    cache = ModelCache(settings.cache_dir)
    yield _embedder(settings, cache)
    if entailer_for(settings):
        yield _entailer(settings, cache)


def _embedder(settings: ModelSettings, cache: ModelCache) -> Finding:
    name = f"The embedder {settings.embedder}"
    try:
        if not (settings.embedder_url or cache.holds(settings.embedder, Task.EMBED)):
            return _unprepared(name, cache)
        width = len(load_encoder(settings, cache).query(_SENTENCE))
    except ModelError as error:
        if settings.embedder_url:
            fix = "Check models.embedder_url, models.embedder_api_key and models.embedder."
            return _failed(name, error, fix)
        return _failed(name, error, _convert_again("embedder", cache))
    return _CHECK.ok(f"{name} answers, with {width} dimensions.")


def _entailer(settings: ModelSettings, cache: ModelCache) -> Finding:
    name = f"The entailment model {settings.entailer}"
    try:
        if not cache.holds(settings.entailer, Task.CLASSIFY):
            return _unprepared(name, cache)
        EntailmentModel(cache, settings.entailer, settings.threads).weigh(_SENTENCE, _SENTENCE)
    except ModelError as error:
        return _failed(name, error, _convert_again("entailer", cache))
    return _CHECK.ok(f"{name} answers.")


def _unprepared(name: str, cache: ModelCache) -> Finding:
    return _CHECK.warning(
        f"{name} is not yet in {cache.folder}.",
        "Run `sinan serve` once with a network. It fetches the model and keeps it there.",
    )


def _failed(name: str, error: ModelError, fix: str) -> Finding:
    return _CHECK.failed(f"{name} failed: {str(error).rstrip('.')}.", fix)


def _convert_again(setting: str, cache: ModelCache) -> str:
    return f"Check models.{setting}. If it is right, delete the model's folder in {cache.folder}."
