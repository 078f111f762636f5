"""One clause: its verb, its polarity, and the role of each of its terms."""

from dataclasses import replace

from sinan.claims.model import (
    ATTRIBUTE,
    DENIED,
    OBJECT,
    SUBJECT,
    TIME,
    VERB,
    Clause,
    Frame,
    Tag,
    Token,
)
from sinan.claims.pivots import BEFORE_A_NOUN, POSSESSIVES, pivot_of, restriction_in
from sinan.claims.quantities import Amount
from sinan.claims.vocabulary import PRONOUNS, SHIFTS, TIMES, key_of

_MOVE = key_of("move")

_TRANSFERS = frozenset(map(key_of, ("buy", "borrow", "receive", "rent")))
_BOUNDING = frozenset(
    map(key_of, ("seldom", "rarely", "hardly", "few", "exactly", "refuse", "很少", "极少", "恰好"))
)
_TELLING = ("was", "did", "by")
_PROGRESS = {"being": "underway", "正在": "underway", "已": "done", "已经": "done", "了": "done"}


def clause_of(tokens: list[Token]) -> Clause:
    """The clause that these tokens make. Sets each token's place in it."""
    invertible = any(token.tag is Tag.COPULA for token in tokens)
    untouched = [replace(token) for token in tokens] if invertible else []
    clause = _reading(tokens, inverting=True)
    if "inverted" in clause.marks:
        clause.as_written = _reading(untouched, inverting=False)
    return clause


def _reading(tokens: list[Token], *, inverting: bool) -> Clause:
    pivot = pivot_of(tokens)
    frame, verb, marks = _predicate(tokens, pivot)
    _spell_out(restriction_in(tokens[: pivot or 0]))
    if pivot is None:
        pivot = next(
            (i for i, t in enumerate(tokens) if i and (t.measure or t.tag is Tag.PREPOSITION)),
            len(tokens),
        )
        frame = Frame.COPULA if pivot < len(tokens) and tokens[0].chinese else frame
    clause = Clause(frame, verb=verb)
    _place(clause, tokens, pivot)
    negations = [token for token in tokens if token.tag is Tag.NOT and not token.aside]
    if any(token.text.lower() in ("neither", "nor") for token in negations):
        negations = negations[:1]
    flips = len(negations) + sum(term.negative for term in clause.terms if _flips(term, clause))
    clause.negated = flips % 2 == 1
    marks |= {token.key for token in tokens if token.tag is Tag.MARK}
    marks |= {"now"} if any(token.key == "ceased" for token in negations) else set()
    marks |= {"list"} if any(token.tag is Tag.AND for token in tokens) else set()
    marks |= {"none"} if negations and negations[0] is tokens[0] else set()
    marks |= {"ever"} if any(t.text == "过" for t in tokens) else set()
    marks |= {"downward"} if negations or any(map(_bounds, tokens)) else set()
    marks |= {_PROGRESS[token.text] for token in tokens if token.text in _PROGRESS}
    if clause.negated and tokens[-1].text == "了" and any(t.text == "不" for t in negations):
        marks.add("now")
    clause.moods = _moods(tokens)
    if frame is Frame.COPULA and inverting:
        marks |= _orient(clause, tokens, pivot)
    if clause.equates:
        _find_attribute(clause)
    marks |= _shift(clause)
    if replaced := [term for term in clause.terms if term.role == "instead"]:
        clause.former = replaced
        clause.terms = [term for term in clause.terms if term.role != "instead"]
    if clause.verb:
        _turn(clause, clause.verb)
    if frame is Frame.ARROW:
        small = (
            t
            for t in tokens[:pivot]
            if not t.is_content and (t.tag not in BEFORE_A_NOUN or t.key == "a")
        )
        clause.topic_grammar = tuple(token.text.lower() for token in small)
    clause.marks = frozenset(marks)
    clause.keys = frozenset(term.key for term in clause.terms)
    return clause


def _bounds(token: Token) -> bool:
    """Under such a word, as under a denial, a narrower statement does not imply a wider one:
    who seldom wears a black hat may often wear a hat."""
    capped = isinstance(token.measure, Amount) and token.measure.bound[0] == "<"
    return capped or key_of(token.text.lower()) in _BOUNDING


def _moods(tokens: list[Token]) -> frozenset[str]:
    """Between commas, "if QA passes" is about the clause, but "who thinks a lot" is not."""
    outside = [token for token in tokens if not token.bracket]  # the rest is read as labels
    describes = any(token.aside and token.tag is Tag.RELATIVE for token in outside)
    reaching = () if describes else ("hedge", "condition", "report")
    moods = (token for token in outside if token.tag is Tag.MOOD)
    return frozenset(mood.key for mood in moods if not mood.aside or mood.key in reaching)


