"""What is called off or put off no longer has its time."""

from sinan.text.claims.alignment import Alignment
from sinan.text.claims.model import SUBJECT, TIME, VERB, Tag, Token
from sinan.text.claims.vocabulary import key_of

_CANCEL, _DELAY = key_of("cancel"), key_of("postpone")
_TAKES_PLACE = frozenset(
    map(key_of, ("schedule", "hold event", "hold", "happen", "start", "set", "安排", "定"))
)
_WE = frozenset(map(key_of, ("i", "we")))
_NOT_YET = frozenset({"future", "can", "duty"})


def called_off(found: Alignment) -> Token | None:
    """The word by which the record takes back an event whose time or place the claim gives."""
    stored, claim = found.stored, found.claim
    word = next((term for term in found.extra if term.key in (_CANCEL, _DELAY)), None)
    if word is None or stored.negated or claim.negated or stored.moods or stored.marks & _NOT_YET:
        return None
    happened = word.past or "done" in stored.marks or (word.chinese and word is stored.terms[-1])
    if not happened or any(t is not word and t.key not in _WE for t in found.extra):
        return None
    if any(term.topical for term in found.missing) or _only_did_it(found, word):
        return None
    if "past" in claim.marks:  # it may well have been set for Monday
        return None
    said = claim.said
    when = [term for term in said if term.role == TIME or term.tag is Tag.MOMENT]
    where = [term for term in said if term.role == "at" and word.key == _CANCEL]
    verbs = [term for term in said if term.role == VERB and term.key in _TAKES_PLACE]
    return word if (when or where) and {*said} == {*when, *where, *verbs} else None


def _only_did_it(found: Alignment, word: Token) -> bool:
    """In "Mei cancelled", Mei is not what was called off."""
    named = all(ours.tag is Tag.NAME for ours, _ in found.pairs)
    return named and word.role == VERB and all(ours.role == SUBJECT for ours, _ in found.pairs)
