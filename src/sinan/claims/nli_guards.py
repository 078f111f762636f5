"""Decides which answers of the entailment model to believe about a record and a claim.

A model is good at wording, and bad at who, how many and whether. It takes one name for another, a
plan for a fact, and a fact about something else for a denial. The parser is good at those, but
only in a brief sentence. So in a longer one, the guards look at words and their neighbours alone.
"""

from difflib import SequenceMatcher
from functools import cached_property
from itertools import combinations, groupby, pairwise, takewhile

import regex

from sinan.claims.alignment import Alignment, align, excludes, implies
from sinan.claims.clauses import read, read_both
from sinan.claims.consequences import without_reason
from sinan.claims.lexer import scan
from sinan.claims.markup import plain
from sinan.claims.model import DENIED, OBJECT, TIME, VERB, Clause, Frame, Statement, Tag, Token
from sinan.claims.names import MOST_TERMS, joined
from sinan.claims.qualifier_checks import (
    SETTINGS,
    other_standing,
    qualifier_mismatch,
    qualifiers,
)
from sinan.claims.quantities import Amount
from sinan.claims.swaps import swapped
from sinan.claims.values import holds_several
from sinan.claims.vocabulary import (
    CLASSIFIERS,
    PEOPLE,
    PRONOUNS,
    RESTRICTIVE,
    SHIFTS,
    SOLE,
    TRIAL_SETTINGS,
    is_personal,
    key_of,
)

_BRIEF_TERMS = 7
_SAME_FRAME = 0.7  # of the words of both, in order
_SENTENCE_END = regex.compile(r"(?<=(?<!\b\p{Lu}\p{Ll}{0,2})[.!?]) (?=[^\p{Ll}])|(?<=。) ?(?=.)")
_ARROW = regex.compile(r"`[^`]*`(*SKIP)(*FAIL)| ?(?:-{1,2}>|=>|→|⇒) ?")
_HAN = regex.compile(r"\p{Han}")
# In these, no name, hedge or denial would be noticed. A lone letter is a symbol: 2 μg.
_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Han}\p{Common}]]{2}", regex.V1)
# The parser doubts a sentence that has these. What it says before or beside them still holds.
_NO_DOUBT = regex.compile(r"(?i)\b(?:decided|agreed) to\b|,否则[^。]*")
_ANYONE = PRONOUNS | set(map(key_of, ("i", "we", "you", "this", "every")))
_EVERY = key_of("every")
_SKIPPED = (Tag.ARTICLE, Tag.STOP)
_EITHER_WAY = (Tag.AND, Tag.COMMA, Tag.COPULA, Tag.ARROW)


