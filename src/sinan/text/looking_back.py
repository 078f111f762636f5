"""Whether a request asks what happened or was said, in English or Chinese."""

import re

from sinan.text.similarity import gist_of
from sinan.text.term_weights import cut, has_content
from sinan.text.terms import unspaced_runs

_LOOKS_BACK = re.compile(
    r"\b(?:(?:did|was|were) (?:i|we|you|my|our)|(?:have|had) (?:i|we)"
    r"|how (?:many|much|long|often) (?=(?:\w{1,20} ){0,6}(?:do|am|are) (?:i|we) (?!need|have to))"
    r"|(?:i|we|you) (?:said|mentioned|told|discussed|talked|recommended|suggested)"
    r"|(?:previous|earlier|last) (?:conversation|chat|discussion)"
    r"|remind me (?:of|wh\w{1,3}|how))\b"
    r"|上次|上回|当时|还记得|[说提聊讲问]过|之前.{0,6}[说提聊]过?"
)
_FEWEST_WORDS = 2


def looks_back(request: str) -> bool:
    """It must name its matter, which "What have I told you?" does not."""
    rest, found = _LOOKS_BACK.subn(" ", request.lower())
    if not found:
        return False
    spaced = [term for term in gist_of(rest).topical if term.isascii()]
    unspaced = [word for run in unspaced_runs(rest) for word in cut(run) if has_content(word)]
    return len(spaced + unspaced) >= _FEWEST_WORDS
