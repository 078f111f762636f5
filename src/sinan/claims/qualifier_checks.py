"""What a claim may leave out of a record whose other terms it has: little, and only by rule."""

from itertools import groupby

from sinan.claims.alignment import Alignment
from sinan.claims.model import ATTRIBUTE, OBJECT, SUBJECT, TIME, VERB, Clause, Frame, Tag, Token
from sinan.claims.vocabulary import RESTRICTIVE, RESULTING, TRIAL_SETTINGS, is_personal, key_of

_EVERY = key_of("every")
SETTINGS = ("in", "on", "at", "for", "with")
_PARTIES = (SUBJECT, OBJECT, ATTRIBUTE, VERB, "by", "as")
_LONGEST_QUOTE = 60


def qualifier_mismatch(found: Alignment) -> str | None:
    """Why the record says less than the claim, if it does."""
    stored, claim = found.stored, found.claim
    if needed := [term for term in found.extra if not _can_be_left_out(term, found)]:
        return f"the record is limited by {quoted(needed)}"
    if any(theirs is claim.verb and ours.role == "to" for ours, theirs in found.pairs):
        return "the record does not say that it happens"  # "is ready to be deployed"
    if unsaid := [t for t in claim.former if all(o.key != t.key for o in stored.former)]:
        return f"{quoted(unsaid)} is not on record"
    if stored.moods and [o.key for o, _ in found.pairs] != [t.key for t in stored.terms]:
        return "the same things are named, but in another order"
    return other_standing(stored, claim)


def _can_be_left_out(term: Token, found: Alignment) -> bool:
    """A remark, a word before a noun that is kept, an item of a list, or a phrase of its own."""
    stored, kept = found.stored, dict(found.pairs)
    if term.text.lower() in TRIAL_SETTINGS or any(t.bracket > kept[t].bracket for t in kept):
        return False  # "Mei (backup: Ben)" does not give Ben
    if term.aside:
        return True
    if stored.moods or stored.marks & {"downward", "only", "can"} or term.key in RESTRICTIVE:
        return False
    place = stored.terms.index(term)
    before = [t for t in stored.terms[:place] if t in kept]
    after = [t for t in stored.terms[place:] if t in kept]
    name = [t for t in (*before[-1:], term, *after[:1]) if t.phrase == term.phrase]
    if sum(t.tag is Tag.NAME and not t.chinese for t in name) == 3:
        return is_personal([term.text])  # a middle name
    if term.role == VERB or (term.topical and (term.role != TIME or stored.equates)):
        return False
    if after and after[0].phrase == term.phrase:
        return after[0].tag is not Tag.NAME  # "a red car", but not "New York"
    if term.role == TIME:
        return True
    if before and (before[-1].phrase == term.phrase or before[-1].owner):
        return False  # "a book" is no "book review", and Mei is not "Mei's brother"
    # The value comes first: "Postgres, migrated from MySQL" does not give MySQL.
    value = [t for t in stored.said if t is not stored.verb and t.role != TIME]
    listed = "list" in stored.marks and any(t.role == term.role and not t.owner for t in kept)
    return listed or kept.keys().isdisjoint(value) or any(t in value for t in before)


def qualifiers(found: Alignment) -> list[Token]:
    """The phrases that say where, when or for whom the record holds, and that the claim drops.

    What a thing is, and who did it, stay true without them: "is a film by Mei", "was sold by Mei".
    """
    stored = found.stored
    if "kind" in stored.marks:
        return []
    used = {ours.phrase for ours, _ in found.pairs}
    brackets = groupby(stored.terms, lambda term: term.bracket)
    limiting = {number for number, run in brackets if number and next(run).link in SETTINGS}

    def qualifies(term: Token) -> bool:
        if term.aside:
            return term.bracket in limiting
        if term.role == TIME:  # after a verb in the past, it only dates an event
            return term.key != _EVERY and not (stored.verb and stored.verb.past)
        return term.phrase not in used and term.role not in _PARTIES

    return list(filter(qualifies, found.extra))


def other_standing(stored: Clause, claim: Clause) -> str | None:
    for mark, note in (
        ("only", "the record does not say that it is the only one"),
        ("shift", "the record does not speak of a change"),
        ("duty", "the record does not say that it is required"),
    ):
        if mark in claim.marks and mark not in stored.marks:
            return note
    added = stored.marks - claim.marks
    if "member" in added and (claim.frame is Frame.ARROW or "inverted" in claim.marks):
        return "the record gives one of several"
    if "duty" in added or ("can" in added and "past" in claim.marks):
        return "the record does not say that it happens"
    if "underway" in added and ("done" in claim.marks or claim.frame is Frame.PASSIVE):
        return "the record says only that it is under way"
    dated = any(term.tag is Tag.MOMENT or term.role == TIME for term in claim.terms)
    if "future" in added and (
        "past" in claim.marks or not (dated or stored.frame is Frame.PASSIVE)
    ):
        return "the record is about the future"
    if "future" in claim.marks and "past" in added:
        return "the record is about the past"
    if "past" in added and stored.verb and stored.verb.chinese and "done" not in claim.marks:
        return "the record is about the past"  # 养过狗
    if "past" in added and "shift" not in added and stored.frame is claim.frame:
        lasting = stored.verb is not None and stored.verb.key in RESULTING
        if stored.frame is not Frame.PASSIVE and (
            "present" in claim.marks or (lasting and claim.terms[0].chinese)
        ):
            return "the record is about the past"
    return None


def quoted(terms: list[Token]) -> str:
    joint = "" if all(term.chinese for term in terms) else " "
    text = joint.join(term.text for term in terms)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}…"'
