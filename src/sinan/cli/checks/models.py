from collections.abc import Iterator

from sinan.cli.checks.finding import Check, Finding
from sinan.config import ModelSettings
from sinan.errors import SetupError
from sinan.inference.cache import ModelCache, models_on
from sinan.inference.card import Task
from sinan.inference.encoders import load_encoder
from sinan.inference.failures import ModelError

_CHECK = Check("models")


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
    yield _embedder(settings, ModelCache(settings.cache_dir))


def _embedder(settings: ModelSettings, cache: ModelCache) -> Finding:
    name = f"The embedder {settings.embedder}"
    try:
        if not (settings.embedder_url or cache.holds(settings.embedder, Task.EMBED)):
            return _unprepared(name, cache)
        width = len(load_encoder(settings, cache).query("A test of the embedder."))
    except ModelError as error:
        return _CHECK.failed(
            f"{name} failed: {str(error).rstrip('.')}.",
            "Check models.embedder_url, models.embedder_api_key and models.embedder."
            if settings.embedder_url
            else f"Check models.embedder. If it is right, delete its folder in {cache.folder}.",
        )
    return _CHECK.ok(f"{name} answers, with {width} dimensions.")


def _unprepared(name: str, cache: ModelCache) -> Finding:
    return _CHECK.warning(
        f"{name} is not yet in {cache.folder}.",
        "Run `sinan serve` once with a network. It fetches the model and keeps it there.",
    )
