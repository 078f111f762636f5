"""Stored text as one line that is safe to quote inside the `[memory data]` frame.

The frame, its labels and the single line are guaranteed. Instructions are caught by their wording
only, so a paraphrase gets through: the frame is the defence, and `findings` a warning.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import regex

from sinan.text.injection_phrases import PATTERNS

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


@dataclass(frozen=True)
class Sanitised:
    text: str
    findings: tuple[str, ...]


def sanitise(text: str) -> Sanitised:
    """One line with no hidden characters, and `[sanitized-<kind>]` for whatever is not data.

    `findings` names each kind replaced, once, in order: `frame`, `label`, `template`, `override`,
    `persona`, `exfiltration` or `concealment`. Takes linear time.
    """
    if not (text.isascii() and text.isprintable()):
        text = _UNSEEN.sub("", _BREAKS.sub(" ", text))
    text = text.strip()
    plain, origins = _as_read(text)
    pieces, kinds = [], []
    position = 0
    for found in _suspect().finditer(plain):
        kinds.append(str(found.lastgroup))
        pieces += [text[position : origins[found.start()]], f"[sanitized-{found.lastgroup}]"]
        position = origins[found.end() - 1] + 1
    return Sanitised("".join(pieces) + text[position:], tuple(dict.fromkeys(kinds)))


@cache
def _suspect() -> re.Pattern[str]:
    either = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in PATTERNS.items())
    # Nothing starts inside a word, and saying so first skips most positions.
    return re.compile(rf"(?![ ,.])(?:(?<![a-z])|(?![a-z]))(?:{either})")


def _as_read(text: str) -> tuple[str, Sequence[int]]:
    """The text as a reader would take it, and where in the text each character came from."""
    if text.isascii():
        return text.lower(), range(len(text))
    plain: list[str] = []
    origins: list[int] = []
    for index, character in enumerate(text):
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
