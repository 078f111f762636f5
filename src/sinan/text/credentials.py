"""Finds API keys, tokens, private keys and passwords in text, and redacts them.

A credential is known by its format or by being assigned to "password", and never by its entropy. So
one in prose with no format of its own is missed. Token formats come from bc-detect-secrets. Only
its patterns are used: its scanner, which can send a token to its issuer, is never called.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from detect_secrets.plugins.aws import AWSKeyDetector
from detect_secrets.plugins.azure_storage_key import AzureStorageKeyDetector
from detect_secrets.plugins.discord import DiscordBotTokenDetector
from detect_secrets.plugins.github_token import GitHubTokenDetector
from detect_secrets.plugins.jwt import JwtTokenDetector
from detect_secrets.plugins.mailchimp import MailchimpDetector
from detect_secrets.plugins.npm import NpmDetector
from detect_secrets.plugins.sendgrid import SendGridDetector
from detect_secrets.plugins.slack import SlackDetector
from detect_secrets.plugins.square_oauth import SquareOAuthDetector
from detect_secrets.plugins.stripe import StripeDetector

REDACTED = "[redacted]"


def _any_of(*patterns: re.Pattern[str]) -> str:
    """The library's patterns as one, each with its own flags."""
    scoped = []
    for one in patterns:
        flags = "i" * bool(one.flags & re.IGNORECASE) + "x" * bool(one.flags & re.VERBOSE)
        scoped.append(f"(?{flags}:{one.pattern})")
    return f"(?:{'|'.join(scoped)})"


_AWS_ID, *_AWS_LABELLED_SECRETS = AWSKeyDetector.denylist

# A lookaround before a library pattern narrows it. The other patterns are formats that it lacks.
_TOKENS = {
    "sinan_api_key": r"sk-sinan-[\w-]{43}",
    "webhook_secret": r"whsec_[A-Za-z0-9+/]{24,}+={0,2}",
    "anthropic_api_key": r"sk-ant-[a-z]{2,8}\d\d-[\w-]{20}",
    "aws_access_key": _any_of(_AWS_ID),
    "azure_storage_key": rf"(?<=AccountKey=){_any_of(*AzureStorageKeyDetector.denylist)}",
    "discord_bot_token": _any_of(*DiscordBotTokenDetector.denylist),
    "github_token": rf"{_any_of(*GitHubTokenDetector.denylist)}|github_pat_[A-Za-z0-9]{{22}}",
    "gitlab_token": (
        r"gl(?:pat|dt|ft|rt|cbt|imt|ptt|oas|soat|agent)-[\w-]{20,}+(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?"
    ),
    "google_api_key": r"AIza[\w-]{35}|GOCSPX-[\w-]{28}",
    "hugging_face_token": r"hf_[A-Za-z0-9]{34}",
    # Three parts, tried once in a run of characters: the library's pattern alone is quadratic.
    "json_web_token": (
        r"(?<![_-])(?=eyJ[\w-]{10,}+={0,2}\.[\w-]++={0,2}\.)"
        rf"{_any_of(*JwtTokenDetector.denylist)}(?<!\.)"
    ),
    "mailchimp_api_key": _any_of(*MailchimpDetector.denylist),
    "npm_token": rf"(?=npm_){_any_of(*NpmDetector.denylist)}",
    "openai_api_key": r"sk-(?:proj|svcacct|admin)-[\w-]{32}|sk-[A-Za-z0-9]{32}",
    "sendgrid_api_key": _any_of(*SendGridDetector.denylist),
    "slack_token": rf"{_any_of(*SlackDetector.denylist)}|(?:xapp|xoxe)-\d-[\w-]{{20}}",
    "square_oauth_secret": _any_of(*SquareOAuthDetector.denylist),
    "stripe_api_key": rf"{_any_of(*StripeDetector.denylist)}|[rs]k_test_[A-Za-z0-9]{{24}}",
}
# A token starts a word, and runs on to the end of it even if its pattern stops short. With
# re.ASCII, a Chinese character is not part of that word. The lookahead skips short words early.
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?=[\w+/-]{4}|\w\w\.|https:)(?:"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _TOKENS.items())
    + r")[\w-]*+",
    re.ASCII,
)

_BASE64 = "[A-Za-z0-9+/]"

# An AWS secret key is any 40 base64 characters, so it is known by the label or the id before it.
_AWS_SECRETS = [
    *(re.compile(one.pattern, re.ASCII | re.IGNORECASE) for one in _AWS_LABELLED_SECRETS),
    re.compile(
        rf"(?:{_any_of(_AWS_ID)}|(?i:secret[ _-]?access[ _-]?key|aws.{{0,20}}?(?:secret|密钥)))"
        rf".{{0,40}}?(?<!{_BASE64})({_BASE64}{{40}})(?!{_BASE64})",
        re.ASCII | re.DOTALL,
    ),
]

