"""Which index terms say little about a topic, and how much each part of a Chinese word says."""

from collections.abc import Iterator
from itertools import pairwise

from sinan.text.terms import terms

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


# A pair of characters inside a word counts 1.
PAIR_ACROSS_WORDS = 0.3
_ONE_CHARACTER_WORD = 0.8
_CHARACTER_IN_WORD = 0.35
_PARTICLES = "了过着的"  # the segmenter often leaves one on a word: 买过


def cut(run: str) -> list[str]:
    import rjieba  # loads its dictionary, which a store with no Chinese never needs

    return list(rjieba.cut(run))


def has_content(word: str) -> bool:
    return not (word in CHINESE_FUNCTION_WORDS or CHINESE_FUNCTION_CHARACTERS.issuperset(word))


def weighted_parts(word: str) -> Iterator[tuple[str, float]]:
    alone = len(word.rstrip(_PARTICLES)) == 1
    for character in word:
        if character not in CHINESE_FUNCTION_CHARACTERS:
            yield character, _ONE_CHARACTER_WORD if alone else _CHARACTER_IN_WORD
    for first, second in pairwise(word):
        yield first + second, PAIR_ACROSS_WORDS if alone else 1.0
