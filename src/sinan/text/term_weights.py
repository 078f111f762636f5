"""Which index terms say little about a topic, and how much each part of an unspaced word says."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from sinan.text.terms import fold, terms
from sinan.text.word_forms import triples

#: Terms that ask for talk without giving its subject: "what did she say?"
FRAMING = frozenset(
    terms("""
say tell mention talk discuss speak ask describe share write post happen think know remember recall
anything something everything anyone someone please
""")
)

#: Terms that turn up in a sentence on any subject.
LIGHT = frozenset(
    terms("""
get go come make take give use like want need try let put see look feel seem keep kind type sort
thing stuff way lot many much one really actually maybe likely well still even ever never always
often recently currently good great nice sure yes yeah ok okay oh wow hey hi hello thanks haha
""")
)

#: Terms that only place a thing in time.
TEMPORAL = frozenset(
    terms("""
today tonight yesterday tomorrow ago last next past earlier morning afternoon evening night day week
weekend month year monday tuesday wednesday thursday friday saturday sunday january february march
april may june july august september october november december
""")
)

#: Particles, pronouns, prepositions and the like, where one stands as a word of its own.
CHINESE_FUNCTION_CHARACTERS = frozenset(
    "的地得了着过吗呢吧啊呀哦啦嘛哈嗯我你您他她它们咱这那哪谁啥么是有在和与跟及或也都就还又"
    "很最更把被给对从向为以于之而但不没要会能可个些一上下里来去到让说好请"
)

_CHINESE_FUNCTION_WORDS = """
什么 怎么 怎样 怎么样 为什么 为何 如何 哪里 哪儿 哪个 哪些 多少 多久 是否 时候 请问 关于 因为 所以
如果 虽然 但是 可是 不过 然后 而且 或者 已经 应该 非常 特别 真的 真是 当然 其实 自己 这样 那样 这么
那么 一定 一起 一直 一点 有点 觉得 知道 记得 告诉 提到 讨论 发生 事情 东西 聊 讲 谈 做 想
"""
CHINESE_FUNCTION_WORDS = frozenset(_CHINESE_FUNCTION_WORDS.split())

#: Words written only with these place a thing in time: 昨天, 上周五, 三月.
CHINESE_TIME_CHARACTERS = frozenset(
    "今昨前明后去上下本这个天日号周星期礼拜月年早晚午末一二两三四五六七八九十"
)


def _any_of(listed: str) -> str:
    return "(?:{})".format("|".join(sorted(fold(listed).split(), key=len, reverse=True)))


_JAPANESE = _any_of("""
は が を に へ と で の も や か ね よ な から まで より だ です でし だっ た ます まし ません ない
て いる い ある あり する し され れ これ それ あれ この その あの ここ そこ どこ だれ いつ
なぜ なん なに どう どれ どの どんな いくつ いくら こと もの について
""")
_KOREAN_ENDINGS = _any_of("""
은 는 이 가 을 를 의 에 에서 에게 에는 도 와 과 로 으로 부터 까지 입니다 입니까 인가요 이다
예요 이에요 습니다 습니까 합니다 했습니다
""")
_KOREAN = _any_of("""
그 이 저 그것 이것 나 내 제 저는 나는 우리 무엇 뭐 누구 누가 어디 언제 왜 어떻게 어떤 어느 얼마 몇
그리고 하지만 또는 및 것 수 있다 있는 있습니다 있습니까 있어요 있나요
""")
_THAI = _any_of("""
ที่ ของ และ หรือ แต่ เป็น คือ ได้ ใน ไม่ จาก กับ ว่า นี้ นั้น ซึ่ง โดย อยู่ แล้ว อะไร ใคร ไหน ไหม
เมื่อไร เมื่อใด อย่างไร ทำไม เท่าไร ครับ ค่ะ
""")
_FUNCTION_WORD = regex.compile(f"{_JAPANESE}++|{_KOREAN}?{_KOREAN_ENDINGS}?|{_THAI}")
_HAN, _HANGUL = regex.compile(r"\p{Han}"), regex.compile(r"\p{Hangul}")
# With no dictionary, a word ends where its script changes or a function word begins.
_PIECE = regex.compile(
    rf"\p{{Han}}+|\p{{Hiragana}}+|[\p{{Katakana}}ー]+"
    rf"|\p{{Hangul}}{{2,12}}?(?={_KOREAN_ENDINGS}$)|\p{{Hangul}}+"
    rf"|{_THAI}|(?:(?!{_THAI})[\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}])+"
)

# A pair of characters inside a word counts 1.
PAIR_ACROSS_WORDS = 0.3
_ONE_CHARACTER_WORD = 0.8
_CHARACTER_IN_WORD = 0.35
_PARTICLES = "了过着的"  # the segmenter often leaves one on a word: 买过


def cut(run: str) -> list[str]:
    """The words of a run of unspaced text."""
    pieces = _PIECE.findall(run)
    return [word for each in pieces for word in (_chinese(each) if _HAN.match(each) else [each])]


def _chinese(run: str) -> list[str]:
    import rjieba  # loads its dictionary, which a store with no Chinese never needs

    return list(rjieba.cut(run))


def has_content(word: str) -> bool:
    if not _HAN.match(word):
        return not _FUNCTION_WORD.fullmatch(word)
    return not (word in CHINESE_FUNCTION_WORDS or CHINESE_FUNCTION_CHARACTERS.issuperset(word))


def weighted_parts(word: str) -> Iterator[tuple[str, float]]:
    return _chinese_parts(word) if _HAN.match(word) else _other_parts(word)


def _other_parts(word: str) -> Iterator[tuple[str, float]]:
    # A Korean syllable may be a word. A kana or a Thai letter is only a sound.
    if _HANGUL.match(word):
        weight = _ONE_CHARACTER_WORD if len(word) == 1 else _CHARACTER_IN_WORD
        yield from ((syllable, weight) for syllable in filter(has_content, word))
    yield from ((pair, 1.0) for pair in filter(has_content, map("".join, pairwise(word))))
    yield from ((triple, 1.0) for triple in triples(word))


def _chinese_parts(word: str) -> Iterator[tuple[str, float]]:
    alone = len(word.rstrip(_PARTICLES)) == 1
    for character in word:
        if character not in CHINESE_FUNCTION_CHARACTERS:
            yield character, _ONE_CHARACTER_WORD if alone else _CHARACTER_IN_WORD
    for first, second in pairwise(word):
        yield first + second, PAIR_ACROSS_WORDS if alone else 1.0
