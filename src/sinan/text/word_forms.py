"""The further terms by which a text's words meet their other forms.

`text.terms` gives each word one term, whatever stands around it. To those this adds stems in the
languages that the text may be in, and the parts of names from code. They only find records: whether
two texts say the same is never decided by them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import regex

from sinan.text.languages import (
    LATIN,
    Detected,
    detect,
    is_plainly_english,
    may_be_function_word,
    script_of,
    spelling,
)
from sinan.text.terms import MAX_TERM_LENGTH, UNSPACED, fold, normalised, terms

# No word's own term begins so. An English record therefore never matches another language's stem.
_STEM = "~:"
# Cut to this length, the stems of a long word are the same in most languages.
_LONGEST_STEM = 6
# Of many stemmers, one will cut any word to nearly nothing.
_MANY_LANGUAGES, _SHORTEST_OF_MANY = 6, 4

# In a query: the share of a word's weight that only the same form earns, and two other weights.
_AS_WRITTEN, _PART_OF_NAME, _PAIR = 0.15, 0.15, 0.5

_LETTERS = rf"[[\p{{L}}\p{{M}}\u200c]--[{UNSPACED}]]"
# Whole words only: not those in addresses, paths or names with digits.
_WORD = regex.compile(
    rf"(?<![\d_/@.]|{_LETTERS}'?)(?=\p{{L}}){_LETTERS}++(?:'{_LETTERS}++)*+(?![\d_/@]|\.[a-z])",
    regex.V1,
)
_ASCII_WORD = re.compile(r"(?<![\w/@.])(?<!\w')[A-Za-z]++(?:'[A-Za-z]++)*+(?![\w/@]|\.[a-z])")
_HAS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_UNSPACED_LETTERS = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")

_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)[a-z]{2})")
_ALPHANUMERIC = re.compile(r"[^\W_]+", re.ASCII)
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_SHORTEST_MEAN_PART = 2.5  # a hash or a key has shorter ones


@dataclass(frozen=True, slots=True)
class WordForms:
    """Words are given by their own terms."""

    #: What to index beside the words' own terms, with repeats.
    further: list[str] = field(default_factory=list)
    #: For a word, the terms of which any one stands for it.
    variants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: For a name such as `fetchTotal`, the terms of its parts.
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Neighbouring syllables, in a language that writes each apart.
    pairs: tuple[str, ...] = ()
    #: Those of languages other than English, whose own have no terms.
    function_words: frozenset[str] = frozenset()
    #: Whether its Latin letters are known to spell another language than English.
    is_foreign: bool = False

    def any_form(self, term: str) -> str:
        """What to ask the index for: see `MaskedIndex.postings`."""
        return " ".join([term, *self.variants.get(term, ())])

    def is_among(self, term: str, held: Collection[str]) -> bool:
        """Whether a word is, in any of its forms or as all of its parts."""
        if term in held or any(variant in held for variant in self.variants.get(term, ())):
            return True
        return term in self.parts and all(part in held for part in self.parts[term])

    def among(self, asked: Iterable[str], held: Collection[str]) -> list[str]:
        """Those of the words that `is_among` holds for, in their order."""
        if self.variants:
            return [term for term in asked if self.is_among(term, held)]
        return [term for term in asked if term in held]

    def widen(self, weights: Mapping[str, float]) -> dict[str, float]:
        """A query's weights, so that each word counts once in whichever form a record has it."""
        widened = dict.fromkeys(self.pairs, _PAIR)
        for term, weight in weights.items():
            if term in self.variants:
                widened[self.any_form(term)] = weight * (1 - _AS_WRITTEN)
                widened[term] = weight * _AS_WRITTEN
            else:
                widened[term] = weight
            for part in self.parts.get(term, ()):
                widened.setdefault(part, weight * _PART_OF_NAME)
        return widened


def all_terms(text: str) -> list[str]:
    """What a record, or each passage of one, is indexed under."""
    return terms(text) + word_forms(text).further


