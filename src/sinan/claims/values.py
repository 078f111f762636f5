"""Whether two aligned clauses give different values to something that holds only one."""

import re
from enum import IntEnum

from sinan.claims.alignment import Alignment, excludes
from sinan.claims.model import (
    ATTRIBUTE,
    OBJECT,
    SUBJECT,
    TIME,
    VERB,
    Clause,
    Frame,
    Tag,
    Token,
)
from sinan.claims.quantities import Amount
from sinan.claims.vocabulary import (
    AUTHORED,
    CLASSIFIERS,
    COLLECTIVES,
    ENTRIES,
    LIGHT,
    PEOPLE,
    PLACING,
    PRONOUNS,
    RESULTING,
    SEVERAL,
    SINGLE,
    SINGLING,
    SOLE,
    TIMES,
    are_alternatives,
    key_of,
)
from sinan.text.lexicon import is_everyday

_PORT, _HAVE, _WORK, _USE = map(key_of, ("port", "have", "work", "use"))
_WORKING = {"in": "place", "on": "task"}  # otherwise the employer
_PREFERENCE = key_of("preference")
_WHOSE = frozenset(map(key_of, ("user", "customer", "client", "team", "personal", "general")))
_HEAD_ROLES = (SUBJECT, ATTRIBUTE, OBJECT)
_QUALITY = re.compile(
    r"(?:ing|ble|ive|ous|ful|less|al|ic|ent|ant|y|ish|ile|ure|ete|ate|proof|free)$"
)
_PERSONAL = PRONOUNS | {key_of("i"), key_of("we"), key_of("you")}
_OPEN_ENDED = frozenset(
    map(key_of, ("have", "use", "fix", "call", "review", "test", "cite", "chair", "调用", "主持"))
)


class Rivalry(IntEnum):
    """How surely one value excludes the other."""

    NONE = 0
    LIKELY = 1  # enough to refuse a claim
    SURE = 2  # enough to retire a memory


def rivalry(found: Alignment) -> Rivalry:
    """Judges clauses that each have terms which the other lacks."""
    stored, claim = found.stored, found.claim
    marks = stored.marks | claim.marks
    if not found.pairs or "member" in marks or is_an_entry(stored) or is_an_entry(claim):
        return Rivalry.NONE
    if stored.frame is Frame.ARROW and claim.frame is Frame.ARROW:
        return _of_arrows(found)
    if "also" in marks:
        return Rivalry.NONE
    if all(term.measure for term in found.missing) and any(term.measure for term in found.extra):
        return _of_figures(found)
    return _of_words(found)


def is_an_entry(clause: Clause) -> bool:
    """Whether an arrow gives one of several values: `Anna allergy -> peanuts`, `TODO -> ...`."""
    if clause.frame is not Frame.ARROW or all(term.measure for term in clause.said):
        return False
    topic = [term for term in clause.terms if term.topical and not term.aside]
    nouns = [term for term in topic if not term.owner and term.role in _HEAD_ROLES]
    single = "only" in clause.marks or any(term.key in SINGLING for term in topic)
    return bool(nouns) and nouns[-1].key in ENTRIES and not single


def is_a_choice(clause: Clause) -> bool:
    """Whether an arrow gives the preference in one matter, as `seat preference -> aisle` does and
    `user preference -> tea` does not. It seldom has several values."""
    words = {t.key for t in clause.terms if t.topical and t.tag is Tag.WORD and not t.owner}
    return _PREFERENCE in words and bool(words - {_PREFERENCE} - _WHOSE - PEOPLE)


def _of_arrows(found: Alignment) -> Rivalry:
    if any(term.topical for term in (*found.missing, *found.extra)):
        return Rivalry.NONE
    if any(ours.topical != theirs.topical for ours, theirs in found.pairs):
        return Rivalry.NONE
    if len(found.missing) == len(found.extra) == 1:
        ours, theirs = found.extra[0], found.missing[0]
        vaguer = ours.tag is theirs.tag is Tag.MOMENT or (
            isinstance(ours.measure, Amount) and ours.measure.bound != "="
        )
        if vaguer and not excludes(ours, theirs):
            return Rivalry.NONE
    return Rivalry.SURE


