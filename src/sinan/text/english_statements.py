"""How surely an English clause says something lasting about its speaker.

The simple present is the tense of habits and states, so any verb counts in it, except those that
only steer the talk ("I wonder"). Other tenses count with a verb of liking or of change, or with a
word such as "always". The word classes are in `data/statements.toml`.
"""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from sinan.text.lexicon import BASE_FORMS, CHAT, STOP_WORDS, words

_LISTS = tomllib.loads((files("sinan.text") / "data" / "statements.toml").read_text("utf-8"))
(
    _LIKING, _TALKING, _LIVING, _CHANGED, _UNDER_WAY, _PASSING, _TRAITS, _OFTEN, _ADVERBS, _CLOSE,
    _TASTES, _ABOUT_TALK, _ANSWERING,
) = (
    words(_LISTS["english"][name])
    for name in (
        "liking", "talking", "living", "changed", "under_way", "passing", "traits", "often",
        "adverbs", "close", "tastes", "about_talk", "answering",
    )
)  # fmt: skip

_SUBJECTS, _OWNERS = words("i we"), words("my our")
_AUXILIARIES = words("am are is was were be been have has had do does did can could will would")
_NOT_FACT = words("should might may must shall")
_SUPPOSES = words(
    "if unless whether suppose supposing imagine pretend assuming wish hypothetically"
)
_EMBEDS = words("when whenever what how where why which before after until once while")
_POINTS_BACK = words("that this it those these them you your how what")
_ARTICLES = words("a an the")
_EMPTY = STOP_WORDS | CHAT | _ADVERBS | _ABOUT_TALK | _OFTEN
_PAST = (BASE_FORMS.keys() | words("left put set hit cut")) - words("goes children feet")
_SHORT_FORMS = {
    "im": ("i", "am"), "ive": ("i", "have"), "can't": ("can", "not"), "cant": ("can", "not"),
    "cannot": ("can", "not"), "won't": ("will", "not"), "wont": ("will", "not"),
    "dont": ("do", "not"), "doesnt": ("does", "not"), "let's": ("let", "us"),
}  # fmt: skip
_CLITICS = {"m": "am", "re": "are", "ve": "have", "d": "would", "ll": "will", "s": "is"}

