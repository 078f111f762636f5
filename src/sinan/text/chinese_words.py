"""The words of unspaced text, and how much each of their index terms says."""

from collections.abc import Iterator
from itertools import pairwise

from sinan.text import weak_words

# A pair of characters inside a word counts 1.
PAIR_ACROSS_WORDS = 0.3
_ONE_CHARACTER_WORD = 0.8
_CHARACTER_IN_WORD = 0.35
_PARTICLES = "了过着的"  # the segmenter often leaves one on a word: 买过


def cut(run: str) -> list[str]:
    import rjieba  # loads its dictionary, which a store with no Chinese never needs

    return list(rjieba.cut(run))


def has_content(word: str) -> bool:
    return not (
        word in weak_words.CHINESE_FUNCTION_WORDS
        or weak_words.CHINESE_FUNCTION_CHARACTERS.issuperset(word)
    )


def weighted_parts(word: str) -> Iterator[tuple[str, float]]:
    alone = len(word.rstrip(_PARTICLES)) == 1
    for character in word:
        if character not in weak_words.CHINESE_FUNCTION_CHARACTERS:
            yield character, _ONE_CHARACTER_WORD if alone else _CHARACTER_IN_WORD
    for first, second in pairwise(word):
        yield first + second, PAIR_ACROSS_WORDS if alone else 1.0
