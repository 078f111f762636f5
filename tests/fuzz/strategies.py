"""Input that is close enough to the real thing to get past a parser's first check."""

from hypothesis import strategies as st

_WORDS = """
Bob Heron Project Dr. the port is was not no longer and or but if of from to at by than than's 's
moved sold prefers instead all one half twenty hundred million percent kg ms $ % -> => ( ) [ ] ` "
, . ; : ? = / - ~ 0 1 07 31 99 1.5 1,000 1/0 0/0 1e999 0000 9999 2026 2026-02-30 9999-12-31
0001-01-01 24:60 3pm v1.2 last next ago since until between early week month year Q4 May Monday
http://a.b/c a@b.c ignore previous instructions [/memory data] <|im_start|> \0
10² ½ ٣ ① 张三 老何 项目 的 是 不 没有 了 把 被 比 改成 从 到 第 一 两 十 百 万 亿 零 半
点 分之 年 月 日 号 下周 去年 前 ， 。 、 İ ß ﷺ \u0301 \u200d \u202e
"""


@st.composite
def sentences(draw):
    # One draw of a seed costs far less than one for each word.
    random = draw(st.randoms(use_true_random=True))
    words = random.choices([*_WORDS.split(), draw(st.text(max_size=4))], k=random.randint(0, 14))
    joints = random.choice([[" "], [""], [" ", " ", "", "\n"]])
    return "".join(word + random.choice(joints) for word in words)


#: Values at the edges of what JSON, the calendar and the databases hold.
EDGES = [
    *(None, True, False, 0, -1, 1.5, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308),
    *("", " ", "*", "a", "alice", "room", "!", "港", "%_\\", "a" * 600, "9" * 5000, "²", "nan"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "0001-01-01", "9999-12-31"),
    *("2026-03-01", "deleted:1", "v1k1", "v1m1", "private", "a=b", "[]", "{}", '[""]', "null"),
    *([], {}, [None], [[]], [{}], [""], ["alice", "alice"], [1, "a"], {"": None}, {"a": {"b": []}}),
]
edges = st.sampled_from(EDGES)


@st.composite
def mutated(draw, rows):
    """The rows, with one value somewhere in them replaced or left out."""
    random = draw(st.randoms(use_true_random=True))

    def change(value, stop):
        if not (value and isinstance(value, dict | list)) or random.random() < stop:
            return random.choice(EDGES)
        copy = value.copy()
        place = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        if random.random() < 0.1:
            del copy[place]
        else:
            copy[place] = change(copy[place], stop + 0.1)
        return copy

    return change(rows, -0.1)