def _of_figures(found: Alignment) -> Rivalry:
    stored, claim = found.stored, found.claim
    figures = [term for term in found.extra if term.measure][:8]
    rivals = [
        (ours, theirs) for theirs in found.missing[:8] for ours in figures if excludes(ours, theirs)
    ]
    words = [term for term in found.extra if not (term.measure or term.aside)]
    if not rivals or any(term.topical or "list" in stored.marks for term in words):
        return Rivalry.NONE
    if any(_names_something(o, stored) or _names_something(t, claim) for o, t in rivals):
        return Rivalry.NONE
    ours, theirs = rivals[0]
    if ours.tag is Tag.MOMENT and any(t.tag is Tag.AMOUNT and not t.topical for t in claim.terms):
        periodic = len(ours.text) <= 5 and ours.text[:4].isdecimal()
        if periodic and ours.role != OBJECT:  # another year has its own figure
            return Rivalry.NONE
    verb = stored.verb.key if stored.verb else ""
    many = verb in SEVERAL or (verb in _OPEN_ENDED and verb not in LIGHT)
    if many and _follows_a_noun(ours, stored) and "only" not in stored.marks:
        return Rivalry.NONE
    is_event = "past" in stored.marks or (stored.verb is not None and verb not in SOLE)
    if len(rivals) < len(found.missing) or theirs.topical or is_event:
        return Rivalry.LIKELY
    return Rivalry.SURE if verb in SOLE or _holds_one(stored) else Rivalry.LIKELY


def _follows_a_noun(figure: Token, clause: Clause) -> bool:
    index = clause.terms.index(figure)
    before = clause.terms[index - 1]
    bare = isinstance(figure.measure, Amount) and figure.measure.dimension == "count"
    labelled = index > 0 and before.phrase == figure.phrase and figure.text[-1].isdecimal()
    return bare and (labelled or _PORT in clause.keys)


def _names_something(figure: Token, clause: Clause) -> bool:
    """Whether a figure picks out the subject, as in "room 12", and so is no value."""
    if not figure.topical or figure.aside:
        return False
    if clause.equates or figure.owner:
        return True
    if isinstance(figure.measure, Amount):
        if figure.measure.dimension.startswith("label") or _follows_a_noun(figure, clause):
            return True
        if clause.terms[-1].chinese and figure.text.isdecimal():
            return True  # a count would have its measure word
        return figure.chinese and figure is clause.terms[0] and figure.measure.dimension != "count"
    return not figure.chinese and figure.role == TIME and figure.text.isascii()


def _attribute(clause: Clause) -> set[str]:
    return {term.key for term in clause.terms if term.topical and not term.owner}


def _is_named(terms: list[Token]) -> bool:
    """Unknown Chinese names come out of the segmenter as single characters."""
    singles = len(terms) > 1 and all(term.chinese and len(term.text) == 1 for term in terms[:2])
    return singles or any(term.tag is not Tag.WORD or term.text[0].isupper() for term in terms)