_WORD = re.compile(r"[a-z0-9]+(?:['-][a-z0-9]+)*")
_CUES = (
    words("i i'm im i've ive i'd i'll we we're we've we'd we'll my our me us mine myself")
    | words("always never whenever future forward default anymore answers replies responses")
    | words("love hate prefer fan allergic can't cant stop no")
)
_STANDING = re.compile(
    r"\b(?:from (?:now|here) on|going forward|in (?:the )?future|by default|as a rule|whenever"
    r"|(?:every|any|each) ?time|for future)\b"
)
_OPENING = r"\W*(?:(?:and|but|so|also|oh|ok|okay|please|pls|just|btw|(?:can|could|would) you) )*+"
_ORDER = re.compile(
    rf"{_OPENING}(?:(?P<ever>always|never|don't ever|do not ever)|don't|do not|stop|quit|no more"
    r"|(?P<name>call me|address me))? ?(?P<verb>[a-z']+)"
)
_NO_SUBJECT = re.compile(
    rf"{_OPENING}(?:(?:really|absolutely|honestly) )?"
    r"(?:love|hate|prefer|can'?t (?:stand|do|eat|have)"
    r"|(?:not an? |never been an? )?(?:(?:big|huge) )?fan of|allergic to) (?!that|this|it|you|to h)"
)
_FOR_LONG = re.compile(
    r"\b(?:any ?more|no longer|these days|nowadays|ever since|for (?:\w+ ){0,2}years|all my life"
    r"|my (?:whole|entire) life|(?:every|each|most) (?:other |single )?"
    r"(?:\w*day|morning|evening|night"
    r"|week|month|year|summer|winter)|(?:a|per) (?:day|week|month|night)|\w+days|weekends|mornings"
    r"|evenings|nights|at all|as a rule|for good|on principle|since (?:19|20)\d\d)\b"
)
_FOR_NOW = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|right now|for now|at the moment|just now|this time"
    r"|(?:this|last|next) (?:morning|afternoon|evening|night|week|weekend|one)|yet|here)\b"
)
_SUITS = re.compile(
    r"\b(?:(?:not|never|n't)(?: \w+){0,2} "
    r"(?:for me|my (?:thing|style|scene|cup)|(?:agree|sit \w+) with me)"
    r"|(?:to|for) my (?:taste|liking)|in (?:my|our) (?:house|home|household|family)\b)"
)
_AS_A = re.compile(
    rf"{_OPENING}(?:speaking )?(?:as (?:an?|someone)|being) (?!result|side|follow|test)"
)
_ASIDE = re.compile(
    r"\W*(?:(?:(?:oh|ah|well|so|and|also|anyway|ok|okay|yes|yeah|hi|hey|hello|hmm|thanks|thank you"
    r"|btw|by the way|fyi|honestly|actually|you know|sorry|lol|haha|unrelated|for context)\b\W*)+$"
    r"|speaking of\b|that reminds me$"
    r"|(?:(?:so|and|but) )?(?:(?:can|could|would) you|what|how|any)\b"
    r".*\?$)",
    re.IGNORECASE,
)
_QUALIFIES = re.compile(
    r"\b(?:if|unless|except|when|only|but|not|no|never|until|though|although|used to)\b|n't",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:he|she|they|\w+er|someone|it) (?:said|says|wrote|writes|thinks|goes)\b"
)
_PUNCTUATION = str.maketrans(dict.fromkeys(',.;:!?()*"—–', " "))


def may_state(sentence: str) -> bool:
    """A quick test, which most sentences fail."""
    lower = sentence.lower()
    return not _CUES.isdisjoint(lower.translate(_PUNCTUATION).split()) or "now on" in lower


def is_aside(clause: str) -> bool:
    """Whether a statement beside it says the same without it."""
    return bool(_ASIDE.match(clause)) and not qualifies(clause)


def qualifies(clause: str) -> bool:
    return bool(_QUALIFIES.search(clause))


def strengths(clauses: Sequence[str]) -> list[float]:
    """Of each clause of one sentence."""
    found: list[float] = []
    has_topic = False
    for clause in map(str.lower, clauses):
        said = _words(clause)
        strength = _instruction(clause, said)
        for place, word in enumerate(said):
            if word in _SUPPOSES and word not in ("if", "unless", "whether"):
                return found + [0] * (len(clauses) - len(found))
            if word in ("if", "unless", "whether"):
                break
            if word in _SUBJECTS:
                strength = max(strength, _of_subject(said, place, has_topic))
            elif word in _OWNERS:
                strength = max(strength, _of_owner(said, place))
            elif word in ("me", "us"):
                strength = max(strength, _of_object(said, place))
        if strength < 0.7 and (_SUITS.search(clause) or _NO_SUBJECT.match(clause)):
            strength = 0.7 if _says_something(said) else strength
        if strength < 0.6 and len(clauses) > 1 and _AS_A.match(clause):
            strength = 0.6 if any(_CUES.intersection(_words(c.lower())) for c in clauses) else 0
        if strength:
            strength += 0.2 * bool(_FOR_LONG.search(clause)) - 0.3 * bool(_FOR_NOW.search(clause))
            strength -= 0.5 * bool(_REPORTS.search(clause))
        found.append(strength)
        has_topic = has_topic or (_says_something(said) and not _ASIDE.match(clause))
    return found


def _words(clause: str) -> list[str]:
    """With short forms written out."""
    found: list[str] = []
    for word in _WORD.findall(clause):
        if word in _SHORT_FORMS:
            found += _SHORT_FORMS[word]
        elif "'" not in word:
            found.append(word)
        elif word.endswith("n't"):
            found += word[:-3], "not"
        else:
            head, _, clitic = word.rpartition("'")
            found += (head, _CLITICS[clitic]) if clitic in _CLITICS else (word,)
    return found