def _spell_out(restriction: list[Token]) -> None:
    """Makes its denial, tense and voice terms of the subject: they are not the main verb's."""
    for token in restriction:
        english = not token.chinese
        if token.tag is Tag.NOT or (english and (token.tag is Tag.MARK or token.key in _TELLING)):
            token.tag = Tag.WORD
        elif english and token is restriction[0] and token.past:
            token.key = f"did {token.key}"


def _flips(term: Token, clause: Clause) -> bool:
    """Whether a word such as "failed" negates its clause. Otherwise its key is marked."""
    if not term.negative:
        return False
    is_last = term is clause.terms[-1]
    if not term.topical or term is clause.verb or is_last:
        return True
    term.key, term.negative = "!" + term.key, False
    return False


def _predicate(tokens: list[Token], pivot: int | None) -> tuple[Frame, Token | None, set[str]]:
    if pivot is None:
        return Frame.FRAGMENT, None, set()
    head = tokens[pivot]
    if head.tag is Tag.ARROW:
        return Frame.ARROW, None, set()
    if head.chinese:
        if head.tag is Tag.COPULA:
            return Frame.COPULA, None, set()
        passive = any(token.key == "by" for token in tokens[:pivot])
        return Frame.PASSIVE if passive else Frame.ACTIVE, head, set()
    marks = {"past" if head.past or head.key in ("was", "did") else "present"}
    copula, verb = head.tag is Tag.COPULA, head if head.is_content else None
    if verb is not None and head.text not in ("has", "have", "had"):
        return Frame.ACTIVE, verb, marks
    for token in tokens[pivot + 1 :]:
        if token.tag is Tag.WORD and not (token.text.endswith("ly") and token is not tokens[-1]):
            progressive = copula and token.text.partition(" ")[0].endswith("ing")
            relational = copula and (" " in token.text or token.text in ("due", "allergic"))
            if token.past or progressive or relational or (head.tag is Tag.AUXILIARY):
                if verb:
                    verb.tag, marks = Tag.AUXILIARY, set() if copula else {"ever"}
                passive = copula and token.past
                return Frame.PASSIVE if passive else Frame.ACTIVE, token, marks
            break
        if token.tag is Tag.COPULA:
            copula = True
        elif token.tag not in (Tag.NOT, Tag.MARK, Tag.FILLER, Tag.MOOD, Tag.WORD):
            break
    if copula and verb:
        verb.tag, verb = Tag.AUXILIARY, None
    return Frame.ACTIVE if verb else Frame.COPULA, verb, marks


def _place(clause: Clause, tokens: list[Token], pivot: int) -> None:
    """Groups the terms into phrases, each with the role that its position or preposition gives."""
    role, phrase, aside, owned, topical = SUBJECT, 0, False, False, True
    link = ""
    _mark_brackets(tokens)
    for index, token in enumerate(tokens):
        if index == pivot or token is clause.verb:
            role, phrase, aside, owned, topical = OBJECT, phrase + 1, False, False, False
        token.aside = aside or bool(token.bracket)
        if token.is_content:
            token.role, token.phrase, token.topical, token.owner = role, phrase, topical, owned
            token.link = link
            if token is clause.verb:
                token.role, phrase = VERB, phrase + 1
            elif role in (SUBJECT, OBJECT, "at") and (
                token.key in TIMES or token.tag is Tag.MOMENT
            ):
                token.role = TIME
            if token.text.lower() in POSSESSIVES:
                token.owner, phrase = True, phrase + 1
            resumes = token.key in PRONOUNS and clause.terms and token.owner
            if not resumes:
                clause.terms.append(token)
            continue
        if token.tag is Tag.POSSESSIVE and index + 1 < len(tokens):
            for term in reversed(clause.terms):
                if term.phrase != phrase:
                    break
                term.owner = True
        elif token.tag is Tag.PREPOSITION:
            owned = token.key == "of"
            if not owned:
                role, link = token.key, token.text.lower()
                modifies = any(
                    t.tag is Tag.POSSESSIVE for t in tokens[index : min(pivot, index + 6)]
                )
                if token.chinese and clause.terms and not modifies and not clause.equates:
                    topical = False
        elif token.tag is Tag.COMMA:
            link = "" if token.text == "(" else link
            if (
                token.text not in "()"
                and not token.bracket
                and index < pivot
                and clause.frame is not Frame.ARROW
            ):
                if role != SUBJECT and all(term.role != SUBJECT for term in clause.terms):
                    role = SUBJECT  # "In 2019, Mei..."
                    for term in clause.terms:
                        term.topical = False
                elif not tokens[0].chinese:
                    aside = not aside
        elif token.tag is Tag.MARK and token.chinese and clause.terms and not clause.equates:
            topical = False
        elif token.tag is Tag.ARROW and index != pivot:
            token.tag, token.role, token.phrase = Tag.CODE, role, phrase
            clause.terms.append(token)
        if token.tag is not Tag.FILLER:
            phrase += 1