def _of_words(found: Alignment) -> Rivalry:
    stored, claim, missing = found.stored, found.claim, found.missing
    if len(missing) == 1:
        theirs = missing[0]
        for ours in found.extra:
            opposed = are_alternatives(ours.key, theirs.key) and not (
                ours.topical or theirs.topical
            )
            if opposed and not any(term.topical and not term.aside for term in found.extra):
                has = stored.verb is not None and stored.verb.key == _HAVE
                is_choice = has or (stored.keys & SEVERAL and ours.role not in (VERB, TIME))
                if not is_choice or stored.equates:
                    sure = "past" not in stored.marks and _holds_one(stored)
                    return Rivalry.SURE if sure else Rivalry.LIKELY
    if any(term.role == VERB for term in (*missing, *found.extra)):
        return Rivalry.NONE
    if len({term.role for term in missing} - {TIME}) > 1:
        return Rivalry.NONE
    extra = [term for term in found.extra if not term.aside]
    ours_topical = any(term.topical for term in extra)
    theirs_topical = any(term.topical for term in missing)
    verb = stored.verb or claim.verb
    if not extra:
        return Rivalry.NONE
    if ours_topical or theirs_topical:
        return Rivalry.LIKELY if takes_over(found) else Rivalry.NONE
    if stored.verb and claim.verb:
        place = {missing[0].role, "at", "for"} if stored.verb.key == _WORK else {missing[0].role}
        extra = [term for term in extra if term.role in place]
        if stored.verb.key == _WORK:
            respect = _WORKING.get(missing[0].link)
            extra = [t for t in extra if _WORKING.get(t.link) == respect != "task"]
    if not extra:
        return Rivalry.NONE
    if all(term.key in TIMES for term in missing) != all(term.key in TIMES for term in extra):
        return Rivalry.NONE  # a move to Friday is no move to another room
    coded = all(
        t.tag is Tag.CODE or t.text.replace(".", "").isdecimal() for t in (*missing, *extra)
    )
    figured = [any(term.measure for term in side) for side in (missing, extra)]
    if (figured[0] != figured[1] and not coded) or (all(figured) and not _of_figures(found)):
        return Rivalry.NONE
    if any(theirs.measure and theirs.phrase == missing[0].phrase for _, theirs in found.pairs):
        return Rivalry.NONE  # "room 5" and "level 5" are different attributes
    if adds_a_tool(found):
        return Rivalry.NONE
    named = _is_named(missing) and _is_named(extra)
    alike = _is_named(missing) == _is_named(extra) or missing[0].chinese
    if any(ours.role == VERB or theirs.role == VERB for ours, theirs in found.pairs) and verb:
        if Frame.ARROW in (stored.frame, claim.frame) and alike:
            return Rivalry.LIKELY
        if verb.key in SOLE and alike and missing[0].role != TIME:
            return (
                Rivalry.SURE
                if named and missing[0].role in ("at", OBJECT, "to")
                else Rivalry.LIKELY
            )
        if missing[0].role == SUBJECT and verb.key in AUTHORED and alike:
            return Rivalry.LIKELY
        if verb.key in PLACING and missing[0].role in ("at", "from", "for", SUBJECT) and alike:
            return Rivalry.LIKELY
        if verb.key in SEVERAL:
            return Rivalry.NONE
        if named and verb.key not in _OPEN_ENDED and (coded or missing[0].role == SUBJECT):
            return Rivalry.LIKELY
        if stored.verb and claim.verb:
            shared = {ours.key for ours, _ in found.pairs if ours.role != VERB and not ours.topical}
            fixed = named and (shared & SINGLE or any(t.role == "as" for t in stored.terms))
            changed = (stored.changed or claim.changed) and verb.key in RESULTING
            return Rivalry.LIKELY if fixed or changed else Rivalry.NONE
    return _of_equations(found, named=named, alike=alike)


def holds_several(found: Alignment) -> bool:
    """Whether both speak of something that is known to hold many values at once."""
    marks = found.stored.marks | found.claim.marks
    shared = {ours.key for ours, _ in found.pairs}
    many = bool(marks & {"also", "member"} or shared & (SEVERAL | _OPEN_ENDED))
    return (many or adds_a_tool(found) or is_an_entry(found.stored)) and "only" not in marks


def adds_a_tool(found: Alignment) -> bool:
    """A team that now uses one tool has dropped no other, unless both have one purpose."""
    uses = any(clause.verb and clause.verb.key == _USE for clause in (found.stored, found.claim))
    return uses and COLLECTIVES.issuperset(o.key for o, _ in found.pairs if o.key != _USE)


