"""Reads a whole history into a temporary file, so that what is stored is what was checked."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO

from sinan.errors import Invalid, SinanError
from sinan.text.sections import document_name, sections_of
from sinan.transfer.history import model
from sinan.transfer.history.files import JSON, MARKDOWN, File
from sinan.transfer.history.formats import Format
from sinan.transfer.history.model import Document, Fact, History, Item, Message
from sinan.transfer.import_support import Progress

_OTHER_FILES = "other file(s), which are not read, such as {}"


@dataclass(slots=True)
class Staged:
    history: History
    _file: IO[bytes]
    count: int = 0
    #: The keys of the conversations that have a message, and of the people who have an item.
    chats: set[str] = field(default_factory=set)
    authors: set[str] = field(default_factory=set)
    #: The folders of the projects that its items are from.
    folders: set[str] = field(default_factory=set)

    def add(self, item: Item) -> None:
        try:
            pickle.dump(item, self._file)
        except OSError as error:
            raise SinanError(f"Cannot write to the temporary folder: {error.strerror}.") from None
        self.count += 1
        self.authors.add(model.author_of(item))
        if isinstance(item, Message):
            self.chats.add(item.chat)
            folder = self.history.chats[item.chat].metadata.get("folder", "")
        else:
            folder = item.folder if isinstance(item, Document) else ""
        self.folders |= {_clean(folder)} - {""}

    def items(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.count))


@contextmanager
def staged(found: Format, files: Sequence[File], progress: Progress) -> Iterator[Staged]:
    """Raises BadFile, or Invalid if there is nothing to import."""
    history = History(found.product)
    total = sum(file.size for file in files if file.suffix in (*JSON, *MARKDOWN)) or files[0].size
    with tempfile.TemporaryFile() as file:
        result, finished, done = Staged(history, file), 0, 0
        for item in map(_cleaned, found.read(history)):
            if not item.text.strip():
                history.left_out[model.TEXTLESS] += 1
                continue
            if isinstance(item, Document):
                _check(item, history)
            result.add(item)
            done += sum(each.size for each in history.files[finished:-1])
            finished = len(history.files) - 1
            progress("Checking", done + history.files[-1].position, total)
        history.problems.refuse_if_any()
        progress("Checking", total, total)
        read = set(map(id, history.files))
        if others := [each.path for each in files if id(each) not in read]:
            history.left_out[_OTHER_FILES.format(others[0])] += len(others)
        if not result.count:
            cause = f"This is {found.title}, with no text to import."
            raise Invalid("\n".join([cause, *history.notes()]))
        for key, person in history.people.items():
            name, full_name = _clean(person.name), _clean(person.full_name)
            history.people[key] = replace(person, name=name, full_name=full_name)
        for chat in history.chats.values():
            chat.metadata.update({key: _clean(text) for key, text in chat.metadata.items()})
        yield result


def _check(document: Document, history: History) -> None:
    with history.problems.at(document.name):
        sections_of(document_name(document.name), document.text)


def _cleaned(item: Item) -> Item:
    if isinstance(item, Fact):
        entities, tags = (tuple(map(_clean, names)) for names in (item.entities, item.tags))
        item = replace(item, entities=entities, tags=tags)
    return replace(item, text=_clean(item.text))


def _clean(text: str) -> str:
    """A store holds no NUL and no half of a surrogate pair, which exports do have."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