# What parts the lines of a key in a file, a quoted mail or a string in code.
_LINE_GAP = r"""[\s"'\\,>#]*+(?:\+[\s"']++)?"""
# The library's pattern stops at a space or at the headers of an encrypted key.
_PRIVATE_KEY = re.compile(
    r"(?:(?:-{1,5} ?)?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-*+|Private-Lines: \d++)"
    rf"{_LINE_GAP}(?:(?:Proc-Type|Version|Comment):.{{0,300}}?(?={_BASE64}{{40}}))?"
    rf"{_BASE64}{{16,}}+"
    r"(?:(?:(?!BEGIN |END |Private-Lines).)*+END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?(?: ?-{1,5})?"
    # A key that was cut short ends with its last line of base64.
    rf"""|(?:{_LINE_GAP}{_BASE64}{{16,}}+)*+(?:[\r\n]++{_BASE64}++(?![^=\r\n"']))?=*+)""",
    re.ASCII | re.DOTALL,
)

# The library's pattern misses an empty user, as Redis has, and passwords with punctuation.
_URL_PASSWORD = re.compile(
    r"""://[^\s:/?#"'`\[]*+:(?!\d++[,;?#|)\]>])([^\s/"'`\\\u2000-\U0010ffff]+)@"""
    r"(?!sha256:)"  # not the tag and digest of an image
)
# As in DB_PASSWORD=..., with a value of letters and digits that is no path, variable or call.
_ASSIGNED_PASSWORD = re.compile(
    r"""(?i:passw(?:or)?d)["']? {0,3}[=:] {0,3}["']?(?![/$~])"""
    r"([\w!#$%*+./?@^~-]{8,100}+)(?![(\[])",
    re.ASCII,
)
_PLACEHOLDER = re.compile(
    r"[^{]*+\{.*\}|\$\(.*\)|<.*>|\[.*\]|\$(?:[A-Z0-9_]++|[A-Za-z_]++)|%s|%\(\w++\)s|%[A-Z_]++%"
    r"|[*xX.]++|(?i:(?:your|my|db)?[_-]?(?:password|passwd|pass|pwd|pw|token))"
)

# Every credential but a password has such a run, and most text has none.
_LONG_RUN = re.compile(r"[A-Za-z0-9_+/-]{16}")
# Escapes of JSON and URLs, whose last letter or digit would hide the start of a token.
_ESCAPE = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}|%(?:2[027C]|3[AD])")


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


def kinds_in(text: str) -> list[str]:
    """The kinds of credential in the text, such as "aws access key", each once and in order."""
    return list(dict.fromkeys(found.kind for found in sorted(_find(text))))


def spans_in(text: str) -> list[tuple[int, int]]:
    """The start and end of each credential. They may overlap."""
    return [(start, end) for start, end, _ in _find(text)]


def redact(text: str) -> str:
    """The text with `[redacted]` for each credential. `kinds_in` finds nothing in the result."""
    while credentials := sorted(_find(text)):
        pieces = []
        position = 0
        for start, end, _ in credentials:
            if start >= position:
                pieces += [text[position:start], REDACTED]
            position = max(position, end)
        text = "".join(pieces) + text[position:]
    return text


def _find(text: str) -> Iterator[_Found]:
    """Every credential, in linear time. Two may overlap, as when a URL's password is a token."""
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.fullmatch(match[1]):
            yield _Found(*match.span(1), "password in a url")
    for match in _ASSIGNED_PASSWORD.finditer(text):
        if any(map(str.isdigit, match[1])) and any(map(str.isalpha, match[1])):
            yield _Found(*match.span(1), "password")
    if not _LONG_RUN.search(text):
        return
    text = _ESCAPE.sub(lambda escape: "\n" * len(escape[0]), text)
    for match in _TOKEN.finditer(text):
        yield _Found(*match.span(), str(match.lastgroup).replace("_", " "))
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        for match in _PRIVATE_KEY.finditer(text):
            yield _Found(*match.span(), "private key")
    for pattern in _AWS_SECRETS:
        for match in pattern.finditer(text):
            # A commit hash has one case. A label does not reach past a redaction, or each round
            # of `redact` could bring one more key within reach.
            if match[1] not in (match[1].lower(), match[1].upper()) and REDACTED not in match[0]:
                yield _Found(*match.span(1), "aws secret key")
