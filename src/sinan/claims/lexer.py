"""Text as tokens: dates, amounts, identifiers, symbols and the words of both languages."""

import re

import regex

from sinan.claims import chinese
from sinan.claims.model import Tag, Token
from sinan.claims.quantities import Amount, Moment, amount_at, moment_at
from sinan.claims.vocabulary import PHRASE_STARTS, VERBS, Sense, sense_of, stem
from sinan.text.caching import text_cache
from sinan.text.lexicon import BASE_FORMS, CALENDAR, follows_a_subject, is_ordinary
from sinan.text.terms import normalised

_LETTER = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"
_PIECE = regex.compile(
    r"(?P<arrow>-{1,2}>|=>|→|⇒)|(?P<quoted>`[^`]{1,200}`|《[^《》]{1,80}》)|(?P<han>\p{Han})"
    rf"|(?P<word>(?:(?<!\S)(?:--?|~?/|\.{{1,2}}/?))?{_LETTER}++"
    rf"(?:(?:[-./:@+=?&#\\]{{1,3}}|'(?!s\b)){_LETTER}++)*+(?:\+\+|[#+](?!\S))?)"
    r"|(?P<sign>'s\b|(?<=s)'(?= )|!=|--|\S)",
    regex.V1,
)
_FIGURE_START = re.compile(
    r"[-−$€£¥\d零一二两三四五六七八九十半百第负凌清早上中下傍晚夜超多大高至不少小低最约将接近]"
    r"|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|zero|one|tw[oe]|th[ri]|fo[ur]|fi[vf]|six"
    r"|seven|eight|nine|ten|eleven|half|a (?:doz|hun|tho|mil|bil)|more|over|above|greater|at [lm]"
    r"|no |less|fewer|under|below|up to|within|about|around|rough|approx|nearly|almost|minus"
    r"|us[d$]|eur|gbp|rmb|cny)",
    re.IGNORECASE,
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (
            r"^(?:(?:update|correction|note|fyi|decision|conclusion|fact|finding|confirmed|verified"
            r"|important|更新|更正|注意|备注|结论|决定|已确认) ?:|经(?:确认|核实|验证|排查),?"
            r"|(?:(?:i|we) )?(?:confirmed|verified|learned|found|remember|note) that(?= the )"
            r"|(?:it )?turn(?:s|ed) out(?: that)?(?= the )) ?",
            "",
        ),
        (r"^((?:is|are|was|were|does|did) (?:the|this|our) .*[^?])$", r"\1?"),
        # An old value that is given beside the new one.
        (
            r"(?: ?\(|, )(?:was(?= [^\s,]+\))|previously|formerly|(?:up|down|changed) from) "
            r"([^\s,()]+(?: [^\s,()]+)?)\)?\.?$",
            r" instead of \1",
        ),
        (r"\(was (\d[^,()]{0,20})\)\.?$", r"instead of \1"),
        (r"\((?:原来|原先|之前|以前|原)[是为在]?([^,()]{1,12})\)。?$", r" instead of \1"),
        (r"\banything but\b", "not"),
        (r"^([^=>→]+) = (?=[^=>→]+$)", r"\1 is "),
        (r"\b((?:prefer(?:s|red)?|chose|picked) (?!to )(?:\S+ ){1,3})over\b", r"\1rather than"),
        (r"\b(prefers? (?!to )(?:\S+ ){1,2})to(?= \S+(?: \S+)?$)", r"\1rather than"),
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"(?<=\w)'(?:m|re)\b", " are"),
        (r"(?<=\w)'ve\b", " have"),
        (r"(?<=\w)'ll\b", " will"),
        (r"\b(it|he|she|that|there)'s\b", r"\1 is"),
        (r"\bunable to\b", "not able to"),
        (r"\bnot only\b|不仅|不但|不只", ""),
        (r"(已经?)将(?=[^,。]{1,24}[成为到])", r"\1把"),
        (r"不得不", "必须"),
        (r"\bstop(?:ped|s)\b(?! \w+ing\b)", "halted"),  # only "stopped doing" negates
        (r"\bquits?\b(?! \w+ing\b)", "left"),
        (r"无权", "不可以"),
        (r"\b(?:nobody|no[ -]one)\b", "no person"),
        (r"\bnon-(?=[a-z]{3})", "not "),
        (r"\b(?:is|are) ([a-z]+)-free\b", r"does not contain \1"),
        (r"\b(?:ha(?:s|ve) (?:been )?)?reopened\b", "is now open"),
        (r"\bha(?:s|ve) (?=yet to )", "does "),
        (r"改(?=[由用])", "现在"),
        (r"([这那该])[台辆家款批次间本张份条部座位名个项笔场套只件篇]", r"\1 "),
        (r"没有(?=[^,。的]{1,8}过)", "没"),
        (r"停用", "不再使用"),
        (r"停服", "不再服用"),
        (r"\b(mrs?|ms|dr|prof|st|inc|ltd|corp|co|jr|sr|vs|etc)\.", r"\1"),
        (r"\b(?-i:([A-Z]))\.(?= (?-i:[A-Z]))", r"\1"),
        (
            r"\b(are|is|was|were|turned|switched) on(?= ?(?:[.,;]|$|by default|in |for ))",
            r"\1 enabled",
        ),
        (r"(->|=>|→) ?on\.?$", r"\1 enabled"),
        (r"\b(?:turned|switched) (?=enabled)", ""),
        (r"\btwice\b", "2 times"),
        (r"\bonce(?= a | per | every | daily)", "1 times"),
        (r"\b(?:noon|midday)\b", "12:00"),
        (r"\bmidnight\b", "0:00"),
        (r"每(周|星期)(?=[一二三四五六日天](?![次天个]))", r"每 \1"),
        (
            r"(?<=[改换变调])成|(?<=改)为|(?<=调整|变更|更改|修改|更新|升级|更换|切换|改名|更名)[为成]",
            "到",
        ),
    )
]
_QUOTES = frozenset("\"'“”‘「」『』:")
_HYPHENATED = re.compile(r"[^\W\d_]{2,}(?:-[^\W\d_]{2,})+")
_JOINED = re.compile(r"-[a-z]{3}")
_NEXT_WORD = re.compile(r" ([A-Za-z]+)\b(?![-_./@]\w)")
_CASED = re.compile(r"[/_\\`]|^-|^(?=.*\d)(?=.*[a-z])(?=.+[A-Z])")
_NEGATIVE_PREFIX = re.compile(
    r"(?:un|non)(?=[a-z]{3,}(?:ed|ble|ant|ent|ic|al|y|re|ete)$)(?!der|i[tfqv])"
    r"|i[nmr](?=[a-z]{5,}(?:ant|ent|ive|ble|ete|lar)$)(?!valu|flam|diff|press|prov|form|stall|tens)"
    r"|dis(?=agree|connect|approv|continu|qualif|trust|satisf|obey)"
)
_PARTICIPLES = frozenset(BASE_FORMS) - {"goes", "children", "feet", "men", "women", "mice", "teeth"}