class Pair:
    """A record and a claim, of which `check` found neither support nor contradiction."""

    def __init__(self, stored: str, claim: str, replaced: str = "") -> None:
        """What the record `replaced` may supply words and names, but not the value's figures."""
        stored, claim, self._replaced = plain(stored), plain(claim), plain(replaced)
        #: The two as the model should read them.
        self.premise, self.hypothesis = _prose(stored), _prose(claim)
        self._stored, self._claim = joined(stored, claim)
        self._record, self._claimed = read_both(self._stored, self._claim)
        self._ours, self._theirs = _terms(self._record), _terms(self._claimed)
        if replaced:
            self.premise = self._heading() + self.premise

    def _heading(self) -> str:
        """The claim's words from what was replaced. Its old value would read as a denial."""
        earlier = _terms(read_both(*joined(self._replaced, self.hypothesis))[0])
        shared = (term for term in earlier if term.key in self._claimed.keys)
        words = dict.fromkeys(t.text.strip("《》") for t in shared if t.topical or not t.measure)
        chinese = _HAN.search(self._stored)
        return f"关于{''.join(words)}:" if chinese else f"About {' '.join(words)}: "

    @cached_property
    def share(self) -> float:
        """How many of the claim's terms the record has, from 0 to 1. It is 0 if none can judge."""
        unreadable = len(self._ours) + len(self._theirs) > MOST_TERMS or not self._record.clauses
        if unreadable or not self._theirs or _OTHER_SCRIPT.search(self._claim):
            return 0
        return 1 - len(self._lacking) / len(self._theirs)

    @property
    def lacks_a_name(self) -> bool:
        """Whether the claim has a name or an identifier that the record has not."""
        return not all(self._has(term) for term in _exact(self._theirs) if not term.measure)

    @property
    def lacks_a_figure(self) -> bool:
        return not all(self._has(term) for term in self._theirs if term.measure)

    @cached_property
    def brief(self) -> bool:
        return len(self._ours) <= _BRIEF_TERMS

    @cached_property
    def has_the_values(self) -> bool:
        """Whether the record has each name, identifier and figure of the claim."""
        return all(map(self._has, _exact(self._theirs)))

    @property
    def has_a_figure(self) -> bool:
        return any(term.measure for term in _exact(self._theirs))

    @cached_property
    def may_confirm(self) -> bool:
        if not (self.has_the_values and self._is_about_the_claim):
            return False
        if any(DENIED + key in self._record.keys for key in self._claimed.keys):
            return False
        return not any(map(self._says_less, self._alignments))

    @cached_property
    def may_deny(self) -> bool:
        return self._is_about_the_claim and all(
            self._has_the_subject(found.claim) and not self._may_both_hold(found)
            for found in self._alignments
        )

    def _has_the_subject(self, claim: Clause) -> bool:
        """Every word of it, or all but one of three or more."""
        had = [self._has(term) for term in _subject(claim)]
        return had.count(False) <= (len(had) > 2)

    @cached_property
    def guessable(self) -> bool:
        """Whether a model may take a likely guess for a rewording: who owns a flat lives in it."""
        placed = any(term.role == VERB and term.key in SOLE for term in self._lacking)
        easy = not self.has_a_figure and (placed or self.brief)
        return bool(self._lacking) and (easy or self._same_frame)

    @property
    def corroborated(self) -> bool:
        """Whether it is a correction, or both it and the claim deny something."""
        sides = self._record, self._claimed
        return bool(self._replaced) or all(any(c.negated for c in s.clauses) for s in sides)

    @cached_property
    def _same_frame(self) -> bool:
        ours, theirs = ([t.key for t in scan(text)] for text in (self._sentence[0], self._claim))
        return SequenceMatcher(None, ours, theirs, autojunk=False).ratio() >= _SAME_FRAME

    @property
    def clashes(self) -> bool:
        """Whether the words alone show what differs: a figure, a name or a denial."""
        return self.has_another_figure or all(t.tag is not Tag.WORD for t in self._lacking)

    @cached_property
    def _lacking(self) -> list[Token]:
        return [term for term in self._theirs if not self._has(term)]

    @property
    def has_another_figure(self) -> bool:
        return any(excludes(ours, theirs) for ours in self._ours for theirs in self._lacking)

    @cached_property
    def _sentence(self) -> tuple[str, Statement]:
        """The record's sentence that is nearest to the claim, less a reason that adds nothing."""
        sentences = _SENTENCE_END.split(_NO_DOUBT.sub("", self._stored))
        texts = (text for each in sentences for text in (without_reason(each), each))
        read = ((text, read_both(text, self._claim)[0]) for text in dict.fromkeys(texts))
        return max(read, key=lambda each: len(each[1].keys & self._claimed.keys))

    @cached_property
    def _alignments(self) -> list[Alignment]:
        """Each clause of the claim, with the nearest one on record."""
        clauses = self._sentence[1].clauses or self._record.clauses
        pairs = ((_nearest(clauses, theirs), theirs) for theirs in self._claimed.clauses)
        return [align(o.as_written or o, t.as_written or t) for o, t in pairs]

    def _has(self, term: Token) -> bool:
        if term.measure:
            label = _terms(read(self._replaced)) if term.topical else []  # "oven 2"
            return any(_gives(ours, term) for ours in self._ours + label)
        if term.key in self._record.keys and (term.chinese or term.tag is not Tag.NAME):
            return True
        return _spells(f"{self._replaced} {self._stored}", term)

    @cached_property
    def _is_about_the_claim(self) -> bool:
        """Whether the record asserts something of the claim's subject, in the same roles."""
        if not self.share or _exchanged(scan(self._sentence[0]), scan(self._claim)):
            return False
        for found in self._alignments:
            subject = _subject(found.claim)
            if not all(map(self._has, _exact(subject))) or self._is_not_asserted(found):
                return False
            unnamed = self.brief and subject and not any(map(self._has, subject))
            if unnamed or self._has_a_rival_modifier(subject):
                return False
            if self._has_another_subject(found.claim) or self._is_qualified(found):
                return False
            verbs = [theirs.role for ours, theirs in found.pairs if ours.role == VERB]
            reworded = found.stored.frame is Frame.ARROW and found.claim.verb in found.missing
            parsed = (self.brief and not reworded) or (not found.missing and VERB in verbs)
            if (parsed and self._is_swapped(found)) or self._is_narrower(found):
                return False
        return True

    def _is_swapped(self, found: Alignment) -> bool:
        """With a copula, one side may have been read the other way round."""
        claims = (c for c in self._claimed.clauses if found.claim in (c, c.as_written))
        return swapped(found) or any(
            swapped(align(_nearest(self._record.clauses, claim), claim)) for claim in claims
        )

    def _has_a_rival_modifier(self, claimed: list[Token]) -> bool:
        """Whether the claim is about "the search service", and the record "the billing service"."""
        rivals = {
            head.key
            for term, head in pairwise(self._ours)
            if term.phrase == head.phrase and term.key not in self._claimed.keys
        }
        return any(
            term.phrase == head.phrase and head.key in rivals and not self._has(term)
            for term, head in pairwise(claimed)
        )

    def _is_not_asserted(self, found: Alignment) -> bool:
        """A hedge, a plan or a report. A condition counts unless the claim takes it up."""
        if found.stored.marks & {"future", "underway"} and found.claim.marks & {"past", "done"}:
            return True
        labels = _nearest(self._record.clauses, found.claim).labels
        moods = (found.stored.moods | labels) - found.claim.moods
        moods -= {"either", "former", "hedge"} - self._moods_beside(found) - labels
        if moods != {"condition"} or labels:
            return bool(moods)
        parts = groupby(scan(self._sentence[0]), lambda token: token.tag is Tag.COMMA)
        keys = ([token.key for token in part] for _, part in parts)
        part = next((each for each in keys if "condition" in each), ["condition"])
        within = set(part[part.index("condition") + 1 :] or part)  # 的话 ends its clause
        shared = {theirs.key for _, theirs in found.pairs}
        return self.brief or len(shared & within) < 2 or shared <= within

    def _moods_beside(self, found: Alignment) -> set[str]:
        """The moods of the sentence. "Or" and "former" govern only the words beside them."""
        said, tokens = {term.key for term in found.claim.said}, scan(self._sentence[0])
        moods = set()
        for place, token in enumerate(tokens):
            noun = takewhile(lambda each: each.is_content, tokens[place + 1 :])
            near = {"former": noun, "or": tokens[max(place - 2, 0) : place + 4]}.get(token.text)
            if near is None or any(each.key in said for each in near):
                moods.add(token.key)
        return moods

    def _left_over(self, found: Alignment) -> list[Token]:
        return [t for t in found.extra if not t.aside and t.key not in self._claimed.keys]

    def _is_narrower(self, found: Alignment) -> bool:
        """Whether it is about a trial, a part or a deputy of what the claim is about."""
        stored, extra, kept = found.stored, self._left_over(found), dict(found.pairs)
        if any(term.text.lower() in TRIAL_SETTINGS for term in extra):
            return True
        # "Trash is picked up" has other words for the attribute of "trash pickup -> Tuesday".
        worded = [t for t in (*found.missing, *found.spare) if t in found.claim.terms]
        reworded = len(worded) if stored.equates and self.has_a_figure else 0
        reworded = reworded or (stored.equates and found.claim.verb in worded)
        topic = [term for term in _subject(stored) if term in extra]
        if self.brief and len(topic) > reworded and stored.frame is not Frame.FRAGMENT:
            return True
        return any(
            term in extra
            and head in kept
            and term.phrase == head.phrase
            and term.key in RESTRICTIVE
            for term, head in pairwise(stored.terms)
        )

    def _has_another_subject(self, claim: Clause) -> bool:
        """Whether a word beside the claim's subject makes it a relative or a namesake."""
        about = {term.key for term in _subject(claim)}
        bare = self._stored.replace("《", "").lower().replace("》", "")
        for clause in self._sentence[1].clauses:
            terms = [t for t in (clause.as_written or clause).terms if not t.aside]
            for place, (one, other) in enumerate(pairwise(terms)):
                joins = one.phrase == other.phrase and one.topical and other.topical
                capital = one.tag is Tag.NAME or one.text[0].isupper()
                name = joins and capital and not one.chinese and one.key not in CLASSIFIERS
                if one.key in about and other.key not in self._claimed.keys:
                    # "Atlas Mobile", "the Kowalski account", "Mei's sister"
                    noun = other.tag is Tag.WORD and f"the {one.text.strip('《》')}".lower() in bare
                    product = other.tag is Tag.NAME and not is_personal([one.text, other.text])
                    longer = name and (product or noun) and other.text.isascii()
                    owned = not place and one.owner > other.owner and one.role == other.role
                    if longer or owned or (joins and other.key in PEOPLE):
                        return True
                elif other.key in about and one.key not in self._claimed.keys:
                    # "Legacy Atlas"
                    legacy = name and other.tag is Tag.NAME and not is_personal([one.text])
                    if legacy and not one.verbal:
                        return True
        return False

    def _says_less(self, found: Alignment) -> bool:
        stored, claim, extra = found.stored, found.claim, self._left_over(found)
        dated = "past" in stored.marks and any(term.tag is Tag.MOMENT for term in extra)
        standing = claim.equates and "present" in claim.marks and not stored.changed
        if dated and standing and self._lacking:
            return True  # an intern in 2019 is not one now
        if _takes_the_old_value(found) or self._has_a_rival_modifier(claim.said):
            return True
        if "only" in claim.marks - stored.marks and (self.brief or not found.missing):
            return True
        if self._widens(found):
            return True
        if not self.brief:
            ours, theirs = scan(self._sentence[0]), scan(self._claim)
            denied = _denies(ours, self._claimed) != _denies(theirs, self._record)
            return denied and self.share == 1
        if stored.negated != claim.negated and not (found.missing and found.extra):
            return True
        if other_standing(stored, claim) or any(term.key in RESTRICTIVE for term in extra):
            return True
        if self._lacking:
            return False
        # With every word on record, what is missing from this clause is said of something else.
        return not self.has_a_figure if found.missing else bool(qualifier_mismatch(found))

    def _widens(self, found: Alignment) -> bool:
        """Under "not", "few" or "every", a wider word claims more: no poodle is not no dog."""
        stored = found.stored
        downward = "downward" in stored.marks or any(t.key == _EVERY for t in stored.terms[:1])
        dropped = any(term.role != VERB for term in self._left_over(found))
        return downward and dropped and self._same_frame

    def _is_limited(self, found: Alignment) -> bool:
        return any(
            term.key in RESTRICTIVE or not (term.topical or term.role in (VERB, OBJECT))
            for term in self._left_over(found)
        )

    def _is_qualified(self, found: Alignment) -> bool:
        """Whether a setting that the claim drops opens the record, or follows the claim's words."""
        stored, kept = found.stored, dict(found.pairs)
        lacking = [term for term in found.claim.terms if not self._has(term)]
        if stored.equates and all(t in lacking and not t.measure for t in found.claim.said):
            return any(term.link == "for" for term in found.extra)  # "free for students"
        if not self.brief and stored.verb and stored.verb.past and "past" in found.claim.marks:
            return False  # what happened somewhere did happen
        if lacking and (not self.brief or any(t.link or t.role == TIME for t in lacking)):
            return False  # the claim may have the setting in other words
        # A phrase that the claim uses in part is no setting: "with German and French texts".
        links = {ours.link for ours in kept} - {""} if "list" in stored.marks else set()
        settings = [
            term
            for term in qualifiers(found)
            if (term.link in SETTINGS or term.role == TIME)
            and not (term.link in links or term.measure)
        ]
        opening = takewhile(lambda term: term not in kept, stored.terms)
        following = (
            term
            for before, term in pairwise(stored.terms)
            if before in kept or before in found.spare
        )
        return any(term in settings for term in (*opening, *following))

    def _may_both_hold(self, found: Alignment) -> bool:
        stored, claim = found.stored, found.claim
        if stored.negated != claim.negated:
            # What is denied at night is not denied in the day.
            return self.brief and stored.negated and self._is_limited(found)
        figured = self.has_another_figure and all(t.measure or t.verbal for t in self._lacking)
        if figured and not (self.brief and holds_several(found)):
            return False
        if holds_several(found) or (self.brief and not found.missing):
            return True
        # Something else, at a time or in a place that the record does not give.
        roles = {term.role for term in found.missing if not self._has(term)} - {VERB}
        if roles & {TIME, "at"} and roles - {TIME, "at"} and not self.has_another_figure:
            return True
        # Being in Rome this week is no denial of living in Oslo.
        dated = [any(term.role == TIME for term in side) for side in (found.extra, claim.terms)]
        # With one verb, structure has already judged that the two values are no rivals.
        one_verb = any(ours.role == theirs.role == VERB for ours, theirs in found.pairs)
        return self.brief and (dated == [True, False] or one_verb)


