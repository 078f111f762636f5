"""The files of a history, whether they are in a ZIP archive or a folder, or there is only one."""

import io
import json
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from sinan.errors import Invalid, SinanError
from sinan.transfer import json_stream
from sinan.transfer.json_stream import Value

MARKDOWN = (".md", ".markdown", ".mdc")
JSON = (".json", ".jsonl")
MOST_FILES = 1_000_000
#: Exports shrink some five to twenty times.
MOST_EXPANSION = 200
_HARMLESS_BYTES = 20_000_000


@dataclass(slots=True)
class File:
    #: Within the archive or the folder.
    path: PurePosixPath
    #: The path of the archive or the folder, with `~` for the home folder.
    within: PurePosixPath
    size: int
    opener: Callable[[], IO[bytes]]
    #: Where it is, unless it is in an archive.
    place: Path | None = None
    #: How far it was read, in bytes, when it was last opened.
    position: int = 0

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise Invalid(f"The archive is damaged ({error}). Download it again.") from None
        except OSError as error:
            raise Invalid(f"It cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise Invalid("It is not UTF-8 text. Save it as UTF-8.") from None

    def text(self) -> str:
        with self.opened() as stream:
            return _text(stream, "strict").read()

    def values(self) -> Iterator[Value]:
        with self.opened() as stream:
            text = _text(stream, "strict")
            for value in json_stream.values(text):
                self.position = stream.tell()
                yield value

    def lines(self) -> Iterator[tuple[int, str]]:
        """With their numbers. Bytes that are not text become lone surrogates."""
        with self.opened() as stream:
            read = partial(_text(stream, "surrogateescape").readline, json_stream.LONGEST_VALUE + 1)
            for number, line in enumerate(iter(read, ""), 1):
                json_stream.check_size(line, number)
                self.position = stream.tell()
                if line := line.lstrip("\ufeff").strip():
                    yield number, line


def _text(stream: IO[bytes], errors: str) -> IO[str]:
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, errors)


def single(path: Path, content: IO[bytes]) -> File:
    def reopen() -> IO[bytes]:
        os.lseek(content.fileno(), 0, os.SEEK_SET)
        return open(content.fileno(), "rb", closefd=False)

    shown, size = _shown(path), os.fstat(content.fileno()).st_size
    return File(PurePosixPath(shown.name), shown.parent, size, reopen, path)


def in_folder(folder: Path) -> list[File]:
    """No symbolic link is followed, since it may lead to what was never meant to be imported."""

    def refuse(error: OSError) -> None:
        raise SinanError(f"Cannot read {error.filename}: {error.strerror}.")

    found, within = [], _shown(folder)
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        for path in (Path(parent, name) for name in names if not _is_hidden(name)):
            if path.is_file() and not path.is_symlink():
                name = _composed(path.relative_to(folder).as_posix())
                found.append(File(name, within, path.stat().st_size, partial(_open, path), path))
        _check_count(folder, len(found))
    return sorted(found, key=lambda file: file.path)


@contextmanager
def in_archive(path: Path, content: IO[bytes]) -> Iterator[list[File]]:
    """Nothing is unpacked to disk, and `zipfile` reads no more of a file than its stated size."""
    try:
        # Slack writes names in UTF-8 without saying so.
        archive = zipfile.ZipFile(content, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise Invalid(f"The names in {path} are not UTF-8. Unpack it first.") from None
    except (zipfile.BadZipFile, NotImplementedError, OSError):
        raise Invalid(f"{path} is damaged or cut short. Download it again.") from None
    with archive:
        _check_count(path, len(archive.infolist()))
        found, within, texts = [], _shown(path), []
        for entry in archive.infolist():
            name = _composed(entry.filename.replace("\\", "/").lstrip("/"))
            if entry.filename.endswith(("/", "\\")) or any(map(_is_hidden, name.parts)):
                continue
            found.append(File(name, within, entry.file_size, partial(archive.open, entry)))
            if found[-1].suffix in (*JSON, *MARKDOWN):
                texts.append(entry)
        _check_packing(path, texts, os.fstat(content.fileno()).st_size)
        yield sorted(found, key=lambda file: file.path)


def _check_packing(path: Path, entries: list[zipfile.ZipInfo], size: int) -> None:
    if any(entry.flag_bits & 1 for entry in entries):
        raise Invalid(f"{path} is encrypted. Unpack it first.")
    # `zipfile` expands a block of any other method without limit.
    if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise Invalid(f"{path} is packed by another method than Deflate. Unpack it first.")
    # Entries can overlap, so theirs may add up to more than the archive's size.
    packed = min(size, sum(entry.compress_size for entry in entries))
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > max(_HARMLESS_BYTES, MOST_EXPANSION * packed):
        raise Invalid(
            f"{path} would expand from {packed:,} to {unpacked:,} bytes, more than "
            f"{MOST_EXPANSION} times, as a zip bomb does. If you trust it, unpack it first."
        )


def _check_count(path: Path, count: int) -> None:
    if count > MOST_FILES:
        raise Invalid(f"{path} holds more than {MOST_FILES:,} files. Import it in parts.")


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _composed(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name))


def _shown(path: Path) -> PurePosixPath:
    path, home = path.resolve(), Path.home().resolve()
    inside = path.is_relative_to(home)
    return _composed(("~" / path.relative_to(home) if inside else path).as_posix().lstrip("/"))
