"""Chinese text as tokens: dictionary words, with the grammar that sticks to them taken off."""

from functools import lru_cache
from itertools import accumulate, pairwise

from sinan.claims.model import Tag, Token
from sinan.claims.vocabulary import LISTED, SHIFTS, sense_of

_Word = tuple[str, str]  # its characters, and its part of speech in the segmenter's notation

_PREFIXES = frozenset("不没未无已都也还就只仅很在是由被把从对向和与每改")
_SUFFIXES = frozenset("了过着的在于给到为是有自成往至叫")
_NAMES = ("nr", "ns", "nt", "nz")
_USUALLY_NOUNS = frozenset(("服务", "设备", "提案", "应用", "组织", "代理", "任务", "活动", "项目"))
_GIVEN_NAMES = frozenset("若中来正可起之")  # grammar, except after a surname
# These are grammar only after another word; at the start they are a surname or a verb.
_NEVER_FIRST = frozenset("曾于向都常过上中里来起得地所位个款正")


def word_edges(text: str) -> frozenset[int]:
    """The offsets at which the segmenter ends a word."""
    import rjieba  # its dictionary takes a moment to load, which English never needs

    return frozenset(accumulate(map(len, rjieba.cut(text, False)), initial=0))


def tokens(run: str, *, opening: bool) -> list[Token]:
    """The tokens of a run of Chinese characters. `opening` says that nothing comes before it."""
    import rjieba

    words = [part for word, kind in rjieba.tag(run, False) for part in _parts(word, kind)]
    found: list[Token] = []
    index = 0
    while index < len(words):
        fitting = (n for n in (3, 2) if index + n <= len(words))
        size = next((n for n in fitting if sense_of(_joined(words, index, n))), 1)
        text, kind = _joined(words, index, size), words[index + size - 1][1]
        is_surname = opening and not found and text in _NEVER_FIRST and index + 1 < len(words)
        if is_surname or (text in _GIVEN_NAMES and _ends_in_a_surname(found)):
            found.append(Token(Tag.NAME, text, text, chinese=True))
        else:
            found.append(_token(text, "v" if size > 1 and words[index][1] == "v" else kind))
        index += size
    for token, following in pairwise(found):
        if token.text == "在" and following.verbal and len(following.text) == 1:
            token.tag = Tag.FILLER  # 在学: the action is under way
    return found


def _ends_in_a_surname(found: list[Token]) -> bool:
    if not found or found[-1].tag is not Tag.NAME or len(found[-1].text) > 1:
        return False
    return (
        len(found) == 1 or len(found[-2].text) > 1 or not found[-2].is_content or found[-2].verbal
    )


def _joined(words: list[_Word], start: int, size: int) -> str:
    return "".join(word for word, _ in words[start : start + size])


def _token(text: str, kind: str) -> Token:
    verbal = kind.startswith("v") and text not in _USUALLY_NOUNS
    if sense := sense_of(text):
        acts = (
            sense.sign in ("!", "~")
            or sense.key in SHIFTS
            or text in ("用", "住", "叫", "学", "指导", "通过")
        )
        return Token(
            sense.tag,
            sense.key,
            text,
            chinese=True,
            verbal=sense.tag is Tag.WORD and sense.sign != "@" and (verbal or acts),
            negative=sense.sign == "!",
            converse=sense.sign == "~",
            agent=sense.sign == "@",
        )
    tag = Tag.NAME if kind.startswith(_NAMES) and text not in LISTED else Tag.WORD
    return Token(tag, text, text, chinese=True, verbal=verbal)


@lru_cache(maxsize=50_000)
def _parts(word: str, kind: str) -> tuple[_Word, ...]:
    """Splits 不吃, 卖给 and 主治医师, but not 不锈钢 or 不错, whose rest is no verb."""
    if len(word) == 1 or sense_of(word) or word in LISTED:
        return ((word, kind),)
    first, last = word[0], word[-1]
    if last == "不":  # 老何不吃 is cut at 何不
        return (*_parts(word[:-1], _kind(word[:-1])), (last, "d"))
    if first in _PREFIXES and _stands_alone(word[1:]) and not kind.startswith(_NAMES):
        return ((first, "v" if first == "改" else "d"), *_parts(word[1:], "v"))
    if last in _SUFFIXES and _stands_alone(word[:-1]) and not kind.startswith(_NAMES):
        return (*_parts(word[:-1], _kind(word[:-1])), (last, "v" if last == "有" else "p"))
    if len(word) > 2 and not kind.startswith(_NAMES):
        for cut in (2, len(word) - 2, len(word) - 1):
            left, right = word[:cut], word[cut:]
            if (
                len(left) > 1
                and _kind(left)
                and _kind(right)
                and (len(right) > 1 or right in LISTED)
            ):
                return (*_parts(left, _kind(left)), *_parts(right, _kind(right)))
    return ((word, kind),)


def _stands_alone(word: str) -> bool:
    return sense_of(word) is not None or (_kind(word).startswith("v") and word not in "错断过管")


def _kind(word: str) -> str:
    """The part of speech, or nothing if this is not one word."""
    import rjieba

    tagged = rjieba.tag(word, False)
    return str(tagged[0][1]) if len(tagged) == 1 else ""
