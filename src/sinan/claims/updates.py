"""Decides whether a later statement restates, replaces or conflicts with an earlier one.

In doubt, both are kept.
"""

import re

from sinan.claims.alignment import Alignment, align
from sinan.claims.clauses import read_both
from sinan.claims.comparison import check, compare
from sinan.claims.model import (
    TIME,
    VERB,
    Clause,
    Frame,
    Relation,
    Statement,
    Succession,
    Tag,
    Token,
)
from sinan.claims.swaps import swapped
from sinan.claims.values import Rivalry, adds_a_tool, is_a_choice, is_an_entry, rivalry, takes_over
from sinan.claims.vocabulary import (
    CLASSES,
    CLASSIFIERS,
    FOR_A_WHILE,
    LIGHT,
    SEVERAL,
    TRIAL_SETTINGS,
    key_of,
    stem,
)
from sinan.text.caching import text_cache

_WORDING_ONLY = frozenset(
    {"present", "inverted", "kind", "also", "list", "done", "downward", "ever"}
)
_BOUNDING = frozenset(map(key_of, ("before", "after", "during")))
_PLAIN_TERMS = 9
_MANY = SEVERAL | {key_of("have"), key_of("love")}
_ADDING = frozenset({"can", "member", "ever"})
_TAKE = key_of("take")


def succession(earlier: str, later: str, *, events: bool = False) -> Succession:
    """With `events`, only an arrow or a marked change replaces: things can happen twice."""
    return _succession(earlier, later, events)


@text_cache(4_000_000)
def _succession(earlier: str, later: str, events: bool) -> Succession:
    old, new = read_both(earlier, later)
    if old.spelling == new.spelling:
        return Succession.RESTATES
    if old.keys.isdisjoint(new.keys):
        return Succession.APART
    if _restates(old, new):
        return Succession.RESTATES
    ended = (any(_ends(o, n, events) for n in new.clauses + new.implied) for o in old.clauses)
    if not _lacks_its_main_verb(old) and all(ended):
        return Succession.REPLACES
    relations = (check(earlier, later).relation, check(later, earlier).relation)
    return Succession.CONFLICTS if Relation.CONTRADICTS in relations else Succession.APART


def stands_beside(earlier: str, later: str, *, changed: bool) -> bool:
    """Whether two plain clauses are two facts, however alike. `changed` says that the later one
    has a word of change."""
    old, new = (each.clauses for each in read_both(earlier, later))
    if not len(old) == len(new) == 1 or max(len(old[0].terms), len(new[0].terms)) > _PLAIN_TERMS:
        return False
    found = align(old[0], new[0])
    sides = found.extra, found.missing
    if all(any(t.topical and t.tag is Tag.CODE for t in side) for side in sides):
        return bool(found.pairs) and not changed  # two tickets
    own_subjects = all(any(term.topical for term in side) for side in sides)
    own_values = all(any(not t.topical and t.role != VERB for t in side) for side in sides)
    if own_subjects and (own_values or old[0].negated != new[0].negated):
        return len(found.pairs) >= max(map(len, sides))  # the same sentence about another thing
    if own_subjects or changed or new[0].changed:
        return False
    if all(any(term.role == VERB for term in side) for side in sides):
        return own_values and not all(any(term.measure for term in side) for side in sides)
    # Likes, skills, members and things once done add up.
    return bool(old[0].keys & new[0].keys & _MANY or old[0].marks & new[0].marks & _ADDING)


def chooses_anew(earlier: str, later: str) -> bool:
    """For two arrows of one subject, which names an entry of a list."""
    return all(any(map(is_a_choice, each.clauses)) for each in read_both(earlier, later))


def _lacks_its_main_verb(said: Statement) -> bool:
    """If none is found in "Plans that cost $10 include support", $10 passes for the value."""
    return "which" in said.grammar and any(c.frame is Frame.FRAGMENT for c in said.clauses)