def _mark_brackets(tokens: list[Token]) -> None:
    """Numbers the brackets, and marks the keys of what they deny."""
    number, depth, denied = 0, 0, False
    for token in tokens:
        token.bracket = number if depth else 0
        if token.text == "(":
            number, depth = number + (not depth), depth + 1
        elif token.text == ")" and depth:
            depth -= 1
        denied = bool(depth) and (denied or token.tag is Tag.NOT)
        if denied and token.is_content:
            token.key, token.measure = DENIED + token.key, None


def _orient(clause: Clause, tokens: list[Token], pivot: int) -> set[str]:
    """Reads "Yuki is the author of the paper" as "the author of the paper is Yuki"."""
    left = [term for term in clause.terms if term.topical]
    right = clause.said
    opening = next((t for t in tokens[pivot + 1 :] if t.is_content or t.tag in BEFORE_A_NOUN), None)
    if opening is None or not left or not right:
        return set()
    if opening.key == "a":
        return {"kind"}
    if opening.tag is Tag.PREPOSITION or any(term.owner for term in left):
        return set()
    owned = any(term.owner and term.role == OBJECT for term in right)
    named = left[-1].tag is not Tag.WORD or left[-1].chinese or len(tokens[0].text) == 1
    named = named or tokens[0].is_content
    has_head = right[-1].tag is Tag.WORD or right[0].tag is Tag.WORD or right[-1].chinese
    if (
        named
        and has_head
        and not opening.measure
        and (owned or opening.key == "the" or tokens[-1].key == "member")
    ):
        for term in left:
            term.topical, term.role = False, OBJECT if term.role == SUBJECT else term.role
        for term in right:
            term.topical, term.role = True, SUBJECT if term.role == OBJECT else term.role
        return {"inverted"}
    return set()


def _find_attribute(clause: Clause) -> None:
    topic = [term for term in clause.terms if term.topical and not term.aside]
    if any(term.owner for term in topic) or any(term.role not in (SUBJECT, TIME) for term in topic):
        for term in topic:
            if term.role == SUBJECT and not term.owner:
                term.role = ATTRIBUTE


def _shift(clause: Clause) -> set[str]:
    """Reads "moved from A to B" as a state that holds of B, and no longer of A."""
    verb = clause.verb
    if verb is None or verb.key not in SHIFTS or clause.negated:
        return set()
    said = [term for term in clause.terms if not term.topical and term is not verb]
    target = [term for term in said if term.role == "to"]
    if not target or any(term.role == OBJECT and term not in target for term in said):
        return set()
    when = clause.terms[clause.terms.index(verb) - 1]
    if when.role == TIME and when.chinese and when is not clause.terms[0] and not when.measure:
        when.topical, when.aside = False, True  # 上个月搬到 dates the move, not the one who moved
    clause.former = [term for term in said if term.role == "from"]
    clause.terms = [term for term in clause.terms if term is not verb and term.role != "from"]
    clause.verb, clause.frame = None, Frame.COPULA
    for term in target:
        term.role = OBJECT
    return {"shift", "moved"} if verb.key == _MOVE else {"shift"}


def _turn(clause: Clause, verb: Token) -> None:
    """Gives passives, 把 and converse verbs the roles of the plain active form."""
    renamed = {"object": OBJECT}
    if clause.frame is Frame.PASSIVE:
        renamed |= {SUBJECT: OBJECT, "by": SUBJECT}
    for term in clause.terms:
        term.role = renamed.get(term.role, term.role)
    if verb.key in _TRANSFERS:
        objects = [term for term in clause.terms if term.role == OBJECT and not term.topical]
        receives = bool(objects) and objects[0].tag is Tag.NAME and not objects[0].owner
        if verb.converse and (verb.text.endswith("给") or (receives and len(objects) > 1)):
            for term in objects:  # "lent Mei a book"
                if term.measure or (term.tag is Tag.WORD and not term.chinese):
                    break
                term.role = "to"
        gives = verb.converse or any(term.role == "to" and term.chinese for term in clause.terms)
        renamed = {SUBJECT: "from", "to": SUBJECT, "towards": SUBJECT}
        renamed = renamed if gives else {"towards": "from", "with": "from"}
    elif verb.converse:
        renamed = {SUBJECT: OBJECT} | dict.fromkeys((OBJECT, "to", "towards"), SUBJECT)
    else:
        return
    for term in clause.terms:
        term.role = renamed.get(term.role, term.role)
