"""Finds the qualifiers that keep a record from supporting a claim whose terms it has.

`qualifier_mismatch` is for clauses with the same words, and `is_narrower` for a paraphrase.
"""

import re
from itertools import groupby, pairwise

from sinan.claims.alignment import Alignment
from sinan.claims.model import ATTRIBUTE, OBJECT, SUBJECT, TIME, VERB, Clause, Frame, Tag, Token
from sinan.claims.vocabulary import (
    CLASSIFIERS,
    ORDINALS,
    RESTRICTIVE,
    RESULTING,
    TRIAL_SETTINGS,
    is_personal,
    key_of,
)

_USUALLY = key_of("usually")
_SPEAKERS = frozenset(map(key_of, ("i", "we")))
_ALLOW = key_of("allow")
_AHEAD = frozenset(("tomorrow", "明天", "后天", "下周", "下个月", "明年"))
_NATIONALITY = re.compile(r"[A-Z][a-z]+(?:ish|ican|ian|ese)")
_EVERY = key_of("every")
SETTINGS = ("in", "on", "at", "for", "with")
_PARTIES = (SUBJECT, OBJECT, ATTRIBUTE, VERB, "by", "as")
_LONGEST_QUOTE = 60


def qualifier_mismatch(found: Alignment) -> str | None:
    stored, claim, extra = found.stored, found.claim, found.extra
    if trial := [term for term in extra if term.text.lower() in TRIAL_SETTINGS]:
        return f"the record is limited by {quoted(trial[:1])}"
    if borrowed := _out_of_a_bracket(found):
        return f"the record has {quoted(borrowed)} only in a bracket"
    if given := _value_passed_over(found):
        return f"the record gives {quoted([given])}"
    for term in extra:
        if term.aside or is_middle_name(term, found):
            continue
        if term.key in _SPEAKERS and claim.frame is Frame.PASSIVE and not term.owner:
            continue  # "we keep logs" is "logs are kept"
        if term.topical and not (term.role == TIME and not stored.equates):
            return f"the record is about {quoted([t for t in stored.terms if t.topical])}"
        if term.role == VERB:
            return f"the record says {quoted([term])}"
        harmless = term.key == _USUALLY or _only_dates(term, stored)
        if restricts(term, found) and not harmless:
            return f"the record is limited by {quoted([term])}"
    if any(theirs is claim.verb and ours.role == "to" for ours, theirs in found.pairs):
        return "the record does not say that it happens"  # "is ready to be deployed"
    if unsaid := [t for t in claim.former if not any(_is(o, t) for o in stored.former)]:
        return f"{quoted(unsaid)} is not on record"
    narrows = [term for term in extra if not term.aside]
    if narrows and stored.negated and all(not ours.negative for ours, _ in found.pairs):
        return f"the record denies it only for {quoted(narrows)}"
    if narrows and (stored.moods or "only" in stored.marks & claim.marks):
        return f"the record is limited by {quoted(narrows)}"
    permits = "can" in stored.marks or (stored.frame is Frame.PASSIVE and _ALLOW in stored.keys)
    if permits and not stored.negated and any(not term.text.endswith("ly") for term in narrows):
        return f"the record allows it only for {quoted(narrows)}"
    if claim.marks & {"past", "done"} and any(term.text.lower() in _AHEAD for term in narrows):
        return "the record is about the future"
    if _skips_the_object(found):
        return f"the record speaks of {quoted(narrows)}"
    if "only" in stored.marks and any(term.role not in (OBJECT, VERB) for term in narrows):
        return f"the record is limited by {quoted(narrows)}"
    if stored.moods and [o.key for o, _ in found.pairs] != [t.key for t in stored.terms]:
        return "the same things are named, but in another order"
    if head := dropped_head(found):
        return f"the record speaks of {quoted(head)}"
    return other_standing(stored, claim)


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


def _out_of_a_bracket(found: Alignment) -> list[Token]:
    """What the claim takes from a bracket for the main value: Ben, of "Mei (backup: Ben)".

    It may repeat a whole bracket along with what that follows, or use the bracket's own verb.
    """
    claimed, extra, terms = dict(found.pairs), set(found.extra), found.stored.terms
    host = None
    for number, run in groupby(terms, lambda term: term.bracket):
        group = list(run)
        if not number:
            host = group[-1]
            continue
        used = [term for term in group if term in claimed and not claimed[term].bracket]
        whole = host not in extra and extra.isdisjoint(group)
        own_verb = group[0] in claimed and claimed[group[0]].role == VERB
        if used and not (whole or own_verb):
            return used
    return []


