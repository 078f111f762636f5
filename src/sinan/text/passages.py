"""A text's passages: about a paragraph each, cut where its own structure has a break."""

from semantic_text_splitter import MarkdownSplitter

# In UTF-8, since a passage of so many bytes says about as much in any language.
_LEAST_BYTES, _MOST_BYTES = 220, 450
_FRAGMENT = 0.4  # of the least. A heading or a code fence is nothing without what follows


def passages(text: str) -> list[str]:
    """At least one. Joined, they are the text."""
    size = len(text.encode())
    if size <= _MOST_BYTES:
        return [text]
    least, most = (each * len(text) // size for each in (_LEAST_BYTES, _MOST_BYTES))
    found, fragment = [], ""
    for chunk in MarkdownSplitter((least, most), trim=False).chunks(text):
        fragment += chunk
        if len(fragment) >= _FRAGMENT * least:
            found.append(fragment)
            fragment = ""
    found[-1] += fragment
    return found