def _prose(text: str) -> str:
    return _ARROW.sub("是" if _HAN.search(text) else " is ", text)


def _spells(text: str, term: Token) -> bool:
    """Names are not stemmed, and a word may be part of an identifier, but `a.csv` is not `a`."""
    word = regex.escape(term.text.strip("`《》"))
    if term.chinese:
        return term.text in text
    if term.tag is Tag.CODE:
        return bool(regex.search(rf"(?<![A-Za-z0-9_./-]){word}(?![-./]?[A-Za-z0-9_])", text))
    return bool(regex.search(rf"(?i)(?<![\p{{Latin}}\d]){word}(?![\p{{Latin}}\d])", text))


def _terms(statement: Statement) -> list[Token]:
    terms = (term for clause in statement.clauses for term in (*clause.terms, *clause.former))
    return [term for term in terms if term.key not in _ANYONE]


def _nearest(clauses: tuple[Clause, ...], claim: Clause) -> Clause:
    said = {term.key for term in claim.said}
    return max(clauses, key=lambda c: len(c.keys & claim.keys) + len(c.keys & said))


def _subject(clause: Clause) -> list[Token]:
    terms = (term for term in clause.terms if term.topical and term.key not in _ANYONE)
    return [term for term in terms if term.role != TIME and not term.aside]


