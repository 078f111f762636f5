"""Whether two clauses give the terms that they share different roles."""

from sinan.claims.alignment import Alignment
from sinan.claims.model import ATTRIBUTE, OBJECT, SUBJECT, TIME, VERB, Frame, Token
from sinan.claims.vocabulary import key_of

_ORDERING = frozenset(
    map(key_of, ("before", "after", "until", "over", "above", "below", "because", "再"))
)
_DISTINCT_ROLES = frozenset(("at", "to", "from", "by", "with", "via", "for", "as", "than"))
_LIKE_ROLES = [
    set(pair.split("/"))
    for pair in (
        "at/to",
        "at/for",
        "at/with",
        "at/via",
        "to/for",
        "to/with",
        "by/via",
        "with/via",
        "as/for",
    )
]


def swapped(found: Alignment) -> bool:
    """Whether the shared terms stand in other relations to one another."""
    stored, claim = found.stored, found.claim
    if _reordered(found) or _reversed_in_fragment(found):
        return True
    flip_ours = (
        stored.equates
        and "kind" not in stored.marks
        and any(o.agent and t is claim.verb for o, t in found.pairs)
    )
    flip_theirs = (
        claim.equates
        and "kind" not in claim.marks
        and any(t.agent and o is stored.verb for o, t in found.pairs)
    )
    if (
        claim.frame is Frame.COPULA
        and any(not term.topical for term in found.extra)
        and any(ours.role == ATTRIBUTE and theirs.role == OBJECT for ours, theirs in found.pairs)
    ):
        return True  # "Mei's lawyer is Bo" is not "Mei is a lawyer"
    moves = {
        (_role(ours, flip_ours), _role(theirs, flip_theirs))
        for ours, theirs in found.pairs
        if not ours.aside and VERB not in (ours.role, theirs.role)
    }
    if "list" in stored.marks and {(SUBJECT, SUBJECT), (SUBJECT, OBJECT)} <= moves:
        return True  # "Mei and Lin helped" is not "Mei helped Lin"
    for before, after in moves:
        if before == after or TIME in (before, after):
            continue
        if (after, before) in moves and ATTRIBUTE not in (before, after):
            return True
        if {before, after} <= _DISTINCT_ROLES and {before, after} not in _LIKE_ROLES:
            return True
    from_subject = {after for before, after in moves if before == SUBJECT}
    to_subject = {before for before, after in moves if after == SUBJECT}
    if from_subject and to_subject and not from_subject & {SUBJECT, ATTRIBUTE}:
        loose = stored.equates != claim.equates and not (flip_ours or flip_theirs)
        if not loose and ATTRIBUTE not in to_subject:
            return True
    return _permuted(found)


def _reordered(found: Alignment) -> bool:
    """Whether terms crossed a word that orders them, both ways: "lint before tests"."""
    for ours, theirs in found.pairs:
        if ours.key in _ORDERING:
            first = set(found.stored.terms[: found.stored.terms.index(ours)])
            claimed_first = set(found.claim.terms[: found.claim.terms.index(theirs)])
            sides = {(o in first, t in claimed_first) for o, t in found.pairs}
            if {(True, False), (False, True)} <= sides:
                return True
    return False


def _reversed_in_fragment(found: Alignment) -> bool:
    """Where one side's verb was not recognised, its word order must fit the other's roles."""
    turned = [(theirs, ours) for ours, theirs in found.pairs]
    sides = (found.stored, found.claim, found.pairs), (found.claim, found.stored, turned)
    for parsed, fragment, pairs in sides:
        verb = next((other for term, other in pairs if term is parsed.verb), None)
        if verb is None or fragment.frame is not Frame.FRAGMENT:
            continue
        before = set(fragment.terms[: fragment.terms.index(verb)])
        acting = {(term.role, (other in before) != verb.converse) for term, other in pairs}
        if {(SUBJECT, False), (OBJECT, True)} <= acting:
            return True
    return False


def _role(term: Token, flipped: bool) -> str:
    if not flipped:
        return term.role
    return SUBJECT if not term.topical else OBJECT


def _permuted(found: Alignment) -> bool:
    """Whether terms changed places in an otherwise identical pattern."""
    claimed = [theirs for _, theirs in found.pairs if theirs.role != TIME]
    partner = {theirs: ours for ours, theirs in found.pairs}
    shared = {partner[term] for term in claimed}
    recorded = [term for term in found.stored.terms if term in shared]
    if len(recorded) != len(claimed) or found.stored.frame is not found.claim.frame:
        return False
    moved = [(o, t) for o, t in zip(recorded, claimed, strict=True) if partner[t] is not o]
    if any((o.role, o.owner, o.topical) != (t.role, t.owner, t.topical) for o, t in moved):
        return False
    is_list = "list" in found.claim.marks and len({t.role for _, t in moved}) == 1
    if is_list or not moved:
        return False
    if found.stored.verb and found.claim.verb:
        return found.stored.verb.converse == found.claim.verb.converse
    return True
