import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from sinan.errors import Invalid, TooLarge, UnsupportedFile
from sinan.text import documents
from sinan.text.documents import read_as_written, read_document, split

JSON, PDF = "application/json", "application/pdf"


def pdf(*pages, password=None):
    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(200, 200)
        if text:
            page[NameObject("/Resources")] = entries(Font=entries(F1=font))
            drawing = DecodedStreamObject()
            drawing.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
            page.replace_contents(drawing)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "content_type", "expected"),
    [
        ("司南".encode(), "text/plain", "司南"),
        (b"\xef\xbb\xbftea", "text/markdown; charset=UTF-8", "tea"),
        ("司南".encode("gbk"), 'TEXT/Plain; Charset="GBK"', "司南"),
        ("tea".encode("utf-16"), "text/csv;charset=utf-16", "tea"),
        ("司南".encode("utf-16"), "text/plain", "司南"),
        ("司南".encode("utf-32"), "", "司南"),
        (b"a\r\nb\rc\n", "text/plain", "a\nb\nc\n"),
        (b'{"name":"\\u53f8\\u5357","n":[1,null]}', JSON, '{"name": "司南", "n": [1, null]}'),
        (b'"a\\u0000b"', JSON, '"a\\u0000b"'),
    ],
)
def test_text_is_read_as_declared(content, content_type, expected):
    assert read_document(content, content_type) == expected


@pytest.mark.parametrize(
    ("content", "content_type", "cause"),
    [
        (b"", "text/plain", "empty"),
        (b"\xef\xbb\xbf \n", "text/plain", "empty"),
        (b"caf\xe9 au lait", "text/plain", "not valid utf-8 at byte 3.*charset="),
        ("tea".encode("utf-16-le"), "text/plain", "NUL.*UTF-16"),
        (b"tea", "text/plain; charset=klingon", "unknown"),
        (b"tea", "text/plain; charset=zlib", "unknown"),
        (b"tea", "text/plain; charset=unicode_escape", "unknown"),
        (b"tea", "text/plain; charset=a\0\ud83d", "unknown"),
        (b"+2D0-", "text/plain; charset=utf-7", "surrogate"),
        (b'{\n  "a": }', JSON, "line 2, column 8"),
        (b"[NaN]", JSON, "NaN"),
        (b"[1e999]", JSON, "too large"),
        (b'"tea \\ud83d"', JSON, "surrogate"),
        (b"tea", PDF, "not a PDF"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, content_type, cause):
    with pytest.raises(Invalid, match=cause):
        read_document(content, content_type)


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_json_is_refused(depth):
    with pytest.raises(Invalid, match="nested"):
        read_document(b"[" * depth + b"]" * depth, JSON)


@pytest.mark.parametrize("content_type", ["image/png", "application/octet-stream", ""])
def test_other_types_are_told_what_is_supported(content_type):
    with pytest.raises(UnsupportedFile, match=r"text/\*, application/json or application/pdf"):
        read_document(b"\x89PNG\0", content_type)


@pytest.mark.parametrize(
    ("content_type", "filename"),
    [
        ("application/octet-stream", "MEMORY.md"),
        ("application/octet-stream", "Makefile"),
        ("", "chat.jsonl"),
        (JSON, "chat.JSONL"),
        ("application/x-ndjson", "chat"),
        ("application/yaml", "compose.yaml"),
        ("application/ld+json", ""),
        ("application/vnd.ms-excel", "prices.csv"),
        ("video/mp2t", "main.ts"),
    ],
)
def test_text_is_read_whatever_a_client_calls_it(content_type, filename):
    assert read_document(b'{"a":1}\n{"a":2}\n', content_type, filename) == '{"a":1}\n{"a":2}\n'


def test_an_untyped_file_is_read_by_its_extension_or_its_first_bytes():
    assert read_document(b'{\n"a":1}', "application/octet-stream", "a.json") == '{"a": 1}'
    assert read_document(pdf("Tea"), "application/octet-stream", "scan") == "[Page 1]\nTea"
    with pytest.raises(Invalid, match="not a PDF"):
        read_document(b"tea", "", "a.pdf")
    with pytest.raises(UnsupportedFile):
        read_document(b"PK", "application/zip", "a.zip")


def test_json_as_written_has_its_letters_spelt_out_and_means_the_same():
    written = rb'{ "a": "\u53f8\u5357 \ud83d\ude00 \\u53f8 \u0022 \u000a \ud83d" }'
    text = read_as_written(written, "", "a.json")

    assert text == r'{ "a": "司南 😀 \\u53f8 \u0022 \u000a \ud83d" }'
    assert read_as_written(written, "", "a.md") == written.decode()


def test_pdf_pages_keep_their_numbers():
    assert read_document(pdf("Tea", "", "Cake"), PDF) == "[Page 1]\nTea\n\n[Page 3]\nCake"


def test_an_unreadable_pdf_is_refused_with_its_cause():
    for content, cause in [
        (pdf("Tea", password="secret"), "encrypted"),
        (pdf(""), "no text"),
        (pdf("Tea")[:200], "damaged"),
    ]:
        with pytest.raises(Invalid, match=cause):
            read_document(content, PDF)


@pytest.mark.parametrize("bound", ["MAX_PDF_PAGES", "MAX_PDF_CHARACTERS", "MAX_PDF_CONTENT_BYTES"])
def test_a_pdf_is_bounded(monkeypatch, bound):
    monkeypatch.setattr(documents, bound, 1)
    with pytest.raises(TooLarge):
        read_document(pdf("Tea", "Cake"), PDF)


@pytest.mark.parametrize(
    ("limit", "chunks"),
    [
        (5, []),
        (5, ["short"]),
        (20, ["First part.\n\n", "Two.\nThree and more"]),
        (20, ["The first line\n", "Yes. And the rest"]),
        (20, ["It costs 3.5 now. ", "So we wait"]),
        (10, ["预算是三十万。", "下周，再确认"]),
        (10, ["one two ", "three"]),
        (8, ["a ", "bcdefghi"]),
        (3, ["abc", "def", "g"]),
    ],
)
def test_text_is_cut_at_the_best_place(limit, chunks):
    assert split("".join(chunks), limit) == chunks


@settings(derandomize=True, deadline=None)
@given(st.text("ab .。\n"), st.integers(1, 12))
def test_chunks_fit_and_lose_nothing(text, limit):
    chunks = split(text, limit)
    assert "".join(chunks) == text
    assert all(0 < len(chunk) <= limit for chunk in chunks)
