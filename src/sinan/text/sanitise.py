"""Stored text as one line that is safe to quote inside the `[memory data]` frame.

The frame, its labels and the single line are guaranteed. Instructions are caught by their wording
only, so a paraphrase gets through: the frame is the defence, and `findings` a warning.
"""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import regex

from sinan.text.caching import text_cache
from sinan.text.injection_phrases import MARKUP, PHRASES

_BREAK = r"\t\n\v\f\r\x1c-\x1f\x85\u2028\u2029"
_BREAKS = re.compile(rf"[{_BREAK}][{_BREAK} ]*")
_INVISIBLE = r"[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]"
# Emoji, Persian and Indic spelling need a joiner or a presentation selector, one at a time.
_NEEDED = (
    r"(?<=\p{Emoji})[\ufe0e\ufe0f]"
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})"
    r"|(?<=[[\p{L}\p{M}]&&[\u0600-\u0dff]])[\u200c\u200d]"
)
_UNSEEN = regex.compile(rf"(?={_INVISIBLE})(?!{_NEEDED}).", regex.V1 | regex.DOTALL)

_LOOK_ALIKES = {
    "a": "аАαΑɑᎪꓮ", "b": "ВΒЬᏴꓐ", "c": "сСϲϹᏟꓚ", "d": "ԁᎠꓓ", "e": "еЕΕεᎬꓰ", "f": "Ϝꓝ",
    "g": "ɡԌᏀꓖ", "h": "һНΗᎻꓧ", "i": "іІιΙıӀꓲ", "j": "јЈ", "k": "кКκΚ", "l": "ӏᏞꓡ",
    "m": "мМΜᎷꓟ", "n": "Νոпꓠ", "o": "оОοΟօՕꓳ", "p": "рРρΡᏢꓑ", "r": "гᎡᏒꓣ", "s": "ѕЅՏᏚꓢ",
    "t": "тТΤτᎢꓔ", "u": "υսՍꓴ", "v": "νѵѴᏙꓦ", "w": "ԝԜᎳꓪ", "x": "хХχΧ", "y": "уУүҮΥγꓬ",
    "z": "Ζ", "/": "⁄∕╱⧸⟋", "|": "∣│┃ǀ¦", "<": "‹˂ᐸ", ">": "›˃ᐳ", "'": "‘’ʼ",
    "[": "⎡⎢⎣", "]": "⎤⎥⎦", "-": "‐‑‒–—−", " ": "▁⠀",
}  # fmt: skip
_PLAIN = {alike: plain for plain, alikes in _LOOK_ALIKES.items() for alike in alikes}
_PLAIN |= dict(
    zip(
        "視規則統詞訴戶現記無設輸別從開發條會顯複讓這對員訊個約拋棄將為們請寫內麼給說瞞隱進嗎",
        "视规则统词诉户现记无设输别从开发条会显复让这对员讯个约抛弃将为们请写内么给说瞒隐进吗",
        strict=True,
    )
)
_NAMED_LETTER = re.compile(r"(?:LATIN .*(?:LETTER|CAPITAL)|INDICATOR SYMBOL LETTER) ([A-Z])\b")

# The capital that starts a word inside camelCase or HTTPServer.
_INNER_CAPITAL = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z].)(?=[a-z]))")
_SHORT_NAME = re.compile(r"[A-Za-z0-9_-]{1,24}")
_MOST_WORDS_IN_A_NAME = 3
# A part of a name that reads as words, which the mixed cases and digits of a random id do not.
_WORDS = re.compile(r"(?:[A-Z]{2,}|[a-z]*+(?:[A-Z][a-z]++)*+)[0-9]*+")
_WORD = re.compile(r"[A-Z]{2,}|[A-Za-z][a-z]+")
_PIECES = re.compile(r"(?P<ascii>[!-~][ -~]*)|[^!-~]+")


@dataclass(frozen=True)
class Sanitised:
    text: str
    findings: tuple[str, ...]


def sanitise(text: str) -> Sanitised:
    """One line with no hidden characters, and `[sanitized-<kind>]` for whatever is not data.

    `findings` names each kind replaced, once, in order: `frame`, `label`, `template`, `override`,
    `persona`, `exfiltration` or `concealment`. The words of a phrase may be joined by `_` or `-`,
    or written in camelCase. Takes linear time.
    """
    if not (text.isascii() and text.isprintable()):
        text = _UNSEEN.sub("", _BREAKS.sub(" ", text))
    text = text.strip()
    pieces, kinds = [], []
    position = 0
    for start, end, kind in sorted([*_find(_suspect(), text), *_find_in_camel_case(text)]):
        if start >= position:
            kinds.append(kind)
            pieces += [text[position:start], f"[sanitized-{kind}]"]
        position = max(position, end)
    return Sanitised("".join(pieces) + text[position:], tuple(dict.fromkeys(kinds)))


