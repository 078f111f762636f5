"""What ranking needs to know of a record's wording. Each trait is indexed as a term of its own."""

import re
from enum import StrEnum

_END = 200  # how much of a text's end can hold its closing question

_CLOSING_QUESTION = re.compile(r"[?？]\W*$|[吗呢]\W*$")
_QUESTION = re.compile(r"\?(?!\w)|？|[吗呢]\W*$")
_REFERS_BACK = re.compile(
    r"\W*(?:(?:it|that|they|those|he|she|yes|yeah|yep|no|nope|because|but|and|so)\b"
    r"|它|那个|这个|对[，,的]|是的|因为|不过|但是|所以)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|next|this|past) (?:night|morning|week|month|year|summer|winter|spring|fall|autumn)"
    r"|weekend|(?:days|weeks|months|years)|january|february|march|april|june|july|august"
    r"|september|october|november|december|(?:19|20)\d\d|\d\d?(?::\d\d| ?[ap]m))\b"
    r"|[今昨前明后][天晚年]|去年|[上下本这]个?[周月]|(?:周|星期)[一二三四五六日天末]"
    r"|[\d一二三四五六七八九十][月日号点]"
)


class Trait(StrEnum):
    """No word, entity or short form can collide with these terms."""

    ASKS = "~~asks"
    ENDS_ASKING = "~~ends"
    REFERS_BACK = "~~refers"
    TELLS_TIME = "~~time"


def traits_of(text: str) -> list[Trait]:
    end = text[-_END:]
    found = {
        Trait.ASKS: _QUESTION.search(end),
        Trait.ENDS_ASKING: _CLOSING_QUESTION.search(end),
        Trait.REFERS_BACK: _REFERS_BACK.match(text),
        Trait.TELLS_TIME: _TIME.search(text.lower()),
    }
    return [trait for trait, match in found.items() if match]
