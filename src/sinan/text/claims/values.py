"""Whether two aligned clauses give different values to something that holds only one."""

from enum import IntEnum

from sinan.text.claims.alignment import Alignment, counted, excludes
from sinan.text.claims.amounts import Amount
from sinan.text.claims.model import OBJECT, SUBJECT, TIME, VERB, Clause, Frame, Tag, Token
from sinan.text.claims.vocabulary import (
    AUTHORED,
    PLACING,
    SEVERAL,
    SINGLE,
    SOLE,
    are_alternatives,
    key_of,
)

_PORT, _HAVE = key_of("port"), key_of("have")


class Rivalry(IntEnum):
    """How surely one value excludes the other."""

    NONE = 0
    LIKELY = 1  # enough to refuse a claim
    SURE = 2  # enough to retire a memory


def rivalry(found: Alignment) -> Rivalry:
    """Judges clauses that each have terms which the other lacks."""
    stored, claim = found.stored, found.claim
    marks = stored.marks | claim.marks
    if not found.pairs or "member" in marks:
        return Rivalry.NONE
    if stored.frame is Frame.ARROW and claim.frame is Frame.ARROW:
        return _of_arrows(found)
    if "also" in marks:
        return Rivalry.NONE
    if all(term.measure for term in found.missing) and any(term.measure for term in found.extra):
        return _of_figures(found)
    return _of_words(found)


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
        (ours, theirs)
        for theirs in found.missing[:8]
        for ours in figures
        if excludes(ours, theirs) and not _count_other_things(found, ours, theirs)
    ]
    if not rivals or any(
        term.topical and not term.aside for term in found.extra if not term.measure
    ):
        return Rivalry.NONE
    if any(_names_something(o, stored) or _names_something(t, claim) for o, t in rivals):
        return Rivalry.NONE
    ours, theirs = rivals[0]
    if ours.tag is Tag.MOMENT and any(t.tag is Tag.AMOUNT and not t.topical for t in claim.terms):
        periodic = len(ours.text) <= 5 and ours.text[:4].isdecimal()
        if periodic and ours.role != OBJECT:  # another year has its own figure
            return Rivalry.NONE
    verb = stored.verb.key if stored.verb else ""
    if verb in SEVERAL and _follows_a_noun(ours, stored) and "only" not in stored.marks:
        return Rivalry.NONE
    is_event = "past" in stored.marks or (stored.verb is not None and verb not in SOLE)
    if len(rivals) < len(found.missing) or theirs.topical or is_event:
        return Rivalry.LIKELY
    return Rivalry.SURE if verb in SOLE or _attribute(stored) & SINGLE else Rivalry.LIKELY


def _count_other_things(found: Alignment, ours: Token, theirs: Token) -> bool:
    noun = counted(theirs, found.claim)
    recorded = next((each for each, claimed in found.pairs if claimed is noun), None)
    listed = "list" in found.stored.marks and counted(ours, found.stored) in found.extra
    return listed and recorded is not None and recorded.phrase != ours.phrase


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
                is_choice = stored.keys & SEVERAL and ours.role not in (VERB, TIME)
                if not is_choice or stored.equates:
                    sure = stored.equates and bool(_attribute(stored) & SINGLE)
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
        if ours_topical != theirs_topical:
            return _of_agents(found, extra)
        return Rivalry.LIKELY if takes_over(found) else Rivalry.NONE
    if stored.verb and claim.verb:
        extra = [term for term in extra if term.role == missing[0].role]
    if not extra or any(t.measure for t in missing) != any(t.measure for t in extra):
        return Rivalry.NONE
    if any(term.measure for term in missing) and not _of_figures(found):
        return Rivalry.NONE
    if "only" in stored.marks:
        return Rivalry.LIKELY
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
        if verb.key in PLACING and missing[0].role in ("at", "from", SUBJECT) and alike:
            return Rivalry.LIKELY
        if verb.key in SEVERAL:
            return Rivalry.NONE
        if stored.verb and claim.verb:
            shared = {ours.key for ours, _ in found.pairs if ours.role != VERB and not ours.topical}
            fixed = named and (shared & SINGLE or any(t.role == "as" for t in stored.terms))
            changed = (stored.changed or claim.changed) and verb.key != _HAVE
            return Rivalry.LIKELY if fixed or changed else Rivalry.NONE
    return _of_equations(found, named=named, alike=alike)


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


def _of_agents(found: Alignment, extra: list[Token]) -> Rivalry:
    """One side names the holder of a role as its value, the other as its subject."""
    plain, acting = found.stored, found.claim
    if any(term.topical for term in extra):
        plain, acting = acting, plain
    if acting.verb is None or plain.frame is Frame.ACTIVE:
        return Rivalry.NONE
    differing = set(found.missing) | set(extra)
    subject = [term for term in acting.terms if term.topical and term.role != TIME]
    if acting.verb.key in AUTHORED and acting.verb.key in plain.keys and subject[0] in differing:
        return Rivalry.LIKELY
    return Rivalry.NONE


def _of_equations(found: Alignment, *, named: bool, alike: bool) -> Rivalry:
    stored, claim = found.stored, found.claim
    if not (stored.equates or claim.equates):
        return Rivalry.NONE
    changed = (stored.changed or claim.changed) and not stored.keys & claim.keys & SEVERAL
    if changed and alike and (named or "shift" in stored.marks | claim.marks):
        return Rivalry.LIKELY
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
        sure = named and "kind" not in stored.marks | claim.marks and "past" not in stored.marks
        return Rivalry.SURE if sure else Rivalry.LIKELY
    if named and (owned or not topic[-1].chinese or len(topic[-1].text) > 1):
        return Rivalry.LIKELY
    return (
        Rivalry.LIKELY if owned and found.missing[0].chinese and topic[-1].verbal else Rivalry.NONE
    )
