"""Removes Markdown and tokenisers' spacing, which seldom change what a statement says."""

import re

from sinan.claims.lexer import normal, scan

_BULLET = re.compile(r"(?:[-*•]|#{1,6}) (?!\d)")
_MARKED = re.compile(
    r"``(?P<long>[^`]{1,200})``|`(?P<code>[^`]{1,200})`|~~(?P<struck>[^~]{1,400})~~"
    # Not 2*3*4, src/*/a/* or __init__. Chinese puts no space around its emphasis.
    r"|(?<![A-Za-z0-9*_/])(?P<mark>\*{1,3}|_)(?![\s./])(?P<stressed>[^*_]{1,400})(?<![\s/])"
    r"(?P=mark)(?![A-Za-z0-9*_/])"
)
# How the Penn Treebank, and the corpora and tokenisers that follow it, write punctuation.
_ESCAPES = {"-LRB- ": "(", " -RRB-": ")", "-LSB- ": "[", " -RSB-": "]"}
_ESCAPE = re.compile("|".join(_ESCAPES))
_SPACED_QUOTE = re.compile(r"`` ([^`]{1,200}) (?:``|'')")
_SPACED_MARK = re.compile(r" ([,.;]|'s)(?= |$)")
# A value made of signs alone: `separator -> ;` and `The separator is ";"`.
_SIGN_AS_VALUE = re.compile(
    r"""(?<![^\s>是为])["'“‘](?P<quoted>[^\w\s`]{1,4}?)["'”’](?![^\s.,;。])"""
    r"""|(?P<link>(?:->|=>|→|⇒) ?|\bis )(?!\?|\.\.|["'“‘]\S+["'”’])"""
    r"(?P<bare>[^\w\s`]{1,4}?)[.。]?(?=$| \()"
)
_CODE = re.compile(r"`([^`]{1,200})`")
_WORD = re.compile(r"[A-Za-z]+")
_WORDS = re.compile(r"[A-Za-z]+(?:[ -][A-Za-z]+)*")
_WHOLE_NUMBER = re.compile(r"(?:0|[1-9]\d*)(?: ?[A-Za-z%]{1,12})?")


def plain(text: str) -> str:
    """Normal text without a bullet, emphasis or what is struck out. Code keeps its backticks."""
    text = normal(text.encode("utf-8", "replace").decode())
    text = _SIGN_AS_VALUE.sub(_as_code, text)
    if text.endswith(" ."):  # only a tokeniser puts a space there
        text = _untokenised(text)
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    if (whole := _MARKED.fullmatch(text.rstrip(".。"))) and whole["struck"]:
        return f"formerly {whole['struck']}"
    return " ".join(_MARKED.sub(_without_marks, text).split())


def _as_code(sign: re.Match[str]) -> str:
    return f"{sign['link'] or ''}`{sign['quoted'] or sign['bare']}`"


def _untokenised(text: str) -> str:
    text = _SPACED_QUOTE.sub(r'"\1"', _SPACED_MARK.sub(r"\1", text))
    return _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], text)


def _without_marks(marked: re.Match[str]) -> str:
    if code := marked["long"] or marked["code"]:
        code = code.strip() or code
        return code if _is_figure(code) else f"`{code}`"
    return _MARKED.sub(_without_marks, marked["stressed"] or "")


def _is_figure(code: str) -> bool:
    """Not 1.10 or 007, whose spelling matters."""
    tokens = scan(code) if _WHOLE_NUMBER.fullmatch(code) else []
    return len(tokens) == 1 and tokens[0].measure is not None


def beside(text: str, other: str) -> str:
    """Code is compared letter for letter, so it loses its backticks if the other has it bare."""
    if "`" not in text:
        return text
    bare = set(_WORD.findall(_CODE.sub(" ", plain(other))))

    def unquoted(code: re.Match[str]) -> str:
        words = code[1]
        shared = _WORDS.fullmatch(words) and bare.issuperset(_WORD.findall(words))
        return words if shared and not _is_grammar(words) else code[0]

    return _CODE.sub(unquoted, plain(text))


def _is_grammar(words: str) -> bool:
    """The `not` operator denies nothing."""
    return any(not token.is_content or token.negative for token in scan(words))
