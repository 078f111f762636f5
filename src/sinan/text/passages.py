"""A text's passages: about a paragraph each, cut where its own structure has a break."""

from semantic_text_splitter import MarkdownSplitter

# In UTF-8, since a passage of so many bytes says about as much in any language.
_MOST_BYTES, _BYTES_OF_A_PHRASE = 450, 80
_BYTES_A_TOKEN = 3  # or more, in nearly any text
_FRAGMENT = 0.2  # of the most. A heading or a code fence is nothing without what follows


def passages(text: str, most_tokens: int = _MOST_BYTES) -> list[str]:
    """At least one. Joined, they are the text."""
    size = len(text.encode(errors="replace"))
    limit = min(max(most_tokens * _BYTES_A_TOKEN, _BYTES_OF_A_PHRASE), _MOST_BYTES)
    if size <= limit:
        return [text]
    most = limit * len(text) // size
    found, fragment = [], ""
    for chunk in MarkdownSplitter((most // 2, most), trim=False).chunks(text):
        fragment += chunk
        if len(fragment) >= _FRAGMENT * most:
            found.append(fragment)
            fragment = ""
    found[-1] += fragment
    return found
