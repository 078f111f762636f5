"""A document's name, and its text cut into sections at its headings."""

import re
import unicodedata
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from sinan.errors import Invalid, TooLarge
from sinan.text.documents import split, suffix_of

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_NAME_LENGTH = 512
MAX_SECTIONS = 5000
MAX_SECTION_LENGTH = 8000

_TITLE_LENGTH = 120
# A parsed block takes a few hundred bytes, and three characters can open one.
_MAX_TOKENS = 200_000
#: In any other kind of file, a line that starts with `#` is more likely a comment.
_PROSE = ("", ".md", ".markdown", ".mdx", ".mdc", ".qmd", ".rmd", ".txt", ".text", ".rst")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n[\w#].{0,20000}?\n(\1|\.\.\.)[ \t]*$", re.S | re.M)
_PAGE = re.compile(r"(?:\A|(?<=\n\n))\[(Page \d+)\]$", re.MULTILINE)
# Controls, line breaks, half surrogates, and what stands for bytes that were not UTF-8.
_NOT_IN_A_NAME = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffd]")


class Section(NamedTuple):
    #: With those above it, as in `Runbook > Retries`. None before the first.
    heading: str | None
    text: str


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


def document_name(stated: str) -> str:
    """In NFC, since one file's name is spelt in NFD on some disks. Raises Invalid."""
    name = unicodedata.normalize("NFC", stated)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Invalid(f"A document's name has 1 to {MAX_NAME_LENGTH} characters.")
    if _NOT_IN_A_NAME.search(name):
        raise Invalid("A document's name is UTF-8 text, with no control character.")
    if any(part.strip() in ("", ".", "..") for part in name.split("/")):
        raise Invalid("No part of a document's name, between slashes, may be blank, `.` or `..`.")
    return name


def sections_of(name: str, text: str) -> list[Section]:
    """Joined, they are the text. A heading with nothing under it goes with the section after it."""
    if text.startswith("[Page "):  # as a PDF is read
        headings = [_Heading(*page.span(), 1, page[1]) for page in _PAGE.finditer(text)]
    else:
        headings = _markdown_headings(text) if suffix_of(name) in _PROSE else []
    marks = [_Heading(0, 0, 0, ""), *headings, _Heading(len(text), len(text), 0, "")]
    found, start, above = list[Section](), 0, list[_Heading]()
    for heading, following in pairwise(marks):
        above = [*(each for each in above if each.level < heading.level), heading]
        if following is marks[-1] or text[heading.end : following.start].strip():
            path = " > ".join(each.title for each in above if each.title) or None
            pieces = split(text[start : following.start], MAX_SECTION_LENGTH)
            found += [Section(path, piece) for piece in pieces]
            start = following.start
    if len(found) > MAX_SECTIONS:
        raise TooLarge(f"The document has more than {MAX_SECTIONS} sections. Upload it in parts.")
    return found


class _TooManyBlocks(Exception):
    pass


class _Tokens(list["Token"]):
    def append(self, token: "Token") -> None:
        if len(self) >= _MAX_TOKENS:
            raise _TooManyBlocks
        super().append(token)


def _markdown_headings(text: str) -> list[_Heading]:
    """Those outside code, lists and quotes. A text of too many blocks has only its first ones."""
    from markdown_it import MarkdownIt

    # Looking for link definitions takes quadratic time, and no heading depends on them.
    parser, tokens = MarkdownIt("commonmark").disable("reference"), _Tokens()
    skipped = front.end() if (front := _FRONT_MATTER.match(text)) else 0
    try:
        parser.block.parse(text[skipped:], parser, {}, tokens)
    except _TooManyBlocks:
        del tokens[-1]
    starts = list(accumulate((len(x) + 1 for x in text[skipped:].split("\n")), initial=skipped))
    found: list[_Heading] = []
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            if len(found) > MAX_SECTIONS:
                break
            (line,) = parser.parseInline(inline.content[: 8 * _TITLE_LENGTH])
            words = (
                " " if each.type == "softbreak" else each.content
                for each in line.children or ()
                if each.type != "html_inline"
            )
            title = " ".join("".join(words).split())[:_TITLE_LENGTH]
            first, last = opening.map
            found.append(_Heading(starts[first], starts[last], int(opening.tag[1]), title))
    return found