def _restates(old: Statement, new: Statement) -> bool:
    if len(old.clauses) != len(new.clauses):
        return False
    for ours, theirs in zip(old.clauses, new.clauses, strict=True):
        if ours.keys - LIGHT != theirs.keys - LIGHT or ours.negated != theirs.negated:
            return False
        if (ours.marks ^ theirs.marks) - _WORDING_ONLY or ours.moods or theirs.moods:
            return False
        if ours.former or theirs.former:
            return False
        found = align(ours, theirs)
        if found.missing or found.extra or len(found.spare) > 1:
            return False
        if not all(_same_word(*pair) for pair in found.pairs):
            return False
        if any(compare(*each).relation is not Relation.SUPPORTS for each in _both(ours, theirs)):
            return False
        if _order(ours) != _order(theirs) and not _is_recast(found):
            return False
    linked = [[key for key in each.grammar if key not in ("of", "by")] for each in (old, new)]
    return linked[0] == linked[1] and old.wording == new.wording


def _both(one: Clause, other: Clause) -> tuple[tuple[Clause, Clause], ...]:
    return (one, other), (other, one)


def _order(clause: Clause) -> list[tuple[str, bool]]:
    return [(term.key, term.topical) for term in clause.terms]


def _is_recast(found: Alignment) -> bool:
    """Whether only a possessive or the voice moved the words, each side keeping its order."""
    if found.stored.frame is Frame.FRAGMENT or found.claim.frame is Frame.FRAGMENT:
        return False

    def groups(clause: Clause) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for term in clause.terms:
            if term not in found.spare:
                role = term.role if not (term.topical and clause.equates) else "topic"
                grouped.setdefault(role, []).append(term.key)
        if clause.equates:  # the owner first, however it was written
            topic = sorted((t for t in clause.terms if t.topical), key=lambda t: not t.owner)
            grouped["topic"] = [term.key for term in topic]
        return grouped

    return groups(found.stored) == groups(found.claim)


def _same_word(one: Token, other: Token) -> bool:
    """Synonyms are close enough to confirm a claim, but not to drop a memory."""
    if one.measure:
        numeric = one.text[-1].isdecimal() and "." in one.text + other.text  # 3.10 is not 3.1
        return one.key == other.key and not (numeric and one.text != other.text)
    ours, theirs = one.text.casefold(), other.text.casefold()
    return ours == theirs or (one.role == other.role == VERB and stem(ours) == stem(theirs))


def _ends(old: Clause, new: Clause, events: bool) -> bool:
    """Whether the new clause leaves nothing of the old one standing."""
    if old.keys.isdisjoint(new.keys) or {"member", "also"} & (old.marks | new.marks):
        return False
    if old.frame is Frame.ARROW and new.frame is Frame.ARROW:
        return overrides(old, new)
    if old.moods or new.moods or "future" in new.marks - old.marks:
        return False
    declared = new.changed or new.frame is Frame.ARROW
    if events and not declared:
        return False
    if "past" in new.marks and not new.changed:
        return False
    found = align(old, new)
    if compare(new, old).relation is not Relation.CONTRADICTS or swapped(found):
        return False
    ceased = new.negated and new.changed and not old.negated
    extra = [term for term in found.extra if not (ceased and _says_how_often(term))]
    if any(term.topical for term in (*extra, *found.missing)) and not takes_over(found):
        return False
    if any(term.topical and (term.key in CLASSIFIERS or term.owner) for term in found.spare):
        return False
    if any(term.text.lower() in TRIAL_SETTINGS for term in (*extra, *found.missing)):
        return False
    if any(term.key in FOR_A_WHILE or term.key in _BOUNDING for term in found.missing):
        return False
    if any(term.aside for term in old.terms) or ("list" in old.marks and found.extra):
        return False
    if old.negated != new.negated:
        lost = [term for term in extra if term.role != VERB]
        happened = "past" in old.marks and not declared
        return not lost and not happened and (declared or not found.missing)
    if not _is_one_value(found.extra):
        return False
    if new.former:
        return True
    if _may_add_up(found):
        return False
    level = rivalry(found) if found.missing and found.extra else Rivalry.NONE
    history = "past" in old.marks and not old.changed and old.frame is Frame.ACTIVE
    arrowed = old.frame is Frame.ARROW and new.equates and found.extra[-1].tag is not Tag.WORD
    return level is Rivalry.SURE or (
        level is Rivalry.LIKELY and (declared or arrowed) and not history
    )


