"""How surely a Chinese clause says something lasting about its speaker.

Chinese marks no tense and often leaves the subject out. So a clause counts by its marks of liking,
habit, inability or change, more if the speaker is its subject, and not at all if someone else is.
The patterns are in `data/statements.toml`.
"""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

_LISTS = tomllib.loads((files("sinan.text") / "data" / "statements.toml").read_text("utf-8"))


def _any_of(name: str) -> re.Pattern[str]:
    return re.compile("|".join(_LISTS["chinese"][name].split()))


# By falling strength.
_MARKS = [(_any_of("plain"), 0.85), (_any_of("habit"), 0.7), (_any_of("possible"), 0.45)]
_MARKED = re.compile("|".join(marks.pattern for marks, _ in _MARKS))
_TALK, _FOR_NOW, _CLOSE = _any_of("talk"), _any_of("for_now"), _any_of("close")
_STANDING, _ANSWERING = _any_of("standing"), _any_of("answering")

_SPEAKER = re.compile("(?<![帮给诉问教替为])[我俺咱]|本人|家里")
_SOMEONE_ELSE = re.compile(
    "(?<![其吉])[他她它你您]|别人|有人|大家|人们|很多人|同事|朋友|客户|用户|老板"
)
_SUPPOSES = re.compile("如果|假如|假设|要是|万一|假装|但愿|真希望")
_ASKS = re.compile(
    r"[吗呢？?]\W*$|怎么(?!吃|喝|喜欢|爱|看|用|会)|为什么|为啥|哪[个些里种儿](?!都|也)|有没有|是不是|能不能"
)
_REACTS = re.compile(r"(?:喜欢|爱|讨厌)(?:你|这|那)")
_ASIDE = re.compile(
    r"\W*(?:(?:对了|顺便[说提]一?[下句嘴]?|话说|另外|还有|好的?|嗯+|哦+|哈+|唉|谢谢|谢了|说实话|其实|你好)\W*$"
    r"|(?:你?能|请|麻烦)?你?帮我|.*[吗呢？?]\W*$)"
)
_QUALIFIES = re.compile("如果|要是|除非|除了|只[有要]|但|不过|的话|的时候|以前|[不没别]")


def may_state(sentence: str) -> bool:
    """A quick test, which most sentences fail."""
    return bool(_MARKED.search(sentence) or _STANDING.search(sentence) or "我" in sentence)


def is_aside(clause: str) -> bool:
    """Whether a statement beside it says the same without it."""
    return bool(_ASIDE.match(clause)) and not qualifies(clause)


def qualifies(clause: str) -> bool:
    return bool(_QUALIFIES.search(clause))


def strengths(clauses: Sequence[str]) -> list[float]:
    """Of each clause of one sentence."""
    found: list[float] = []
    whole = "".join(clauses)
    # A clause with no subject has that of the one before.
    doubt = 0.1 if _SPEAKER.search(whole) else 0.3
    is_supposed = False
    for clause in clauses:
        is_supposed = is_supposed or bool(_SUPPOSES.search(clause))
        mark = _MARKED.search(clause)
        subject = clause[: mark.end()] if mark else clause
        if _CLOSE.search(subject):
            doubt = 0.05
        elif _SOMEONE_ELSE.search(subject) and not _SPEAKER.search(subject[-5:]):
            doubt = 1 if mark else doubt
        elif _SPEAKER.search(subject):
            doubt = 0
        if _STANDING.search(clause) and _ANSWERING.search(whole) and "我以后" not in clause:
            found.append(0.85)
        elif is_supposed or _ASKS.search(clause):
            found.append(0)
        else:
            found.append(_of_clause(clause) - doubt - 0.3 * bool(_FOR_NOW.search(clause)))
    return found


def _of_clause(clause: str) -> float:
    said = _TALK.sub("_", clause)
    strength = next((each for marks, each in _MARKS if marks.search(said)), 0)
    return strength - 0.6 * bool(_REACTS.search(said))
