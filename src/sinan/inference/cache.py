"""The folder of converted models. Each is converted once, and then loads with no network."""

import hashlib
import logging
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from sinan.config import ModelSettings
from sinan.errors import SetupError
from sinan.inference.card import RECIPE, Task
from sinan.inference.failures import ModelError

#: Where a conversion that fails leaves its reason.
FAILURE = "failure.txt"

_EXTRA = ("onnx", "onnxruntime", "sentence_transformers", "tokenizers")
_POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


def extra_installed() -> bool:
    return all(map(find_spec, _EXTRA))


def models_on(settings: ModelSettings) -> bool:
    """Raises SetupError if they are asked for and not installed."""
    if settings.enabled is False:
        return False
    available = settings.embedder_url is not None or extra_installed()
    if settings.enabled and not available:
        raise SetupError(
            "Setting models.enabled is true, but no models are installed. "
            "Install sinan-memory[models], or set models.embedder_url."
        )
    return available


@dataclass(frozen=True)
class ModelCache:
    """Any number of processes may share one folder."""

    folder: Path
    #: Set this to abandon a conversion.
    stopping: threading.Event = field(default_factory=threading.Event)

    def converted(self, model: str, task: Task) -> Path:
        """`model` is a name on the Hugging Face hub or a folder. Raises ModelError."""
        with _as_model_error():
            target = self.folder / _entry(model, task, self.folder)
            if not target.is_dir():
                self._convert(model, task, target)
        return target

    def holds(self, model: str, task: Task) -> bool:
        """Whether `converted` would answer at once. Raises ModelError."""
        with _as_model_error():
            return (self.folder / _entry(model, task, self.folder)).is_dir()

    def _convert(self, model: str, task: Task, target: Path) -> None:
        log.info("Preparing the model %s, once. It will be kept in %s.", model, target)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.folder))
        except OSError as error:
            raise ModelError(
                f"models.cache_dir, {self.folder}, is not a folder that Sinan may write to "
                f"({error.strerror})"
            ) from None
        source = str(_folder_of(model) or model)
        command = [
            sys.executable,
            "-P",
            "-m",
            "sinan.inference.converting",
            task,
            source,
            str(draft),
        ]
        try:
            if status := self._run(command):
                failure = draft / FAILURE
                raise ModelError(
                    failure.read_text("utf-8")
                    if failure.exists()
                    else f"its conversion ended with status {status}"
                )
            draft.chmod(0o755)
            draft.rename(target)
        except OSError:
            if not target.is_dir():  # or else another process was quicker
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _run(self, command: list[str]) -> int:
        # Progress bars go to the standard error that the child inherits.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                if self.stopping.wait(_POLL_SECONDS):
                    child.kill()
        return child.returncode


@contextmanager
def _as_model_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"{error.strerror}: {error.filename}") from None


def _folder_of(model: str) -> Path | None:
    path = Path(model)
    with suppress(RuntimeError):  # ~name, of no user
        path = path.expanduser()
    if path.is_dir():
        return path.resolve()
    if path.is_absolute() or model.startswith((".", "~")):
        raise ModelError("there is no such folder")
    return None


def _files_of(folder: Path, cache: Path) -> list[Path]:
    """Not those that change while the model does not: Git's, or a cache that lies inside."""
    cache = cache.resolve()
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (folder in cache.parents and cache in path.parents)
    )


def _entry(model: str, task: Task, cache: Path) -> str:
    """A folder whose files have changed is another model."""
    facts: list[object] = [RECIPE, task.value]
    if folder := _folder_of(model):
        files = _files_of(folder, cache)
        facts += [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    else:
        facts.append(model)
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9.-]', '_', Path(model).name)[:80]}-{digest}"
