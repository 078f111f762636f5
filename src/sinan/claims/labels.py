"""Labels that take a sentence back, leave it open or limit it: "Hypothesis:", "(EU only)"."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

# These are labels wherever they stand alone, and the rest only in a bracket or before a colon.
_CLEARLY_UNSURE = (
    r"un(?:confirmed|verified)|tb[cd]|(?:to be|not(?: yet)?) (?:confirmed|verified|decided)"
    r"|(?:pending|awaiting|needs?|subject to) (?:approval|confirmation|verification|sign-?off)"
    r"|(?:[尚还]?[未没]|有?待\w{0,3}?)(?:确认|验证|核实|证实|审批|批准)|暂定|存疑"
)
_UNSURE = (
    rf"{_CLEARLY_UNSURE}|hypothesis|(?:my |best |just a )?guess|assum(?:ption|ed)|theory|idea|todo"
    r"|propos(?:al|ed)|planned|goal|tentative|provisional|draft|wip|pending|unsure|tba|hopefully"
    r"|untested|unapproved|not(?: yet)?|not(?: yet)? (?:tested|approved|final|done)"
    r"|not (?:\S+ )?(?:sure|certain)|subject to change|maybe|probably|\?"
    r"|猜测|推测|\w{0,4}?待定|还?不太?确定|草案|草稿"
)
_LAPSED = (
    r"outdated|out of date|obsolete|stale|old|legacy|deprecated|expired|superseded|reverted|wrong"
    r"|rolled back|incorrect|not true|no longer(?: true| valid| the case)?|not any ?more"
    r"|cancell?ed|postponed|(?:已经?)?(?:过时|过期|废弃|弃用|作废|失效|取消|回滚|推迟|延期)了?|有误|旧"
)
# "Outdated since March" is a label, but not "stale cache" or "postponed from Monday".
_TAIL = r"(?: (?:since|as of|on|in|by|with|for|until|now)\b.*)?"
_NEW_VALUE = r"(?-i:[A-Z\d$€£])"
_OPENING = r"(?:but |但是?)?(?:this |that |it )?(?:is |was |has been )?(?:still |now |目前)?"
_KINDS = [
    (mood, re.compile(rf"{_OPENING}(?:{item})", re.IGNORECASE))
    for mood, item in (
        ("hedge", rf"(?:{_UNSURE}){_TAIL}"),
        ("former", rf"(?:{_LAPSED}){_TAIL}"),
        ("former", rf"(?:now|(?:changed|moved|postponed|reverted|renamed) to) {_NEW_VALUE}.*"),
        ("former", r"(?:现?已经?|现在?)?(?:改[为成到]|推迟到).+|现在?[是为].+"),
        ("hedge", r"(?:maybe|perhaps|probably|possibly|likely|might|(?-i:may)|could(?! not))\b.*"),
        ("hedge", r"(?:i|we) (?:think|believe|guess|assume).*|(?:可能|也许|或许|好像|估计).*"),
        ("report", r"(?:according to|reportedly|allegedly|supposedly|apparently)\b.*"),
        ("report", r"\S+ (?:says|thinks|believes|claims)|(?:据说|听说|据称).*"),
        ("condition", r"(?:if|unless|assuming|provided(?! by)|as long as|when(?!.*ed\b)) .+"),
        ("condition", r"(?:如果|若|除非|只要).+"),
        ("either", r"or .+|或者?.+"),
        ("limit", r"(?:only|except|excluding|until) .+|(?!read ).+ only|temporar(?:y|ily)|interim"),
        ("limit", r"(?:仅|只[在有对限]|限于|除了).+|.+除外|(?:测试|开发|预发|灰度)环境|临时|暂时"),
    )
]
_TRAILING = re.compile(rf"(?:,| [-–]|—|--) ?(?P<items>{_CLEARLY_UNSURE})[.。;]? ?$", re.IGNORECASE)
# Before a colon, "goal" or "draft" may be the name of the value that follows.
_LEADING = re.compile(
    rf"^({_UNSURE}|{_LAPSED}) ?: ?(?=\S+ \S+ |.*[是了]|[^\x00-\x7f]{{5}})", re.IGNORECASE
)
# Not in code, and not the text of a Markdown link. A bracket may be left open, or hold another.
_BRACKET = re.compile(
    r"`[^`]{1,200}`|[(\[【](?P<items>[^()\[\]【】]{1,400}+)(?P<closer>[)】]|\](?!\()|(?=\()|$)"
)
_END = re.compile(rf"{_BRACKET.pattern}|(?P<end>(?<!\.\w)\. |[。;] ?)")
_BETWEEN_ITEMS = re.compile(r" ?(?:[,;:、—]| [-–] | but ) ?")
_WIDE = frozenset({"hedge", "former"})


class Stretch(NamedTuple):
    text: str
    moods: frozenset[str]


def stretches(text: str) -> list[Stretch]:
    """The text in order, cut only where the moods that its labels give it change.

    A label covers its sentence. One that doubts or takes back also covers all that follows if it
    opens a sentence, and all that went before if it ends the text or, in round brackets, follows
    a full stop.
    """
    found: list[Stretch] = []
    onward, back, covered = set[str](), set[str](), 0
    sentences = [_LEADING.sub(r"[\1] ", sentence) for sentence in _sentences(text)]
    for index, sentence in enumerate(sentences):
        moods = set(onward)
        for label in filter(None, (*_BRACKET.finditer(sentence), _TRAILING.search(sentence))):
            given = _moods(label["items"] or "")
            moods |= given
            if label.start() == 0:
                onward |= given & _WIDE
            closes = index == len(sentences) - 1 and not sentence[label.end() :].strip(".。 ")
            if given & _WIDE and (closes or (label.start() == 0 and sentence[0] == "(")):
                back, covered = back | (given & _WIDE), index
        found.append(Stretch(_BRACKET.sub(_as_an_aside, sentence), frozenset(moods)))
    found[:covered] = (Stretch(each.text, each.moods | back) for each in found[:covered])
    runs = groupby(found, lambda each: each.moods)
    return [Stretch("".join(each.text for each in run), moods) for moods, run in runs]


def _sentences(text: str) -> Iterator[str]:
    start = 0
    for mark in _END.finditer(text):
        if mark["end"] and mark.end() < len(text):
            yield text[start : mark.end()]
            start = mark.end()
    yield text[start:]


def _moods(items: str) -> set[str]:
    return {
        mood
        for item in _BETWEEN_ITEMS.split(items.strip(".。! "))
        for mood, pattern in _KINDS
        if pattern.fullmatch(item)
    }


def _as_an_aside(bracket: re.Match[str]) -> str:
    """A label keeps its words, in round brackets: "(EU only)" is not "(US only)"."""
    items = bracket["items"]
    if not items or not _moods(items):
        return bracket[0]
    return f"({items}" + ")" * bool(bracket["closer"])
