"""Which terms of a claim a stored clause also has, and which are left over on each side."""

from dataclasses import dataclass
from itertools import groupby

from sinan.claims.model import (
    OBJECT,
    TIME,
    VERB,
    Clause,
    Frame,
    Tag,
    Token,
)
from sinan.claims.quantities import Amount, Moment
from sinan.claims.vocabulary import CLASSES, CLASSIFIERS, LIGHT, RESULTING, key_of

_PEOPLE = key_of("people")
_LAPSES = frozenset(map(key_of, ("timeout", "expire")))
_DATING = frozenset(map(key_of, ("schedule", "hold event", "happen", "fall", "set", "安排", "定")))
_MOVED_TO = frozenset(
    map(key_of, ("host", "locate", "store", "run", "运行", "live", "headquarters", "hold event"))
)
_SWITCHED_TO = frozenset(map(key_of, ("use", "take", "name")))
_MOST_FIGURES = 24  # beyond this many, figures match only when equal


@dataclass(slots=True)
class Alignment:
    """`missing` is what only the claim says and `extra` what only the record says.

    Words that merely join the others are in neither, but in `spare`.
    """

    stored: Clause
    claim: Clause
    pairs: list[tuple[Token, Token]]  # stored, then claimed; in the claim's order
    missing: list[Token]
    extra: list[Token]
    spare: list[Token]


def align(stored: Clause, claim: Clause) -> Alignment:
    waiting: dict[str, list[Token]] = {}
    for term in stored.terms:
        waiting.setdefault(term.key, []).append(term)
    partners: dict[Token, Token] = {}
    # A repeated word goes first to the same side of the clause.
    for strict in (True, False):
        for term in claim.terms:
            if term in partners:
                continue
            for other in waiting.get(term.key, ())[:8]:
                if (not strict or other.topical == term.topical) and _same(other, term):
                    partners[term] = other
                    waiting[term.key].remove(other)
                    break
    taken = set(partners.values())
    extra = [term for term in stored.terms if term not in taken]
    missing = [term for term in claim.terms if term not in partners]
    _pair_figures(extra, missing, partners)
    if any(term.chinese for term in missing):
        _pair_characters(extra, missing, partners)
    pairs = [(partners[term], term) for term in claim.terms if term in partners]
    found = Alignment(stored, claim, pairs, missing, extra, [])
    _set_aside_links(found)
    return found


def _same(one: Token, other: Token) -> bool:
    """Names are not stemmed: Williams is not William."""
    if one.tag is other.tag is Tag.NAME and not one.chinese:
        return one.text.lower() == other.text.lower() or one.key in CLASSES
    return True


def implies(stored: Token, claimed: Token) -> bool:
    ours, theirs = _comparable(stored, claimed)
    if isinstance(ours, Amount) and isinstance(theirs, Amount):
        return ours.implies(theirs)
    return isinstance(ours, Moment) and isinstance(theirs, Moment) and ours.implies(theirs)


def excludes(stored: Token, claimed: Token) -> bool:
    ours, theirs = _comparable(stored, claimed)
    if isinstance(ours, Amount) and isinstance(theirs, Amount):
        return ours.excludes(theirs)
    return isinstance(ours, Moment) and isinstance(theirs, Moment) and ours.excludes(theirs)


def _comparable(one: Token, other: Token) -> tuple[Amount | Moment | None, Amount | Moment | None]:
    """Beside a date, a bare number of four digits is a year."""

    def dated(token: Token) -> Amount | Moment | None:
        is_year = len(token.text) == 4 and token.text.isdecimal()
        return Moment(year=int(token.text)) if is_year else token.measure

    if Tag.MOMENT in (one.tag, other.tag):
        return dated(one), dated(other)
    return one.measure, other.measure


def _pair_figures(extra: list[Token], missing: list[Token], partners: dict[Token, Token]) -> None:
    figures = [term for term in extra if term.measure][:_MOST_FIGURES]
    for term in [term for term in missing if term.measure][:_MOST_FIGURES]:
        for other in figures:
            if other in extra and (implies(other, term) or _same_figure(other, term)):
                partners[term] = other
                extra.remove(other)
                missing.remove(term)
                break