def _value_passed_over(found: Alignment) -> Token | None:
    """Postgres, if the claim takes MySQL from "database -> Postgres, migrated from MySQL"."""
    if not (found.stored.equates and found.claim.equates):
        return None
    claimed = dict(found.pairs)
    said = found.stored.said
    taken = next((index for index, term in enumerate(said) if term in claimed), 0)
    if not taken or said[0].tag is Tag.WORD or said[taken].tag is not said[0].tag:
        return None
    remark = (term for term in said[1:taken] if term.phrase != said[0].phrase)
    return said[0] if any(term.tag is Tag.WORD for term in remark) else None


def restricts(term: Token, found: Alignment) -> bool:
    """The third album is still an album, but the third largest is not the largest."""
    counts = "kind" in found.claim.marks or found.claim.frame is Frame.PASSIVE
    return term.key in RESTRICTIVE and not (counts and term.key in ORDINALS)


def _is(stored: Token, claimed: Token) -> bool:
    """In "from 30 to 60 seconds", the first figure leaves out its unit."""
    bare = stored.measure and claimed.measure and stored.text.split()[0] == claimed.text.split()[0]
    return stored.key == claimed.key or bool(
        bare and (stored.text.isdecimal() or claimed.text.isdecimal())
    )


def _skips_the_object(found: Alignment) -> bool:
    """Whether the claim has "has a car" for "has access to a car"."""
    return (
        any(ours.role == theirs.role == VERB for ours, theirs in found.pairs)
        and any(ours.role == "to" and theirs.role == OBJECT for ours, theirs in found.pairs)
        and any(term.role == OBJECT for term in found.extra)
        and not any(ours.role == OBJECT for ours, _ in found.pairs)
    )


def is_middle_name(term: Token, found: Alignment) -> bool:
    terms = found.stored.terms[:5]
    if term.tag is not Tag.NAME or term.chinese or term not in terms[1:-1]:
        return False
    if not is_personal([term.text]):
        return False
    name = [each for each in terms if each.phrase == term.phrase]
    kept = {ours for ours, _ in found.pairs}
    return name[0] in kept and name[-1] in kept and all(each.tag is Tag.NAME for each in name)


def _only_dates(term: Token, clause: Clause) -> bool:
    """Whether the word only says when, as in "last year", and so takes nothing back."""
    return term.key in ("last", "after", "befor") and not clause.equates and not clause.negated


def dropped_head(found: Alignment) -> list[Token]:
    """The phrase whose modifier the claim takes for the whole: "Mei" for "Mei's brother"."""
    extra, terms = set(found.extra), found.stored.terms
    claimed = dict(found.pairs)
    for term, following in pairwise(terms):
        kept, lost = (term, following) if following in extra else (following, term)
        if kept not in claimed or lost not in extra or VERB in (kept.role, lost.role):
            continue
        if (
            claimed[kept].role == VERB
            or kept.topical != lost.topical
            or lost.role == TIME
            or lost.aside
        ):
            continue
        if kept.owner and not lost.owner and kept.role == lost.role and not claimed[kept].owner:
            head_kept = any(
                t in claimed and not t.owner and t.role == kept.role for t in terms[:60]
            )
            if not head_kept:
                return [term, following]
        if kept.phrase != lost.phrase or kept.measure or is_middle_name(lost, found):
            continue
        names = kept.tag is lost.tag is Tag.NAME and kept.chinese == lost.chinese
        if names and (kept is term or claimed[kept].tag is Tag.NAME):
            return [term, following]
        if (
            kept is term
            and not _NATIONALITY.fullmatch(kept.text)
            and lost.key not in CLASSIFIERS
            and not lost.past
            and not kept.past
        ):
            phrase_goes_on = any(
                t in claimed and t.phrase == kept.phrase for t in terms[terms.index(lost) :][:8]
            )
            adverb = lost.text.endswith(
                ("ly", "ing") if kept.tag is Tag.NAME else "ly"
            ) or lost.key in ("last", "everi", "this")
            if not (phrase_goes_on or adverb or lost.key in RESTRICTIVE or lost.measure):
                return [term, following]
        if kept.chinese and len(kept.text + lost.text) == 2 and Tag.NAME in (kept.tag, lost.tag):
            return [term, following]
    return []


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