def _says_something(said: Sequence[str]) -> bool:
    return not _EMPTY.issuperset(said)


def _is_past(verb: str) -> bool:
    return verb in _PAST or (verb.endswith("ed") and not verb.endswith("eed"))


def _is_liking(verb: str) -> bool:
    stem = verb.removesuffix("ing").removesuffix("ed").removesuffix("s")
    return verb in _LIKING or stem in _LIKING or stem + "e" in _LIKING


def _verb_group(said: Sequence[str], start: int) -> tuple[set[str], str, Sequence[str]]:
    """The auxiliaries and adverbs from here, the word that they lead to, and the rest."""
    for place in range(start, min(start + 8, len(said))):
        word = said[place]
        is_adverb = word in _ADVERBS or word in _OFTEN or word.endswith("ly")
        if not (word in _AUXILIARIES or word == "not" or (is_adverb and word not in _LIVING)):
            return set(said[start:place]), word, said[place + 1 : place + 12]
    return set(said[start : start + 8]), "", ()


def _of_subject(said: Sequence[str], place: int, has_topic: bool) -> float:
    """For the clause that "I" or "we" opens."""
    before = said[place - 1] if place else ""
    if before in _AUXILIARIES or before in _NOT_FACT or before in _EMBEDS:
        return 0
    group, verb, rest = _verb_group(said, place + 1)
    strength = _of_predicate(group, verb, rest)
    if not strength:
        return 0
    has_topic = has_topic or _says_something(said[max(place - 6, 0) : place])
    if not _says_something(rest if _is_liking(verb) or verb in _LIVING else (verb, *rest)):
        strength -= 0.1 if has_topic else 0.6
    elif rest and rest[0] in _POINTS_BACK and not has_topic:
        strength -= 0.35
    if not _ABOUT_TALK.isdisjoint(rest[:4]):
        strength -= 0.3
    return strength - 0.1 * (said[place] == "we")


def _of_predicate(group: set[str], verb: str, rest: Sequence[str]) -> float:
    often, denied = not _OFTEN.isdisjoint(group), "not" in group
    after = rest[0] if rest else ""
    if verb in _NOT_FACT or "could" in group:
        return 0.7 if "never" in group else 0
    if "would" in group or "will" in group:
        if "rather" in group or "sooner" in group or verb == "prefer":
            return 0.7
        if verb in _TALKING:
            return 0
        return 0.7 if often else 0.6 * ((denied and "will" in group) or "over" in rest)
    if verb == "used" and after == "to":
        return 0.7
    if verb in _CHANGED or f"{verb}_{after}" in _CHANGED:
        return 0.8
    if not group.isdisjoint(("was", "were", "did", "had")):
        return 0.45 * (often and verb not in _TALKING)
    if not group.isdisjoint(("am", "are", "is", "been")):
        return _of_complement(verb, rest, often)
    if _is_past(verb):
        if "have" in group or "has" in group:
            if verb == "got":
                return _of_having(rest, often)
            if often:
                return 0.9 if _is_liking(verb) else 0.2 if verb in _TALKING else 0.7
            return 0.6 if "since" in rest or _is_liking(verb) else 0.2 * (verb not in _TALKING)
        return 0.5 * (_is_liking(verb) or not _LIKING.isdisjoint(rest[:3]))
    if "have" in group or "has" in group:
        if verb == "to":
            return 0.7 if often or after in ("avoid", "watch", "limit", "stay", "keep") else 0.25
        return _of_having((verb, *rest), often)
    if verb in _LIKING:
        return 0.9 if often or denied else 0.85
    if verb in _TALKING:
        if verb in ("need", "want", "try", "find", "feel", "get"):
            return 0.7 if often else 0.4 if after != "to" else 0.25
        return 0
    if "can" in group and not (denied or often):
        return 0
    return 0.85 if often or verb in _LIVING else 0.75 if denied else 0.6


