"""A text's passages: about a paragraph each, cut where its own structure has a break."""

import re
from itertools import accumulate, pairwise

from semantic_text_splitter import MarkdownSplitter

from sinan.text.documents import split

# In UTF-8, since a passage of so many bytes says about as much in any language.
_MOST_BYTES, _BYTES_OF_A_PHRASE = 450, 80
_BYTES_A_TOKEN = 3  # or more, in nearly any text
_FRAGMENT = 0.2  # of the most. A heading or a code fence is nothing without what follows
_LONGEST_RUN = 1500
_ENDLESS = re.compile(rf"(?<![^\n.!?。！？])[^\n.!?。！？]{{{_LONGEST_RUN},}}")


def passages(text: str, most_tokens: int = _MOST_BYTES) -> list[str]:
    """At least one. Joined, they are the text."""
    size = len(text.encode(errors="replace"))
    limit = min(max(most_tokens * _BYTES_A_TOKEN, _BYTES_OF_A_PHRASE), _MOST_BYTES)
    if size <= limit:
        return [text]
    most = limit * len(text) // size
    found, fragment = [], ""
    splitter = MarkdownSplitter((most // 2, most), trim=False)
    for chunk in (chunk for piece in _pieces(text) for chunk in splitter.chunks(piece)):
        fragment += chunk
        if len(fragment) >= _FRAGMENT * most:
            found.append(fragment)
            fragment = ""
    found[-1] += fragment
    return found


def _pieces(text: str) -> list[str]:
    """The splitter takes quadratic time over one sentence, so an endless one is cut beforehand."""
    cuts = [0]
    for run in _ENDLESS.finditer(text):
        cuts += list(accumulate(map(len, split(run[0], _LONGEST_RUN)), initial=run.start()))[1:-1]
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]