def _takes_the_old_value(found: Alignment) -> bool:
    """Whether the claim has the Jira of "replaced Jira with Linear", and not the Linear."""
    stored, claim = found.stored, found.claim
    said = {term.key for term in claim.said}
    if claim.former or not claim.keys.isdisjoint(SHIFTS):
        return False
    new = {term.key for term in stored.terms if term.role in ("to", "with")}
    old = [*stored.former]
    if new and new.isdisjoint(claim.keys) and not stored.keys.isdisjoint(SHIFTS):
        old += (t for t in stored.terms if t.role in ("from", OBJECT) and t.tag is not Tag.WORD)
    return not claim.negated and any(term.key in said - new for term in old)


def _denies(tokens: list[Token], other: Statement) -> bool:
    """Whether a word of denial stands right before a term that the other statement has."""
    said = [token for token in tokens if token.is_content or token.tag is Tag.NOT]
    return any(token.negative and token.key in other.keys for token in said) or any(
        before.tag is Tag.NOT and token.key in other.keys for before, token in pairwise(said)
    )


def _gives(ours: Token, claimed: Token) -> bool:
    """Whether it is the same figure. Its bound is left to the model: "up to 45" and "45"."""
    one, other = ours.measure, claimed.measure
    amounts = [each for each in (one, other) if isinstance(each, Amount)]
    exact = {amount.bounded("=") for amount in amounts}
    if len(amounts) == 2 and len(exact) == 1 and not exact.isdisjoint(amounts):
        return True
    for bare, full in ((ours.text, claimed.text), (claimed.text, ours.text)):
        if bare.isdecimal() and regex.findall(r"[\d.]+", full) == [bare]:
            return True  # "at 10" and "10am"
    return ours.key == claimed.key or implies(ours, claimed)