def word_forms(text: str) -> WordForms:
    written, detected = _read(text)
    further, pairs = list[str](), list[str]()
    variants: dict[str, dict[str, None]] = defaultdict(dict)
    parts, function_words, others = {}, set[str](), set[str]()
    for word in written if detected else ():
        if not (found := detected.get(script_of(word))):
            continue
        term, stems = _forms_of(word, found)
        (function_words if stems is None else others).add(term)
        if stems:
            variants[term].update(dict.fromkeys(stems))
            further += stems
    latin = detected.get(LATIN)
    if latin and any(language.syllables for language in latin.likeliest):
        for pair in pairwise(written):
            if not any(map(latin.is_function_word, pair)):
                pairs.append((_STEM + fold("_".join(pair)).replace("'", ""))[:MAX_TERM_LENGTH])
    further += triples(text)
    for term, snake_case, its_parts in _names_from_code(text):
        variants[term][snake_case], parts[term] = None, its_parts
        further += (*its_parts, snake_case)
    return WordForms(
        further + pairs,
        {term: tuple(stems) for term, stems in variants.items()},
        parts,
        tuple(pairs),
        frozenset(function_words - others),
        bool(latin and latin.likeliest),
    )


def triples(text: str) -> list[str]:
    """Of letters, in alphabets that have no spaces. A pair of those says little, unlike 用户."""
    if text.isascii() or not _UNSPACED_LETTERS.search(text):
        return []
    runs = _UNSPACED_LETTERS.findall(fold(text))
    return [run[start : start + 3] for run in runs for start in range(len(run) - 2)]


def _read(text: str) -> tuple[list[str], dict[str, Detected]]:
    """Its words, and by script what is known of those that are not English."""
    if is_plainly_english(text):
        return [], {}
    if text.isascii():
        written = _ASCII_WORD.findall(text.lower() if text.isupper() else text)
        by_script = {LATIN: set(written)} if written else {}
    else:
        text = normalised("NFKC", text).replace("’", "'")
        written = _WORD.findall(text.lower() if text.isupper() else text)
        by_script = defaultdict(set)
        for word in set(written):
            by_script[script_of(word)].add(word)
    detected = {}
    for script, distinct in by_script.items():
        short = {word for word in distinct if len(word) <= MAX_TERM_LENGTH}
        if "'" in text:
            short = set(map(_before_apostrophe, short))
        if short and (found := detect(short, script)):
            detected[script] = found
    # Among Chinese or Russian words, a few Latin ones are names or English.
    is_unsure = LATIN in detected and not detected[LATIN].likeliest
    if is_unsure and (len(detected) > 1 or _HAS_UNSPACED.search(text)):
        del detected[LATIN]
    return [word for word in written if len(word) <= MAX_TERM_LENGTH] if detected else [], detected


def _before_apostrophe(word: str) -> str:
    """The `l'` of `l'école`, and the `Ankara` of `Ankara'da`."""
    head, apostrophe, _ = word.partition("'")
    if apostrophe and word.lower().endswith("n't"):
        return "not"
    return head + apostrophe if apostrophe and may_be_function_word(head + apostrophe) else head


@lru_cache(maxsize=20_000)
def _forms_of(word: str, detected: Detected) -> tuple[str, tuple[str, ...] | None]:
    """Its own term, and its variants. A function word has None."""
    term, head = "".join(terms(word, compounds=False)[:1]), _before_apostrophe(word)
    bare = word[len(head) :].partition("'")[0] if head.endswith("'") else head
    if not term or detected.is_function_word(bare):
        return term, None
    if not detected.may_be_foreign(bare):
        return term, ()
    spelled = spelling(bare)
    stems = {fold(language.stem(spelled)) for language in detected.possible} or {fold(spelled)}
    shortest = 2
    if len(detected.possible) >= _MANY_LANGUAGES:
        shortest = _SHORTEST_OF_MANY - (len(spelled) <= _SHORTEST_OF_MANY)
    kept = {stem.replace("ı", "i")[:_LONGEST_STEM] for stem in stems if len(stem) >= shortest}
    unjoined = [each for each in terms(bare, compounds=False) if each != term]
    return term, (*unjoined, *(_STEM + stem for stem in sorted(kept)))


def _names_from_code(text: str) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """For each name such as `fetchTotal`: its term, that of `fetch_total`, and its parts'."""
    for name in _ALPHANUMERIC.findall(text) if _HUMP.search(text) else ():
        if not name.islower() and len(name) <= MAX_TERM_LENGTH and _HUMP.search(name):
            pieces = _PART.findall(name)
            if len(pieces) > 1 and len(name) >= _SHORTEST_MEAN_PART * len(pieces):
                *its_parts, snake_case = terms("_".join(pieces))
                for term in terms(name):
                    yield term, snake_case, tuple(its_parts)