def normal(text: str) -> str:
    """One width, one apostrophe and single spaces."""
    if not text.isascii():
        # Compatibility forms would turn 10² into 102.
        text = re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹½¼¾])", "^", text)
        text = normalised("NFKC", text).replace("’", "'")
    return " ".join(text.split())


def spelling(text: str) -> str:
    """Normal text in lower case, but for paths, keys and other code. Accents tell words apart."""
    pieces = (match[0] for match in _PIECE.finditer(text.rstrip(".。 ")))
    kept = (
        p if _CASED.search(p) or p in ("Mb", "Gb", "Kb", "mW") else p.casefold() for p in pieces
    )
    return " ".join(kept) or text


def scan(text: str) -> list[Token]:
    """The tokens of normal text, in order. Only quotation marks and colons are dropped."""
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    edges = chinese.word_edges(text) if regex.search(r"\p{Han}", text) else None
    found: list[Token] = []
    run, position = "", 0
    while match := _PIECE.search(text, position):
        start, position = match.span()
        figure = None if match["arrow"] else _figure(text, start, edges)
        if run and (figure or not match["han"] or text[start - 1] == " "):
            found += chinese.tokens(run, opening=not found)
            run = ""
        if figure:
            found.append(figure)
            position = start + len(figure.text)
            position += bool(_JOINED.match(text, position))  # a seven-course menu
        elif match["han"]:
            run += match[0]
        elif match["word"]:
            position = _add_words(found, text, start, position)
        elif match["arrow"]:
            found.append(Token(Tag.ARROW, "->", match[0]))
        elif match["quoted"]:
            found.append(Token(Tag.CODE if "`" in match[0] else Tag.NAME, match[0][1:-1], match[0]))
        elif match[0] == "'" and text[start - 1 : start + 2] == "s' ":
            found.append(Token(Tag.POSSESSIVE, "'s", "'"))
        elif match[0] not in _QUOTES:
            sense = sense_of(match[0]) or Sense(Tag.CODE, match[0])
            found.append(Token(sense.tag, sense.key, match[0]))
    return found + (chinese.tokens(run, opening=not found) if run else [])


