"""Whether a record is about less than a claim is, where the two are worded differently."""

from itertools import pairwise

from sinan.text.claims.alignment import Alignment
from sinan.text.claims.model import OBJECT, TIME, VERB, Clause, Frame, Tag, Token
from sinan.text.claims.reservations import dropped_head, restricts
from sinan.text.claims.vocabulary import ORDINALS, PEOPLE, TRIAL_SETTINGS

_FOR_WHOM = ("for", "towards")


def is_narrower(found: Alignment, *, plain: bool) -> bool:
    """A `plain` record is short enough for the roles of its words to be trusted."""
    return (
        _is_a_special_case(found)
        or _says_less(found, plain=plain)
        or _has_another_subject(found, plain=plain)
    )


def subject_of(clause: Clause) -> list[Token]:
    terms = (clause.as_written or clause).terms
    return [term for term in terms if term.topical and term.role != TIME and not term.aside]


def _is_a_special_case(found: Alignment) -> bool:
    """Staging says nothing of production, nor what is denied or allowed at night of the day."""
    if any(term.text.lower() in TRIAL_SETTINGS for term in found.extra):
        return True
    extra = [term for term in found.extra if not term.aside]
    limited = found.stored.negated or bool(found.stored.marks & {"can", "only"})
    return limited and any(not t.topical and t.role not in (VERB, OBJECT) for t in extra)


def _says_less(found: Alignment, *, plain: bool) -> bool:
    """Whether the record limits what it says: to a deputy, to students, to some."""
    extra = [term for term in found.extra if not term.aside]
    near = {ours.phrase + step for ours, _ in found.pairs for step in (-1, 0, 1)}
    if any(_limits(term, found) and (plain or term.phrase in near) for term in extra):
        return True
    if not plain:
        return False
    if any(term.owner or term.topical for term in dropped_head(found)):
        return True
    return "kind" not in found.stored.marks and any(term.role in _FOR_WHOM for term in extra)


def _limits(term: Token, found: Alignment) -> bool:
    """An ordinal limits only its own noun."""
    apart = all(ours.phrase != term.phrase for ours, _ in found.pairs)
    return restricts(term, found) and not (term.key in ORDINALS and apart and not term.topical)


def _has_another_subject(found: Alignment, *, plain: bool) -> bool:
    """Whether the record is about a part, a relative or a namesake of the claim's subject."""
    stored = found.stored
    extra = [term for term in found.extra if not term.aside]
    subject = subject_of(found.claim)
    ours = [o for o, t in found.pairs if t in subject]
    if not any(term.tag is Tag.NAME for term in (*subject, *ours)):
        return any(term.topical and term.role != TIME for term in extra)
    bounded = plain and stored.frame is not Frame.FRAGMENT
    if bounded and any(term.topical and term.role != TIME for term in extra):
        return True
    kept = {term for term, _ in found.pairs if term.topical}.union(ours)
    for term, following in pairwise(stored.terms):
        if term in kept and following in extra:
            longer = term.tag is following.tag is Tag.NAME and term.phrase == following.phrase
            if longer or following.key in PEOPLE or (term.owner and not following.owner):
                return True
        elif following in ours and term in extra and following.owner and not term.owner:
            return True  # "the gateway of Atlas"
    return False