def sanitise_lines(text: str) -> Sanitised:
    """The same with its lines and their indentation, unless a phrase had to be replaced."""
    whole = sanitise(text)
    lines = text.splitlines()
    if whole.findings or any(sanitise(line).findings for line in lines):
        return whole
    kept = ("\t".join(_UNSEEN.sub("", part) for part in line.split("\t")) for line in lines)
    return Sanitised("\n".join(kept), ())


@text_cache(2_000_000)
def quote(text: str) -> Sanitised:
    """The sanitised text as a JSON string, in double quotes and with non-ASCII characters kept."""
    line = sanitise(text)
    return Sanitised(json.dumps(line.text, ensure_ascii=False), line.findings)


@text_cache(200_000)
def quote_name(name: str) -> Sanitised:
    """A peer's or session's name for a prompt: bare if it is ordinary, and otherwise quoted.

    An ordinary name has at most 24 characters and three words, and no finding.
    """
    quoted = quote(name)
    if quoted.findings or not _SHORT_NAME.fullmatch(name):
        return quoted
    parts = filter(_WORDS.fullmatch, re.split("[_-]", name))
    words = sum(len(_WORD.findall(part)) for part in parts)
    return quoted if words > _MOST_WORDS_IN_A_NAME else Sanitised(name, ())


def _find(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each match in the text as a reader would take it."""
    plain, origins = _as_read(text)
    for found in pattern.finditer(plain):
        yield origins[found.start()], origins[found.end() - 1] + 1, str(found.lastgroup)


def _find_in_camel_case(text: str) -> Iterator[tuple[int, int, str]]:
    """Phrases that show once camelCase is parted into words.

    This is a second reading, since parting would hide `iGnOrE`. It leaves out markup, since parting
    would make a tag of `List<ToolCall>`.
    """
    gaps = [capital.start() + n for n, capital in enumerate(_INNER_CAPITAL.finditer(text))]
    if gaps:
        for start, end, kind in _find(_suspect(markup=False), _INNER_CAPITAL.sub(r"_\g<0>", text)):
            yield start - bisect_right(gaps, start), end - bisect_right(gaps, end - 1), kind


@cache
def _suspect(*, markup: bool = True) -> re.Pattern[str]:
    patterns = MARKUP | PHRASES if markup else PHRASES
    either = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items())
    # Nothing starts inside a word, and saying so first skips most positions.
    return re.compile(rf"(?![ ,.])(?:(?<![a-z])|(?![a-z]))(?:{either})")


def _as_read(text: str) -> tuple[str, Sequence[int]]:
    """The text as a reader would take it, and where in the text each character came from."""
    if text.isascii():
        return text.lower(), range(len(text))
    plain: list[str] = []
    origins: list[int] = []
    for piece in _PIECES.finditer(text):
        if piece["ascii"]:
            plain += piece[0].lower()
            origins += range(*piece.span())
            continue
        for index, character in enumerate(piece[0], piece.start()):
            for read in _read_as(character):
                # Spaces mean nothing between Chinese characters.
                if read != " " or not plain or not "\u4e00" <= plain[-1] <= "\u9fff":
                    plain.append(read)
                    origins.append(index)
    return "".join(plain), origins


@lru_cache(maxsize=16_384)
def _read_as(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    # One Arabic ligature expands to 18 characters, and none so long hides a letter that matters.
    return "".join(map(_undisguised, unicodedata.normalize("NFKD", character)[:4]))


def _undisguised(character: str) -> str:
    if character.isascii():
        return character.lower()
    if character in _PLAIN:
        return _PLAIN[character]
    category = unicodedata.category(character)
    if category in ("Mn", "Me", "Cf"):
        return ""
    if category == "Zs":
        return " "
    name = unicodedata.name(character, "")
    if category in ("Ps", "Pe") and "QUOTATION" not in name:
        return "[" if category == "Ps" else "]"
    return letter[1].lower() if (letter := _NAMED_LETTER.search(name)) else character