def _of_having(owned: Sequence[str], often: bool) -> float:
    if often or not (_CLOSE.isdisjoint(owned[:5]) and _TRAITS.isdisjoint(owned[:5])):
        return 0.8
    return 0.2 if not _PASSING.isdisjoint(owned[:4]) else 0.5


def _of_complement(word: str, rest: Sequence[str], often: bool) -> float:
    """For what follows "I am"."""
    near = (word, *rest[:4])
    if word in _TRAITS or (not word.endswith("ing") and not _TRAITS.isdisjoint(near)):
        return 0.85
    if word in _PASSING or word in _TALKING:
        return 0
    if word.endswith("ing"):
        if _is_liking(word) or often:
            return 0.7
        return 0.55 if word in _UNDER_WAY or not _UNDER_WAY.isdisjoint(rest[:2]) else 0.15
    if word in _ARTICLES or word == "more":
        return 0.75 if _PASSING.isdisjoint(near) else 0.2
    return 0.7 if often else 0.5


def _of_owner(said: Sequence[str], place: int) -> float:
    """For "my favourite", and for a clause whose subject is "my daughter" or the like."""
    owned = said[place + 1 : place + 4]
    if not _TASTES.isdisjoint(owned[:2]):
        return 0.85
    is_close = not _CLOSE.isdisjoint(owned)
    floor = 0.65 if not _TRAITS.isdisjoint(owned[:2]) else 0.25 * is_close
    if place and said[place - 1] in _EMBEDS:
        return floor
    for start in range(place + 2, min(place + 5, len(said))):
        word = said[start]
        if word in _AUXILIARIES or word in _OFTEN or (word.endswith("s") and word not in _EMPTY):
            group, verb, rest = _verb_group(said, start)
            verb = verb if group & _AUXILIARIES else verb.removesuffix("s")
            strength = _of_predicate(group, verb, rest) - (0.05 if is_close else 0.25)
            return max(floor, strength)
        if word in STOP_WORDS:
            break
    return floor


def _of_object(said: Sequence[str], place: int) -> float:
    """For "coffee gives me a headache": a verb in the present, whose subject names something."""
    if place < 2:
        return 0
    verb, subject = said[place - 1], said[max(place - 6, 0) : place - 1]
    if verb in STOP_WORDS or verb in _TALKING or verb in _ANSWERING or _is_past(verb):
        return 0.35 * (
            verb == "for" and not {"is", "are"}.isdisjoint(subject) and said[0] not in _EMPTY
        )
    if (
        not _says_something(subject)
        or subject[-1] in _POINTS_BACK
        or subject[-1] in ("to", "please")
    ):
        return 0
    after = said[place + 1 : place + 3]
    return 0.65 * (_TALKING.isdisjoint(after) and not verb.endswith("ing"))


def _instruction(clause: str, said: Sequence[str]) -> float:
    """For an order that is meant to last."""
    if not (order := _ORDER.match(clause)):
        return 0
    if order["name"]:
        return 0.8 * (order["verb"] not in _EMPTY and not _FOR_NOW.search(clause))
    if order["ever"]:
        verb = order["verb"]
        is_order = not (verb in _EMPTY or verb in _PASSING or _is_past(verb) or verb == "mind")
        return 0.85 if verb in _ANSWERING else 0.6 * is_order
    if _STANDING.search(clause):
        if not _ANSWERING.isdisjoint(said) or "from now on" in clause or "you" in said[:3]:
            return 0.85 if _POINTS_BACK.isdisjoint(said[:1]) else 0
        return 0
    is_about_answers = not {"answers", "replies", "responses"}.isdisjoint(said)
    return 0.7 * (order["verb"].removesuffix("ing") in _ANSWERING and is_about_answers)
