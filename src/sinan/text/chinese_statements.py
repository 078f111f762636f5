"""How surely a Chinese clause says something lasting about its speaker.

Chinese marks no tense and often leaves the subject out. So a clause is the speaker's unless someone
else is named, and counts by its cues of liking, habit, duration, inability or change.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sinan.text.statement_cues import Clause, cues_by_word, listed, weigh

#: Between two clauses. Many writers put a space there.
BREAK = re.compile(r"(?:[，；：;—]|[,:](?!\d))\s*|(?<![ -~])\s+(?![!-~])")

_CUES = cues_by_word("chinese")


def _longest_of(words: Iterable[str]) -> str:
    """Grouped by first character, which makes the search several times quicker."""
    endings = defaultdict(list)
    for word in sorted(words, key=len, reverse=True):
        endings[word[0]].append(word[1:])
    return "|".join(f"{first}(?:{'|'.join(rest)})" for first, rest in endings.items())


_WORD = re.compile(_longest_of(_CUES))
_NUMBER = "[0-9一二两三四五六七八九十百千万半几]"
_CONSTRUCTIONS = {
    "lasting": re.compile(rf"{_NUMBER}[来多个]?(?:年(?![级终会])|岁|辈子)|[0-9]{{2}}年起"),
    "unable": re.compile(
        r"[^一是要对找收想差舍怪说]不[了惯来得]"
        r"|一(?![下起些样个共般直定])[^一]{1,8}就"
        r"|[就会准必].{0,3}(?:吐|晕|疼|痛|肿|痒|困|慌|腻|烦|麻|醒|失眠|难受|腿软|起疹|拉肚)"
    ),
    "generic": re.compile(
        rf"的东西|[这那][种类]|之类|玩意|{_NUMBER}(?:只|口人|码|平|层|楼|米)|是我的|[对跟]我|^人在|^我一个"
    ),
    "all": re.compile(
        r"(?:连|一[点口滴张次个]|啥|什么).{0,5}[都也]|除了|[没无][^，]{0,3}过|非.{1,6}不"
    ),
    "way_of_life": re.compile(
        r"在.{1,10}(?:工作|上班|上学|读书|生活|[开做干教].{1,6}的$)|^我?是?[做干搞跑开教学当].{1,6}的(?:$|人)"
        r"|[我咱俺]们?是(?![不说想在要真])"
    ),
}
# "Cannot", as it is said of a tap that will not close as often as of a person.
_FAILS = re.compile(r"[^一是要对找收想差舍怪说]不(?:[动下进住清见着上起去]|过.)")
_ASKS = re.compile(
    r"[吗么？?]\W*$|[行对能要好].{0,5}不$|(?<!不)怎么|咋|如何|为[什啥]|多[少久]|(?:啥|什么|哪)(?!.{0,4}[都也])"
    r"|(.)[不没]\1|^(?:你|请|麻烦)?(?:帮|[给替]我)|^(?:把|写(?![了过])|翻译|解释|推荐|来[个点])"
)
_SUPPOSES = re.compile("如果|假如|假设|要是|万一|假装|但愿|扮演")
_QUALIFIES = re.compile(
    "^(?:如果|要是|除非|除了|只[有要是]|但|不过|可是|才怪)|(?:的话|的时候|除外)$"
)
_DENIES = re.compile("不是|并非|并不|没说|不觉得|不认为|别以为|不代表|谁说|以前|曾经|原来")
_PLAIN = re.compile(
    r"(?:[我俺咱]|本人).{0,6}(?:喜欢|(?<![可恋])爱|讨厌|搬[到去来]|(?<![不记忍卡抓])住|吃素|过敏|戒|不[吃喝坐穿])(?![你这那])"
)
# Liking, said of the work in hand or of nothing.
_REACTS = re.compile(
    r"(?:喜欢|讨厌)(?:你|[这那][个句段版张篇条]|第|最后)|^(?:这个)?我?[挺很超]?喜欢的?\W*$"
)
_HAPPENED = re.compile("(?<!不)了[。！]?$")
_ORDER = re.compile("|".join(listed("chinese", "orders")))
_FILLER = re.compile(f"(?:{'|'.join(listed('chinese', 'fillers'))}|\\W)+")
_LENGTH_OF_A_CLAUSE = 18
_LONGEST_OPENING = 3
_STATES = ("lasting", "trait", "way_of_life", "often")
_PERSONAL = ("我", "本人", "以后", "今后")


def may_state(sentence: str, is_prose: bool, _beside_request: bool) -> bool:
    """A quick test, which most sentences of prose fail."""
    return not is_prose or any(map(sentence.__contains__, _PERSONAL))


def judge(clauses: Sequence[str], beside_request: bool) -> list[Clause]:
    """The clauses of one sentence."""
    found: list[Clause] = []
    cued = [{cue for word in _WORD.findall(clause) for cue in _CUES[word]} for clause in clauses]
    in_sentence = set[str]().union(*cued)
    is_supposed = is_of_another = False
    requests = [bool(_ASKS.search(clause)) for clause in clauses]
    for clause, cues, is_request in zip(clauses, cued, requests, strict=True):
        is_supposed = is_supposed or bool(_SUPPOSES.search(clause))
        # A clause with no subject has that of the one before.
        if "other" in cues and _opens_with_another(clause):
            is_of_another = "close" not in in_sentence
        elif "self" in cues:
            is_of_another = False
        cues.discard("other")
        if "standing" in in_sentence and _is_instruction(clause, cues):
            strength = 0.85
        elif is_supposed:
            strength = 0
        else:
            cues.add("request" if is_request else "stated")
            if not is_request and (beside_request or any(requests)):
                cues.add("aside")
            if is_of_another or "___" in clause:
                cues.add("other")
            strength = _of_clause(clause, cues, in_sentence)
        is_aside = (is_request and "standing" not in in_sentence) or bool(_FILLER.fullmatch(clause))
        qualifies = bool(_QUALIFIES.search(clause)) and not is_request
        denies = not is_request and bool(_DENIES.search(clause))
        found.append(Clause(strength, is_aside and strength < 0.3, qualifies, denies))
    return found


def _opens_with_another(clause: str) -> bool:
    """Whether someone else is its subject, and the speaker is not named after them."""
    other = next(word for word in _WORD.finditer(clause) if "other" in _CUES[word[0]])
    return other.start() <= _LONGEST_OPENING and "我" not in clause[other.end() :]


def _is_instruction(clause: str, cues: set[str]) -> bool:
    if "now" in cues or "我以后" in clause or "___" in clause:
        return False
    return "style" in cues or ("standing" in cues and bool(_ORDER.search(clause)))


def _of_clause(clause: str, cues: set[str], in_sentence: set[str]) -> float:
    cues.update(cue for cue, shape in _CONSTRUCTIONS.items() if shape.search(clause))
    if _FAILS.search(clause):
        cues.add("denied" if in_sentence.isdisjoint(("close", *_STATES)) else "unable")
    if _REACTS.search(clause):
        cues -= {"taste"}
        cues.add("task")
    is_plain = "task" not in cues and bool(_PLAIN.search(clause))
    if _HAPPENED.search(clause) and not is_plain and cues.isdisjoint(_STATES):
        cues.add("event")
    return weigh(cues, in_sentence, 0.55 * is_plain, len(clause) / _LENGTH_OF_A_CLAUSE)