def _figure(text: str, start: int, edges: frozenset[int] | None) -> Token | None:
    if not _FIGURE_START.match(text, start) or text[start : start + 6].lower() == "one of":
        return None
    in_han = edges is not None and text[start] > "\u2e80"
    if edges and in_han and start not in edges and text[start - 1] not in "第每有了":
        return None
    measure: Amount | Moment
    if timed := moment_at(text, start):
        measure, end = timed
    elif counted := amount_at(text, start):
        measure, end = counted
        if edges and end not in edges and text[end - 1] > "\u2e80":
            if in_han and end - start < 3 and text[start] in "一十半":
                return None
            if end - 1 in edges and (shorter := amount_at(text[: end - 1], start)):
                measure, end = shorter  # the last character starts another word
        if re.fullmatch(r"1[5-9]\d\d|20\d\d", text[start:end]) and _is_year(text, start):
            measure = Moment(year=int(text[start:end]))
    else:
        return None
    tag = Tag.MOMENT if isinstance(measure, Moment) else Tag.AMOUNT
    return Token(tag, measure.key, text[start:end], measure, chinese=in_han)


def _is_year(text: str, start: int) -> bool:
    return text[max(0, start - 6) : start].lower().endswith((" in ", "since ", "until ", "in "))


def _add_words(found: list[Token], text: str, start: int, end: int) -> int:
    """Adds the word here, or the listed phrase that it starts; returns where that ends."""
    word = text[start:end]
    if _HYPHENATED.fullmatch(word) and all(map(is_ordinary, word.lower().split("-"))):
        found += (Token(Tag.WORD, _word(part).key, part) for part in word.split("-"))
        return end
    if stem(word.lower()) in PHRASE_STARTS:
        ends = [end]
        while len(ends) < 3 and (following := _NEXT_WORD.match(text, ends[-1])):
            ends.append(following.end())
        for last in reversed(ends[1:]):
            if sense_of(text[start:last].lower()):
                word, end = text[start:last], last
                break
    known = _word(word)
    opening = not found or found[-1].tag is Tag.STOP
    token = Token(known.tag, known.key, word, None, False, known.verbal, known.past)
    token.negative, token.converse, token.agent = known.negative, known.converse, known.agent
    if word[0].isupper() and " " not in word and word != "I" and known.tag is not Tag.CODE:
        lower = word.lower()
        is_label = not opening and (len(word) == 1 or word.isupper()) and lower != "not"
        if (is_label and not known.is_content) or word in ("US", "IT", "Will"):
            token = Token(Tag.NAME, lower + "^", word)
        elif word == "A" and follows_a_subject(text[end + 1 :].partition(" ")[0]):
            token = Token(Tag.NAME, "a^", word)
        elif known.is_content and lower not in CALENDAR and not (opening and is_ordinary(lower)):
            token.tag, token.verbal = Tag.NAME, False
        elif not opening and known.tag in (Tag.MOOD, Tag.MARK, Tag.NOT) and lower != "not":
            token = Token(Tag.NAME, lower, word)
    elif token.tag is Tag.WORD and not word[1:].islower() and len(word) > 1:
        token.tag = Tag.NAME  # iPhone
    found.append(token)
    return end


@text_cache(600_000)
def _word(word: str) -> Token:
    """A pattern to copy tokens from."""
    folded = word.casefold()
    sense = sense_of(folded)
    if not sense and not folded.replace("'", "").replace(" ", "").isalpha():
        return Token(Tag.CODE, word if _CASED.search(word) else folded, word)
    if not sense and (prefix := _NEGATIVE_PREFIX.match(folded)) and word.islower():
        rest = folded[prefix.end() :]
        if is_ordinary(rest):
            sense = Sense(Tag.WORD, _word(rest).key, "!")
    sense = sense or Sense(Tag.WORD, stem(folded))
    first = folded.partition(" ")[0]
    past = first in _PARTICIPLES or (first.endswith("ed") and not first.endswith("eed"))
    past = past or first in (
        "had",
        "left",
        "rose",
        "set",
        "put",
        "cut",
        "read",
        "hit",
        "born",
        "led",
    )
    inflected = first.endswith("s") and not first.endswith(("ss", "us", "is"))
    verbal = past or (inflected and sense.key in VERBS) or follows_a_subject(first)
    token = Token(sense.tag, sense.key, word, verbal=verbal, past=past)
    token.negative, token.converse = sense.sign == "!", sense.sign == "~"
    token.agent = sense.sign == "@"
    return token
