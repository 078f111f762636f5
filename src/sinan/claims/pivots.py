"""Where a clause's subject ends and its predicate starts."""

from itertools import pairwise, takewhile

from sinan.claims.model import Tag, Token
from sinan.claims.vocabulary import CLASSES, LIGHT, SHIFTS, TIMES, VERBS

BEFORE_A_NOUN = (Tag.ARTICLE, Tag.PREPOSITION, Tag.POSSESSIVE)
OPENS_A_PREDICATE = (Tag.COPULA, Tag.AUXILIARY, Tag.NOT, Tag.MARK, Tag.MOOD)
POSSESSIVES = frozenset(("my", "our", "your", "his", "her", "its", "their"))
_ASPECTS = ("已", "已经", "未", "尚未")  # whatever follows these is a verb
_MODALS = ("can", "duty", "future")
_JOINTS = (Tag.RELATIVE, Tag.COMMA, Tag.AND, Tag.STOP)
_LONGEST_LABEL = 4


def pivot_of(tokens: list[Token]) -> int | None:
    """Where the predicate starts: the arrow, the copula, an auxiliary or the verb."""
    for index, token in enumerate(tokens):
        if token.tag is Tag.ARROW:
            return index
    chinese = any(token.chinese for token in tokens)
    pivot = _chinese_pivot(tokens) if chinese else _english_pivot(tokens)
    if pivot is None:
        return None
    # The first verb may only say which thing is meant, and so be part of the subject.
    later = _after_a_label(tokens, pivot) if chinese else _after_a_relative(tokens, pivot)
    return later or pivot


def restriction_in(subject: list[Token]) -> list[Token]:
    """The stretch that says which thing is meant: "the job that ran at night", 不在北京的服务."""
    for index, (before, token) in enumerate(pairwise(subject), 1):
        if before.is_content and (token.tag is Tag.RELATIVE or token.text == "whose"):
            last = max(i for i, each in enumerate(subject) if each.is_content)
            return subject[index + 1 : last + 1]
    ends = (i for i, token in enumerate(subject) if token.chinese and token.tag is Tag.POSSESSIVE)
    return subject[: max(ends, default=0)]


def _after_a_relative(tokens: list[Token], pivot: int) -> int | None:
    """The main verb of "The job that runs at 02:00 backs up the store"."""
    said = [token for token in tokens[:pivot] if token.tag not in (Tag.FILLER, Tag.MARK, Tag.NOT)]
    relative = len(said) > 1 and said[-1].tag is Tag.RELATIVE and said[-2].is_content
    whose = any(token.text == "whose" for token in said[-4:])
    if not (relative or whose) or any(token.tag is Tag.COMMA for token in said):
        return None
    rest = tokens[pivot + 1 :]
    rest = rest[: next((i for i, t in enumerate(rest) if t.tag in _JOINTS), len(rest))]
    later = _english_pivot(rest)
    return None if later is None else pivot + 1 + later


def _after_a_label(tokens: list[Token], pivot: int) -> int | None:
    """The main verb of 端口为8080的服务已经下线."""
    link, *rest = tokens[pivot:]
    value = list(takewhile(lambda token: token.is_content, rest[:_LONGEST_LABEL]))
    start = pivot + len(value) + 2
    rest = tokens[start:]
    if not (link.tag is Tag.COPULA and value and rest and tokens[start - 1].tag is Tag.POSSESSIVE):
        return None
    coded = all(token.tag in (Tag.CODE, Tag.AMOUNT, Tag.MOMENT) for token in value)
    marked = [
        index
        for index, (word, after) in enumerate(pairwise(rest))
        if index
        and word.tag is Tag.WORD
        and (after.text == "了" or (coded and after.tag is Tag.PREPOSITION))
    ]
    later = _chinese_pivot(rest) or next(iter(marked), None)
    if later is None:
        return None
    # In 会场是3楼的产品演示厅, 演示 only looks like a verb.
    sure = later in marked or (coded and link.text == "为")
    sure |= rest[later].tag is Tag.COPULA or rest[later - 1].text in (*_ASPECTS, "不", "没")
    return start + later if sure else None


def _english_pivot(tokens: list[Token]) -> int | None:
    best, best_score, bracketed = None, 0, False
    for index, token in enumerate(tokens[1:], 1):
        bracketed = token.text == "(" or (bracketed and token.text != ")")
        before = tokens[index - 1]
        after = tokens[index + 1] if index + 1 < len(tokens) else None
        if bracketed:
            continue
        if token.tag is Tag.RELATIVE and best is not None:
            break
        if token.tag in (Tag.COPULA, Tag.AUXILIARY) or token.text in ("has", "have", "had"):
            return index if best_score < 4 or tokens[0].verbal else best
        if token.tag is not Tag.WORD or before.tag in BEFORE_A_NOUN or token.agent:
            continue
        if before.text.lower() in POSSESSIVES:
            continue
        if before.tag is Tag.NOT or (before.tag is Tag.MARK and before.key in _MODALS):
            if index > 1 and token.key not in TIMES:
                return index
            continue
        plural = before.text.endswith("s") or before.text.lower() in ("i", "we", "you", "they")
        known = token.key in VERBS
        score = 2 if token.verbal else (plural or before.tag is Tag.MOOD) * (1 + known)
        if score and token.key not in TIMES:
            follows = after is not None and after.tag is not Tag.WORD and after.key != "of"
            opens = after is not None and after.text.lower() in ("a", "an", "the", *POSSESSIVES)
            score += follows + 2 * opens + (known and token.past and before.tag is Tag.NAME)
            score += before.text.lower() in ("i", "we", "you", "they", "he", "she")
            if score > best_score and (best is None or best_score < 2 or index == best + 1):
                best, best_score = index, score
    return best


def _chinese_pivot(tokens: list[Token]) -> int | None:
    first = next((index for index, token in enumerate(tokens) if token.is_content), len(tokens))
    later = range(first + 1, len(tokens))
    for index in later:
        if tokens[index].tag is Tag.COPULA:
            stressed = tokens[-1].tag is Tag.POSSESSIVE and any(
                t.verbal or t.key == "by" for t in tokens[index:-1]
            )
            if not stressed:
                return index
            later = range(index + 1, len(tokens))  # 是…的 only stresses what it encloses
            break
    best, best_score = None, 0
    for index in later:
        token, before = tokens[index], tokens[index - 1]
        if token.tag is not Tag.WORD or not (token.verbal or before.text in _ASPECTS):
            continue
        after = tokens[index + 1] if index + 1 < len(tokens) else None
        score = 3 + (token.key in CLASSES or token.key in LIGHT) + 2 * (token.key in SHIFTS)
        score += 2 * (before.tag in (Tag.NOT, Tag.MARK, Tag.FILLER, Tag.MOOD))
        score -= 2 * (before.tag in (Tag.POSSESSIVE, Tag.PREPOSITION))
        # What stands before 不, 会 or 已 is still the subject.
        score -= 2 * any(
            t.tag in (Tag.NOT, Tag.MARK) and t.text != "过" for t in tokens[index : index + 3]
        )
        if after is not None:
            score += 3 * (after.text in ("了", "过", "着")) + (after.tag is Tag.PREPOSITION)
            score += after.measure is not None
            score -= 2 * (after.tag is Tag.POSSESSIVE and index + 2 < len(tokens))
        if score > best_score:
            best, best_score = index, score
    return best
