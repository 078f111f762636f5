"""The folder of converted models. Each is converted once, and then loads with no network.

A converted model is a folder with an ONNX graph, a tokenizer and a `ModelCard`.
"""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from sinan.config import ModelSettings
from sinan.errors import SetupError
from sinan.inference.failures import ModelError

#: Raise this when conversion changes. Models are then converted, and records embedded, again.
RECIPE = 1
#: The input limit, even for models that could take more: attention's cost grows with its square.
MAX_TOKENS = 512

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
_CARD = "card.json"


class Task(StrEnum):
    EMBED = "embed"
    CLASSIFY = "classify"


class ModelCard(BaseModel, frozen=True):
    #: A digest of the weights and settings. The model's name and location play no part.
    identity: str
    max_tokens: int
    query_prompt: str = ""
    document_prompt: str = ""
    #: A classifier's labels, in lower case and in the order of its outputs.
    labels: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _CARD).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / _CARD).write_text(self.model_dump_json(), "utf-8")


#: Where a conversion that fails leaves its reason.
FAILURE = "failure.txt"

_EXTRA = ("onnx", "onnxruntime", "sentence_transformers", "tokenizers")
_POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


def extra_installed() -> bool:
    return all(map(find_spec, _EXTRA))


def models_on(settings: ModelSettings) -> bool:
    """Whether models are in use. Raises SetupError if they are enabled but not installed."""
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
    """Converts models and keeps them. Any number of processes may share one folder."""

    folder: Path
    #: Set this to abandon a conversion.
    stopping: threading.Event = field(default_factory=threading.Event)

    def converted(self, model: str, task: Task) -> Path:
        """The folder of `model`, a Hugging Face name or a path, converted. Raises ModelError."""
        with _as_model_error():
            target = self.folder / _folder_name(model, task, self.folder)
            if not target.is_dir():
                with self._one_at_a_time():
                    if not target.is_dir():
                        self._convert(model, task, target)
        return target

    def holds(self, model: str, task: Task) -> bool:
        """Whether the model is already converted. Raises ModelError."""
        with _as_model_error():
            return (self.folder / _folder_name(model, task, self.folder)).is_dir()

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        """Workers start together, and each conversion takes gigabytes of memory."""
        with ExitStack() as held:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # with no lock, converting is still safe
                    self.folder.mkdir(parents=True, exist_ok=True)
                    held.callback(os.close, folder := os.open(self.folder, os.O_RDONLY))
                    fcntl.flock(folder, fcntl.LOCK_EX)
            yield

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
            "sinan.inference.conversion",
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
    """A model's files. Git's, and a cache inside, are skipped: they change while it does not."""
    cache = cache.resolve()
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (folder in cache.parents and cache in path.parents)
    )


def _folder_name(model: str, task: Task, cache: Path) -> str:
    """Names a model's cache folder. A local model whose files have changed gets a new name."""
    facts: list[object] = [RECIPE, task.value]
    if folder := _folder_of(model):
        files = _files_of(folder, cache)
        facts += [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    else:
        facts.append(model)
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9.-]', '_', Path(model).name)[:80]}-{digest}"