def _may_add_up(found: Alignment) -> bool:
    """Whether a new value, even one marked as a change, may hold beside the old one."""
    if found.extra and found.missing and not found.missing[0].measure:
        old, new = found.extra[-1], found.missing[-1]
        if {old.link, new.link} == {"in", "on"} and old.role == new.role != TIME:
            return True  # in Python, and on GitHub
        common = all(t.tag is Tag.WORD and t.key in CLASSES for t in found.missing)
        if old.tag is Tag.NAME and common and found.claim.frame is not Frame.ARROW:
            return True  # in Paris, and in a flat
    verb = found.stored.verb
    if verb is None:
        return False
    if verb.key == _TAKE:  # a new medicine seldom ends another
        return not any(term.measure for term in found.extra) and "shift" not in found.claim.marks
    return adds_a_tool(found)


def _says_how_often(term: Token) -> bool:
    return term.role == TIME and term.tag is Tag.WORD


def _is_one_value(terms: list[Token]) -> bool:
    """Several phrases hold several facts, and a new value ends only one of them."""
    return len({(term.role, term.phrase) for term in terms if not term.owner}) == 1


_LONGEST_TAG = 2
_REMARK = re.compile(r"per|see|.+ed")


def overrides(old: Clause, new: Clause) -> bool:
    if not _topic(old) == _topic(new) != []:
        return False
    if is_an_entry(new) and old.negated == new.negated:
        return False
    if new.moods & {"question", "hedge"} or (old.labels | new.labels) - {"limit"}:
        return False
    if _setting(old) != _setting(new) or (_is_provisional(new) and not _is_provisional(old)):
        return False
    tags = _tag(old), _tag(new)
    return not all(tags) or tags[0] == tags[1]


def _topic(clause: Clause) -> list[str]:
    topic = [term for term in clause.terms if term.topical]
    # "Port of the proxy" is "proxy's port"; every other order tells subjects apart.
    if len({term.phrase for term in topic if term.owner}) == 1:
        topic.sort(key=lambda term: not term.owner)
    words = [t.key if t.measure or t.tag is Tag.CODE else t.text.casefold() for t in topic]
    links = [term.role for term in topic if term.role in ("from", "to", "by")]
    return words + links + sorted(clause.topic_grammar)


def _setting(clause: Clause) -> set[str]:
    """Where the value holds: "9090 in staging", "9090 (EU only)", but not "-> staging"."""
    return {
        term.key
        for term in clause.said[1:]
        if (term.bracket and "limit" in clause.labels)
        or (term.text.lower() in TRIAL_SETTINGS and (term.bracket or term.role in ("at", "for")))
    }


def _after_a_figure(clause: Clause) -> list[Token]:
    """Words after a figure qualify it. After a word, they may be the rest of the value."""
    value = clause.said
    return value[1:] if value and value[0].measure else []


def _is_provisional(clause: Clause) -> bool:
    rest = _after_a_figure(clause)
    return any("condition" in clause.moods or term.key in FOR_A_WHILE for term in rest)


def _tag(clause: Clause) -> list[str]:
    """What the figure is for: "30 s (read)"."""
    tag = [term for term in _after_a_figure(clause) if term.bracket]
    remark = any(term.measure or term.link or _REMARK.fullmatch(term.text) for term in tag)
    return [] if remark or len(tag) > _LONGEST_TAG else [term.key for term in tag]