def takes_over(found: Alignment) -> bool:
    """Whether a marked change gives a role to someone else: "Mei now leads the audit"."""
    stored, claim = found.stored, found.claim
    differing = (*found.missing, *found.extra)
    return (
        (stored.changed or claim.changed)
        and stored.verb is not None
        and stored.verb.key in AUTHORED & SINGLE & claim.keys
        and all(term.role == SUBJECT for term in differing)
        and any(theirs.role == OBJECT for _, theirs in found.pairs)
    )


def _is_same_respect(found: Alignment, *, named: bool) -> bool:
    """Whether a marked change is to what the other clause gives: a move changes no job."""
    both = (found.stored, found.claim)
    if any(clause.verb for clause in both):  # a verb that the change leads to
        return True
    if all("moved" in c.marks or any(t.role == "at" for t in c.terms) for c in both):
        return True
    head = _head(found.stored)
    if head is None or head.tag is not Tag.WORD or head.key in PEOPLE or head.key in _PERSONAL:
        return False
    if head.key in SINGLE or any(clause.frame is Frame.ARROW for clause in both):
        return True
    marks = found.stored.marks | found.claim.marks
    placed = any(term.role == "at" for term in (*found.missing, *found.extra))
    return "moved" not in marks and not placed and (named or "shift" in marks)


def _head(clause: Clause) -> Token | None:
    """The noun that names the attribute, or else the subject."""
    nouns = [t for t in clause.terms if t.topical and not t.owner and t.role in _HEAD_ROLES]
    return nouns[-1] if nouns else None


def _holds_one(clause: Clause) -> bool:
    head = _head(clause)
    return head is not None and (head.key in SINGLE or bool(_attribute(clause) & SINGLING))


def _is_a_thing(terms: list[Token]) -> bool:
    """Whether the value looks like a noun. Qualities add up, where things exclude one another."""
    last = terms[-1].text
    return terms[-1].chinese or not (is_everyday(last) or terms[-1].past or _QUALITY.search(last))


def _of_equations(found: Alignment, *, named: bool, alike: bool) -> Rivalry:
    stored, claim = found.stored, found.claim
    if not (stored.equates or claim.equates):
        return Rivalry.NONE
    changed = (stored.changed or claim.changed) and not stored.keys & claim.keys & SEVERAL
    if changed:
        return Rivalry.LIKELY if alike and _is_same_respect(found, named=named) else Rivalry.NONE
    if Frame.ARROW in (stored.frame, claim.frame):
        return Rivalry.LIKELY if alike else Rivalry.NONE
    equation = stored if stored.equates else claim
    attribute = _attribute(equation)
    if stored.keys & claim.keys & SEVERAL and not attribute & SINGLE:
        return Rivalry.NONE
    roles = {term.role for term in (*found.missing, *found.extra)}
    if roles == {"at"} or roles == {"from"}:
        return Rivalry.LIKELY if "kind" not in equation.marks else Rivalry.NONE
    topic = [term for term in equation.terms if term.topical]
    owned = any(term.owner for term in topic)
    if not topic or (not owned and topic[-1].tag is not Tag.WORD) or roles - {OBJECT, "at", TIME}:
        return Rivalry.NONE
    if attribute & SINGLE and alike:
        lasting = not {"kind", "past"} & (stored.marks | claim.marks)
        sure = named and lasting and _holds_one(equation)
        return Rivalry.SURE if sure else Rivalry.LIKELY
    if named and (owned or topic[-1].key in CLASSIFIERS or len(topic[-1].text) > 1):
        return Rivalry.LIKELY
    things = _is_a_thing(found.missing) and _is_a_thing(found.extra)
    plain = topic[-1].key not in PEOPLE and (owned or not topic[-1].chinese)
    return Rivalry.LIKELY if things and plain and "kind" not in equation.marks else Rivalry.NONE
