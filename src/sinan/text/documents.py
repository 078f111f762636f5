"""Uploaded files as text, and long text as chunks."""

import codecs
import io
import json
import re
from typing import NoReturn

from sinan.errors import Invalid, TooLarge, UnsupportedFile

MAX_FILE_BYTES = 5 * 2**20
MAX_JSON_DEPTH = 100
MAX_PDF_PAGES = 1_000
MAX_PDF_CHARACTERS = 5_000_000
# Drawing instructions compress a thousandfold and parse slowly, so the file's size bounds nothing.
MAX_PDF_CONTENT_BYTES = 32_000_000

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_JSON, _PDF, _TEXT = "application/json", "application/pdf", "text/plain"
# What a client sends when it does not know.
_UNTYPED = re.compile(r"|(application|binary)/(octet-stream|x-www-form-urlencoded)")
_TEXTUAL = re.compile(
    r"application/(.*\+|x-)?(json(l|lines)?|ndjson|xml|ya?ml|toml|markdown|sql|sh|tex|\w*script)"
)
# Browsers take their types from the system, which calls a `.ts` a video and a `.csv` a spreadsheet.
_TEXT_SUFFIXES = (".md", ".markdown", ".txt", ".log", ".csv", ".tsv", ".ts", *JSON_SUFFIXES)
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,9}$")
# Longest first, since that of UTF-32 starts like that of UTF-16.
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8",
}
_ESCAPES = re.compile(r"\\\\|(?:\\u[0-9a-fA-F]{4})+")
_STAYS_ESCAPED = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CHARSET = re.compile(r""";\s*+charset\s*+=[\s"']*+([^\s;"']+)""", re.IGNORECASE)
_CHARSET_NAME = re.compile(r"[\w.:-]{1,40}", re.ASCII)
# Python has codecs of these names, but they are not character sets. Punycode is also quadratic.
_NOT_CHARSETS = {"charmap", "idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}
_NAME_THE_CHARSET = (
    "Save it as UTF-8, or name its encoding in the content type, as in 'text/plain; charset={}'."
)
# Best first. Each is anchored and greedy, so it finds the last such place in a window.
_CUTS = [
    re.compile(rf".*(?:{end})", re.DOTALL)
    for end in (
        r"\n[ \t\r]{0,8}\n",
        r"\n",
        r"""[.!?]["'”’)\]]{0,3}\s|[。！？…][”’」』）]{0,3}""",
        r"[\s，、；：]",
    )
]


def read_document(content: bytes, content_type: str, filename: str = "") -> str:
    """The text of an upload: never blank, and free of NUL and lone surrogates.

    An encoding is never guessed, because a wrong guess stores garbage and reports success.
    """
    kind, text = _read(content, content_type, filename)
    return _read_json(text) if kind == _JSON else text


def read_as_written(content: bytes, content_type: str, filename: str) -> str:
    """The same, but JSON keeps its layout and need not be valid. Only its escaped letters are
    spelt out, or no search would find them."""
    kind, text = _read(content, content_type, filename)
    is_json = kind == _JSON or suffix_of(filename) in JSON_SUFFIXES
    return _ESCAPES.sub(_spelt_out, text) if is_json else text


def suffix_of(filename: str) -> str:
    """In lower case, with its dot. That of `Policy v1.2` is empty."""
    return found[0] if (found := _SUFFIX.search(filename.lower())) else ""


def is_binary(start: bytes) -> bool:
    """Whether a file that starts so is neither text nor a PDF."""
    return b"\0" in start and not (start.startswith(b"%PDF-") or _marked_charset(start))


def _read(content: bytes, content_type: str, filename: str) -> tuple[str, str]:
    if len(content) > MAX_FILE_BYTES:
        raise TooLarge(f"The file is larger than {MAX_FILE_BYTES} bytes.")
    kind = _kind_of(content, content_type, suffix_of(filename))
    if not content:
        raise Invalid("The file is empty.")
    if kind == _PDF:
        return kind, _read_pdf(content)
    declared = _CHARSET.search(content_type)
    charset = _marked_charset(content) or (declared[1] if declared else "utf-8")
    text = _normalise_newlines(_decode(content, charset))
    if not text.strip():
        raise Invalid("The file is empty: it holds only white space.")
    return kind, text


def _kind_of(content: bytes, content_type: str, suffix: str) -> str:
    """By its type. Where that says little, by its extension and then by its bytes."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == _JSON and suffix in JSON_SUFFIXES[1:]:
        return _TEXT
    if media_type in (_JSON, _PDF) or media_type.startswith("text/"):
        return media_type
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        return _PDF
    if _UNTYPED.fullmatch(media_type) or _TEXTUAL.fullmatch(media_type) or suffix in _TEXT_SUFFIXES:
        if suffix in _TEXT_SUFFIXES or _CHARSET.search(content_type) or not is_binary(content):
            return _JSON if suffix == ".json" else _TEXT
        fault = "Binary files"
    else:
        fault = f"Files of type {media_type[:100]!r}"
    raise UnsupportedFile(
        f"{fault} are not supported. Upload text/*, application/json or application/pdf."
    )


def _marked_charset(content: bytes) -> str | None:
    return next(
        (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)), None
    )


def _spelt_out(escapes: re.Match[str]) -> str:
    letters: str = json.loads(f'"{escapes[0]}"')
    return escapes[0] if _STAYS_ESCAPED.search(letters) else letters


def split(text: str, limit: int) -> list[str]:
    """Non-empty chunks of at most `limit` characters, whose concatenation is the text.

    A chunk ends at the last paragraph, line, sentence or word end in its second half, preferred in
    that order. Failing that it ends at an earlier one, and only then inside a word.
    """
    if limit < 1:
        raise ValueError("limit must be at least 1")
    chunks = []
    start = 0
    while len(text) - start > limit:
        end = _cut(text, start, start + limit)
        chunks.append(text[start:end])
        start = end
    return [*chunks, text[start:]] if text else []


def _cut(text: str, start: int, end: int) -> int:
    for earliest in ((start + end) // 2, start):
        for cut in _CUTS:
            if found := cut.match(text, earliest, end):
                return found.end()
    return end


def _normalise_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(content: bytes, charset: str) -> str:
    try:
        codec = codecs.lookup(charset).name if _CHARSET_NAME.fullmatch(charset) else "undefined"
        if codec in _NOT_CHARSETS:
            raise LookupError(charset)
        text = content.decode("utf-8-sig" if codec == "utf-8" else codec)
    except LookupError:
        raise Invalid(
            f"The charset {charset[:40]!r} is unknown. {_NAME_THE_CHARSET.format('gb18030')}"
        ) from None
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            # The decoder counts from after a byte order mark.
            where = f" at byte {error.start + len(content) - len(error.object)}"
        fix = _NAME_THE_CHARSET.format("gb18030")
        raise Invalid(f"The file is not valid {charset}{where}. {fix}") from None
    if "\0" in text:
        raise Invalid(
            f"Read as {charset}, the file holds NUL characters: it is binary, or UTF-16 with no "
            f"byte order mark. {_NAME_THE_CHARSET.format('utf-16le')}"
        )
    if _SURROGATE.search(text):
        raise Invalid(f"Read as {charset}, the file holds a lone surrogate. Save it as UTF-8.")
    return text.removeprefix("\ufeff")


def _read_json(text: str) -> str:
    too_deep = Invalid(f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep. Flatten it.")
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
        if _depth(value) > MAX_JSON_DEPTH:
            raise too_deep
        written = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except json.JSONDecodeError as error:
        raise Invalid(
            f"The file is not valid JSON at line {error.lineno}, column {error.colno}: "
            f"{error.msg.removesuffix(' at').removesuffix(' starting')}."
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise Invalid("The JSON holds a number too large to read. Write it as a string.") from None
    if found := _SURROGATE.search(written):
        raise Invalid(
            f"The JSON holds a lone surrogate, \\u{ord(found[0]):04x}. Complete or remove it."
        )
    return written


def _refuse_constant(name: str) -> NoReturn:
    raise Invalid(f"The file is not valid JSON: {name} is not a JSON value. Use null or a string.")


def _depth(value: object) -> int:
    depth = 0
    level = [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return depth


def _read_pdf(content: bytes) -> str:
    from pypdf.errors import DependencyError, FileNotDecryptedError, LimitReachedError

    try:
        pages = _pdf_pages(content)
    except Invalid:
        raise
    except (FileNotDecryptedError, DependencyError):
        # pypdf asks for a cryptography package as soon as it meets AES.
        raise Invalid("The PDF is encrypted. Remove its password and upload it again.") from None
    except LimitReachedError:
        raise TooLarge("The PDF expands to too much data. Upload it in parts.") from None
    except Exception as error:  # a damaged file makes pypdf raise nearly any built-in error
        raise Invalid("The file is not a PDF, or is damaged. Export it again.") from error
    if not any(pages):
        raise Invalid("The PDF has no text. If it is a scan, run OCR on it first.")
    return "\n\n".join(f"[Page {number}]\n{page}" for number, page in enumerate(pages, 1) if page)


def _pdf_pages(content: bytes) -> list[str]:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    reader = PdfReader(io.BytesIO(content))
    if reader.is_encrypted:
        raise FileNotDecryptedError
    if len(reader.pages) > MAX_PDF_PAGES:
        raise TooLarge(f"The PDF has more than {MAX_PDF_PAGES:,} pages. Upload it in parts.")
    pages = []
    characters = content_bytes = 0
    for page in reader.pages:
        if (instructions := page.get_contents()) is not None:
            content_bytes += len(instructions.get_data())
        if content_bytes > MAX_PDF_CONTENT_BYTES:
            raise TooLarge("The PDF expands to too much data. Upload it in parts.")
        text = page.extract_text()
        characters += len(text)
        if characters > MAX_PDF_CHARACTERS:
            raise TooLarge(
                f"The PDF has more than {MAX_PDF_CHARACTERS:,} characters. Upload it in parts."
            )
        # A font's faulty character map yields these, and the uploader cannot mend that.
        text = text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        pages.append(_normalise_newlines(text).strip())
    return pages
