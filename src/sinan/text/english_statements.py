"""How surely an English clause says something lasting about its speaker.

The simple present is the tense of habits and states, so after "I" any verb counts in it, except
those that only steer the talk ("I wonder"). Other tenses count with a verb of liking or of change.
Much is said with no "I" at all ("ten years in Leeds"), so the clause's cues are weighed too.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise
from string import punctuation

from sinan.text.lexicon import BASE_FORMS, CHAT, STOP_WORDS, words
from sinan.text.statement_cues import Clause, cues_by_word, listed, weigh

#: Between two clauses.
BREAK = re.compile(
    r"(?:[;—]|[,:](?!\d)|(?<= )[-–](?= ))\s*"
    r"| (?=(?:so|but|because|since (?:i|we|my)|and (?:i|we|my|it|he|she|they|now)|if|unless)\b"
    r"(?! much| many| far|(?<=since i) was))",
    re.IGNORECASE,
)

_LIKING, _TALKING, _LIVING, _CHANGED, _UNDER_WAY, _PASSING, _ADVERBS, _ANSWERING, _ORDERS = (
    frozenset(listed("english", name))
    for name in (
        "liking", "talking", "living", "changed", "under_way", "passing", "adverbs", "answering",
        "orders",
    )
)  # fmt: skip
_OFTEN, _TRAITS, _ABOUT_TALK = (frozenset(listed("english", n)) for n in ("often", "trait", "task"))
_LISTED = cues_by_word("english")
_CUES = {f"{word}s": cues for word, cues in _LISTED.items() if len(word) > 2} | _LISTED
_TELLING = words("trait lasting often taste unable way_of_life close standing style")
_SIGNS = frozenset(phrase for phrase, cues in _CUES.items() if cues & _TELLING) | {"call_me"}
_SIGN_PAIRS = frozenset(tuple(sign.split("_")[-2:]) for sign in _SIGNS if "_" in sign)
_PHRASE_OPENERS = frozenset(tuple(phrase.split("_")[:2]) for phrase in _CUES if "_" in phrase)

_SUBJECTS = words("i we")
_AUXILIARIES = words("am are is was were be been have has had do does did can could will would")
_NOT_FACT = words("should might may must shall")
_IMAGINES = words("suppose supposing imagine pretend assuming hypothetically roleplay")
_CONDITIONS = words("if unless whether")
_QUALIFIERS = words("if unless except but only not never until though although when whenever")
_ASKS = words("what whats how hows where wheres why which who whos any")
_EMBEDS = _ASKS | words("if whether when whenever before after until once while as wish")
_POINTS_BACK = words("that this it those these them you your how what")
_DEMONSTRATIVES = words("that this those these")
_IMPERSONAL = words("it that this these those there they he she you people")
_DRAWN_TO = words("into fond keen partial drawn obsessed hooked based from big")
_FORESEES = words("will would could should might may")
_CONTINUES = words("which who where such like including especially or to while")
_NOT_OF_ONESELF = (_IMPERSONAL | _ASKS | words("is are does")) - {"you"}
_BE = words("am is are been")
_BACKGROUND = words("as being since because with which who where")
_ALSO_HABITS = words("find get keep follow make try")
_NOT_STATING = _PASSING | _TALKING - _ALSO_HABITS
_PROMPTS = _TALKING - words("make keep")
_ARTICLES = words("a an the")
_LINKS = words("and but so also oh ok okay please pls just btw anyway now kindly well then")
_EMPTY = STOP_WORDS | CHAT | _ADVERBS | _ABOUT_TALK | _OFTEN
_NO_MATTER = _EMPTY | _LIKING | words("good morning afternoon evening night")
_PAST = (BASE_FORMS.keys() | words("was were did had left")) - words(
    "goes children feet men women teeth knives shelves thoughts mice"
)
_SHORT_FORMS = {
    "im": ("i", "am"), "ive": ("i", "have"), "can't": ("can", "not"), "cant": ("can", "not"),
    "cannot": ("can", "not"), "won't": ("will", "not"), "wont": ("will", "not"),
    "dont": ("do", "not"), "doesnt": ("does", "not"), "let's": ("let",), "u": ("you",),
}  # fmt: skip
_CLITICS = {"m": "am", "re": "are", "ve": "have", "d": "would", "ll": "will", "s": "is"}

_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)?")
_PLACE = re.compile(r"\b(?:in|outside|near|from|[Hh]ere on) (?:the )?[A-Z][a-z]{2}")
_WORDS_OF_A_CLAUSE = 11
_LONGEST_WITH_NO_SUBJECT = 120
_BETWEEN_WORDS = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_SPEAKER = words("i we me us im ive")
_OWNER = words("my our mine")
# The speaker as the object of a verb in the present, or as a subject that does more than talk.
_PREDICATES = re.compile(
    r" (?:(?<!tell )(?<!help )(?<!show )(?<!let )(?:me|us)\b|(?:im|ive)\b"
    r"|(?<!do )(?<!can )(?:i|we)\b"
    rf"(?! was| were|'ll|(?:'m| am| just)? (?:{'|'.join(sorted(_NOT_STATING))})\b))"
)
_REQUEST = re.compile(
    rf"(?:^|(?<=[.,!?] ))(?:{'|'.join(sorted(_ASKS | _ORDERS))}"
    r"|(?:can|could|do|is) (?:you|u|i|it))\b"
)
_REACTS = re.compile(r"(?:that|it|those|hi|hello|hey|thanks?|oh|wow|yes|yeah)\b")
_TRAIT_ENDINGS = tuple(words("itis osis phobia phobic ologist ician arian aholic algia"))
_NAMES_SPEAKER = re.compile(r"\b(?:[Ii]|[Mm]y|[Ww]e|Always|Never)\b")


def asks(text: str) -> bool:
    """Whether a text holds a question or an order."""
    return "?" in text or "？" in text or bool(_REQUEST.search(text.lower()))


def may_state(sentence: str, is_prose: bool, beside_request: bool) -> bool:
    """A quick test, which most sentences fail."""
    if is_prose and not _NAMES_SPEAKER.search(sentence):
        return False
    lower = sentence.lower()
    if beside_request and ("," in lower or not _REQUEST.match(lower)):
        return not _REACTS.match(lower) or not _SPEAKER.isdisjoint(_WORD.findall(lower))
    said = lower.encode("ascii", "replace").translate(_BETWEEN_WORDS).decode().split()
    if not _SPEAKER.isdisjoint(said):
        if _PREDICATES.search(f" {lower}"):
            return True
    elif not _OWNER.isdisjoint(said):
        return True
    elif len(lower) > _LONGEST_WITH_NO_SUBJECT or (
        "," not in lower and not _NOT_OF_ONESELF.isdisjoint(said[:1])
    ):
        return False
    return not (_SIGNS.isdisjoint(said) and _SIGN_PAIRS.isdisjoint(pairwise(said)))


def judge(clauses: Sequence[str], beside_request: bool) -> list[Clause]:
    """The clauses of one sentence."""
    read = [_words(clause.lower()) for clause in clauses]
    cued = [_cues(said) for said in read]
    in_sentence = set[str]().union(*cued)
    found: list[Clause] = []
    has_topic = is_imagined = is_supposed = is_impersonal = False
    for clause, said, cues, following in zip(clauses, read, cued, [*read[1:], []], strict=True):
        head = list(dropwhile(_LINKS.__contains__, said)) or [""]
        is_imagined = is_imagined or head[0] in _IMAGINES
        is_supposed = head[0] in _CONDITIONS or (is_supposed and said[:1] == ["and"])
        is_asked = clause.endswith("?") and ("self" not in cues or len(clauses) == 1)
        is_relative = bool(found) and _is_relative(head) and not clause.endswith("?")
        is_request = is_asked or (_is_request(head) and not is_relative)
        is_filler = _NO_MATTER.issuperset(said) or head[:2] == ["speaking", "of"]
        is_impersonal = is_impersonal or (head[0] in _IMPERSONAL and "self" not in in_sentence)
        if is_imagined or is_supposed:
            strength = 0.0
        elif not (strength := _instruction(head, cues, in_sentence)) and (cues or not is_request):
            grammar = _of_grammar(said, has_topic) if "self" in cues else 0
            if grammar:  # which has weighed the verb, and what it is said of
                cues.discard("taste")
            cues |= _shape(clause, head, cues, grammar)
            cues.add("stated" if not is_request else "request" if grammar < 0.5 else "task")
            if beside_request and not is_request:
                cues.add("aside")
            if following[:1] == ["so"]:
                cues.add("reason")
            if is_impersonal:
                cues.add("other")
            if grammar > 0.4 or not is_filler:
                strength = weigh(cues, in_sentence, grammar, len(said) / _WORDS_OF_A_CLAUSE)
        qualifies = not _QUALIFIERS.isdisjoint(said[:1]) or (is_supposed and not is_request)
        is_aside = (is_request or is_filler) and strength < 0.3
        denies = not is_request and ("not" in said or "never" in said or "no" in said[1:])
        found.append(Clause(strength, is_aside, qualifies, denies, head[0] in _CONTINUES))
        has_topic = has_topic or not (is_filler or is_request or head[0] in _IMPERSONAL)
    return found


def _cues(said: list[str]) -> set[str]:
    if not _PHRASE_OPENERS.isdisjoint(pairwise(said)):
        said = _with_phrases(said)
    return set[str]().union(*filter(None, map(_CUES.get, said)))


def _with_phrases(said: list[str]) -> list[str]:
    """With the words of each listed phrase joined."""
    found, place = [], 0
    while place < len(said):
        size = 1
        if tuple(said[place : place + 2]) in _PHRASE_OPENERS:
            size = next((n for n in (3, 2) if "_".join(said[place : place + n]) in _CUES), 1)
        found.append("_".join(said[place : place + size]))
        place += size
    return found


def _of_grammar(said: Sequence[str], has_topic: bool) -> float:
    strength = 0.0
    for place, word in enumerate(said):
        if word in _SUBJECTS:
            strength = max(strength, _of_subject(said, place, has_topic))
        elif word in ("me", "us"):
            strength = max(strength, _of_object(said, place))
    return strength


def _is_request(head: Sequence[str]) -> bool:
    """Whether a clause opens as a question or an order does."""
    first, second = head[0], head[1] if len(head) > 1 else ""
    if first in _AUXILIARIES or first in _NOT_FACT:
        return first not in ("been", "were") and second not in ("not", "never")
    return first in _ASKS or first in _ORDERS or (first == "when" and second in _AUXILIARIES)


def _is_relative(head: Sequence[str]) -> bool:
    """For "which is the only one I own", but not "which do I pick"."""
    return head[0] in ("which", "who", "where") and _SUBJECTS.isdisjoint(head[2:3])


def _shape(clause: str, head: Sequence[str], cues: set[str], grammar: float) -> set[str]:
    """The cues that no single word gives."""
    found = set()
    if _PLACE.search(clause):
        found.add("place")
    if head[0] in _BACKGROUND:
        found.add("reason")
    if any(word.endswith(_TRAIT_ENDINGS) for word in head):
        found.add("trait")
    if head[0] in ("the", "this", "that") and "self" not in cues:
        found.add("particular")
    elif head[0] not in _EMPTY and (head[0].endswith(("s", "ing")) or _is_fragment(head)):
        found.add("generic")
    is_denied = "not" in head or "never" in head
    if grammar < 0.4 and cues.isdisjoint(("lasting", "often", "trait")) and _is_event(head):
        found.add("event")
    if not (grammar or is_denied or _FORESEES.isdisjoint(head)):
        found.add("unsure")
    if grammar < 0.25 and head[0] in _SUBJECTS and not _DEMONSTRATIVES.isdisjoint(head[2:4]):
        found.add("task")
    if grammar < 0.4 and "just" in head[:-1] and _is_past(head[head.index("just") + 1]):
        found.add("now")
    is_talk = head[0] in _SUBJECTS and not grammar and not _TALKING.isdisjoint(head[1:4])
    if is_talk or "___" in clause or ("self" not in cues and ("you" in head or "your" in head)):
        found.add("other")
    return found


def _is_fragment(head: Sequence[str]) -> bool:
    """Whether it seems to have no verb: "two kids under five"."""
    return len(head) > 1 and _AUXILIARIES.isdisjoint(head) and _SUBJECTS.isdisjoint(head)


def _is_event(head: Sequence[str]) -> bool:
    if "not" not in head[:3] and any(map(_is_past, head[:5])):
        return True
    return any(first in _BE and second.endswith("ing") for first, second in pairwise(head))


def _words(clause: str) -> list[str]:
    """With short forms written out."""
    written = _WORD.findall(clause)
    if "'" not in clause and _SHORT_FORMS.keys().isdisjoint(written):
        return written
    found: list[str] = []
    for word in written:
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
    return verb in _PAST or (len(verb) > 3 and verb.endswith("ed") and not verb.endswith("eed"))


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
    if not (strength := _of_predicate(group, verb, rest)):
        return 0
    has_topic = has_topic or _says_something(said[max(place - 6, 0) : place])
    if not _says_something(rest if _is_liking(verb) else (verb, *rest)):
        return strength * (0.8 if has_topic else 0.1)
    if not has_topic and not _POINTS_BACK.isdisjoint(rest[: 1 + (rest[:1] == ["when"])]):
        return strength * 0.3
    return strength * (0.3 if not _ABOUT_TALK.isdisjoint(rest[:3]) else 1)


def _of_predicate(group: set[str], verb: str, rest: Sequence[str]) -> float:
    often, denied = not _OFTEN.isdisjoint(group), "not" in group
    after = rest[0] if rest else ""
    if verb in _NOT_FACT or "could" in group:
        return 0.5 * ("never" in group)
    if "would" in group or "will" in group:
        if "rather" in group or "sooner" in group or verb == "prefer":
            return 0.55
        is_refusal = denied and "have" not in group
        return 0.4 * (verb not in _TALKING and (often or is_refusal or "over" in rest))
    if (verb, after) == ("used", "to") or verb in _CHANGED or f"{verb}_{after}" in _CHANGED:
        return 0.65
    if not group.isdisjoint(("was", "were", "did", "had")):
        return 0
    if not group.isdisjoint(_BE):
        return _of_complement(verb, rest)
    if _is_past(verb) and not (verb == "got" and "have" in group):
        # A verdict outlasts its occasion: "I saw Minari and loved it".
        if _is_liking(verb) or any(w.endswith(("ed", "ing")) and _is_liking(w) for w in rest):
            return 0.6 if "have" in group else 0.55
        return 0.3 * ("have" in group and verb not in _TALKING and (often or "since" in rest))
    if "have" in group:
        return 0.2 * (verb != "to" and _PASSING.isdisjoint((verb, *rest[:3])))
    if verb in _LIKING:
        return 0.75
    if verb in _ALSO_HABITS and "can" not in group and (often or not denied):
        # "I get seasick" and "I keep bees", but not "I get an error" or "I keep crashing".
        return 0.45 * (often or not (after in _ARTICLES or after.endswith("ing")))
    if verb in _TALKING or ("can" in group and not (denied or often)):
        return 0
    return 0.6 if verb in _LIVING else 0.45 if often or denied else 0.35


def _of_complement(word: str, rest: Sequence[str]) -> float:
    """For what follows "I am"."""
    if word in _TRAITS or word in _DRAWN_TO:
        return 0.65
    if word in _PASSING or word in _TALKING:
        return 0
    if word.endswith("ing"):
        if _is_liking(word):
            return 0.6
        return 0.45 * (word in _UNDER_WAY or not _UNDER_WAY.isdisjoint(rest[:2]))
    if word in _ARTICLES or word == "more":
        return 0.6 * _PASSING.isdisjoint(rest[:3])
    return 0.15


def _of_object(said: Sequence[str], place: int) -> float:
    """For "coffee gives me a headache": a verb in the present, whose subject names something."""
    if place < 2:
        return 0
    verb, subject = said[place - 1], said[max(place - 6, 0) : place - 1]
    if verb in STOP_WORDS:
        is_present = any(word in _BE or word.endswith("s") for word in subject[1:])
        return 0.25 * (is_present and _says_something(subject))
    if verb in _ORDERS and subject[-1] not in _EMPTY and not subject[-1].endswith("s"):
        return 0
    if verb in _PROMPTS or _is_past(verb) or verb.endswith("ing") or not _says_something(subject):
        return 0
    if subject[-1] in _POINTS_BACK or subject[-1] in _LINKS or subject[-1] in STOP_WORDS:
        return 0
    return 0.5 * _TALKING.isdisjoint(said[place + 1 : place + 3])


def _instruction(head: Sequence[str], cues: set[str], in_sentence: set[str]) -> float:
    """For an order that is meant to last."""
    if len(head) < 2 or head[0] in _ASKS or "now" in cues or head[:2] == ["do", "you"]:
        return 0
    if head[0] in ("call", "address") and head[1] == "me":
        return 0.8 * (len(head) > 2 and head[2] not in _EMPTY)
    if head[0] in ("can", "could", "would") and head[1] == "you":
        head = [word for word in head[2:] if word != "please"] or head
    if head[0] in ("always", "never") or head[:3] == ["do", "not", "ever"]:
        return 0.85 * (not _ANSWERING.isdisjoint(head[1:4]))
    is_denied = head[0] in ("stop", "no", "quit") or head[:2] == ["do", "not"]
    is_order = head[0] in _ANSWERING or is_denied
    if "standing" in cues and (is_order or "style" in in_sentence or "you" in head[:3]):
        return 0.85
    if is_order and "standing" in in_sentence:
        return 0.85
    if "style" in cues and "often" in in_sentence and (is_order or "self" in in_sentence):
        return 0.75
    if is_denied and not _ANSWERING.isdisjoint(head[1:3]) and _POINTS_BACK.isdisjoint(head):
        return 0.5 if "style" in cues else 0.35
    return 0.45 * (is_order and "style" in cues and (is_denied or "answers" in head))