def _is_an_article(term: Token) -> bool:
    return term.text == "A" or (term.text[0] == "一" and term.key == "=1 count")


def _exact(terms: list[Token]) -> list[Token]:
    """Names, identifiers and figures, which no other wording can stand for.

    The segmenter cuts a Chinese name that it does not know into single characters.
    """
    exact = [term for term in terms if term.tag is not Tag.WORD and not _is_an_article(term)]
    lone = takewhile(lambda t: t.chinese and len(t.text) == 1 and not t.verbal, terms)
    name = "".join(term.text for term in lone if term.phrase == terms[0].phrase)
    return [*exact, Token(Tag.NAME, name, name, chinese=True)] if len(name) > 1 else exact


def _exchanged(ours: list[Token], theirs: list[Token]) -> bool:
    """Whether two terms have each taken the other's place, between the same neighbours."""
    ours, theirs = ([t for t in side if t.tag not in _SKIPPED] for side in (ours, theirs))

    def neighbours(tokens: list[Token]) -> dict[str, tuple[str, str]]:
        keys = ["", *(token.key for token in tokens), ""]
        return {t.key: (keys[i], keys[i + 2]) for i, t in enumerate(tokens) if t.is_content}

    before, after = neighbours(ours), neighbours(theirs)
    place = {token.key: index for index, token in enumerate(ours)}
    for one, other in combinations(sorted(before.keys() & after.keys(), key=place.__getitem__), 2):
        if before[one] == after[other] != after[one] == before[other]:
            between = ours[place[one] + 1 : place[other]]
            if any(token.tag not in _EITHER_WAY for token in between[:1] + between[-1:]):
                return True
    return False