def _same_figure(stored: Token, claimed: Token) -> bool:
    """A unit may go unsaid where it is obvious, as in an age or a room number."""
    ours, theirs = stored.measure, claimed.measure
    if not isinstance(ours, Amount) or not isinstance(theirs, Amount) or ours.bound != theirs.bound:
        return False
    bare, full = (ours, theirs) if ours.dimension == "count" else (theirs, ours)
    if bare.dimension != "count":
        return False
    if full.dimension == "months":
        return full.value == 12 * bare.value and "month" not in stored.text + claimed.text
    obvious = full.dimension.startswith(("label", "score", "yuan", "celsius"))
    return obvious and full.value == bare.value


def _pair_characters(
    extra: list[Token], missing: list[Token], partners: dict[Token, Token]
) -> None:
    """Pairs runs of the same characters that the segmenter cut in different places."""

    def runs(terms: list[Token]) -> dict[str, list[Token]]:
        grouped = (list(run) for _, run in groupby(terms, lambda term: term.phrase))
        return {"".join(t.text for t in run): run for run in grouped if run[0].chinese}

    ours = runs(extra)
    for text, run in runs(missing).items():
        if text in ours:
            partners |= dict.fromkeys(run, ours[text][0])
            missing[:] = [term for term in missing if term not in run]
            extra[:] = [term for term in extra if term not in ours[text]]


def _set_aside_links(found: Alignment) -> None:
    stored, claim = found.stored, found.claim
    ours = stored.verb if stored.verb in found.extra else None
    theirs = claim.verb if claim.verb in found.missing else None
    spare = found.spare
    if ours and theirs:
        if {ours.key, theirs.key} <= _DATING and any(t.tag is Tag.MOMENT for t in claim.terms):
            spare += (ours, theirs)
    elif ours and _only_links(ours, claim, stored):
        spare.append(ours)
    elif theirs and _only_links(theirs, stored, claim):
        # "Is popular in Cork" has a predicate of its own, which "lives" cannot stand for.
        first = next((term for term in stored.terms if not term.topical), None)
        if not (
            first in found.extra
            and first
            and first.tag is Tag.WORD
            and stored.frame is Frame.COPULA
            and not first.chinese
            and len(found.missing) == 1
        ):
            spare.append(theirs)
    for terms, others, clause in (
        (found.missing, found.extra, claim),
        (found.extra, found.missing, stored),
    ):
        # "Size" against "colour" is another attribute, and neither can be spared.
        rivals = {t.topical for t in others if t.tag is Tag.WORD and t.role not in (VERB, TIME)}
        for term in terms[:_MOST_FIGURES]:
            contested = (
                term.topical in rivals
                and term.key != _PEOPLE
                and not term.verbal
                and term.role != TIME
            )
            if not contested and _only_classifies(term, clause):
                spare.append(term)
    dropped = set(spare)
    found.missing = [term for term in found.missing if term not in dropped]
    found.extra = [term for term in found.extra if term not in dropped]


def _only_links(verb: Token, other: Clause, own: Clause) -> bool:
    """Whether a verb adds nothing to what the other clause says without it."""
    if "shift" in other.marks:
        if any(term.measure or term.role == TIME for term in other.terms):
            return verb.key in RESULTING or verb.key in LIGHT
        return verb.key in (_MOVED_TO if "moved" in other.marks else _SWITCHED_TO)
    if verb.key not in LIGHT:
        return False
    if other.verb is not None:
        return other.verb.key in own.keys
    # "Has a doctor" is not "is a doctor": the other must name an attribute, a place or a figure.
    return "kind" not in other.marks and (
        sum(term.topical for term in other.terms) > 1
        or any(term.measure or term.role == "at" for term in other.terms)
    )


def _only_classifies(term: Token, clause: Clause) -> bool:
    if term.text.lower() == "our":
        return True
    if term.key == "after":
        return not _LAPSES.isdisjoint(clause.keys) and any(t.measure for t in clause.terms[-3:])
    if term.key in CLASSIFIERS:
        if term.topical:
            return sum(each.topical for each in clause.terms) > 1
        beside = [
            t for t in clause.terms[:40] if not t.topical and t is not term and t.role != VERB
        ]
        return any(each.tag is not Tag.WORD for each in beside)
    return term.chinese and term.key == "=1 count" and term.role == OBJECT
