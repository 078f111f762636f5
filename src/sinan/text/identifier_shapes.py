"""Whether one token names a thing the way machines do: a ticket, hash, version, address or path."""

import ipaddress
import re

from sinan.text.lexicon import CALENDAR, is_ordinary, words

_ENDINGS = words("""
com org net io dev ai app co cn edu gov uk de fr jp eu info cloud local internal lan test example
py js ts tsx jsx go rs rb java kt c h cc cpp cs php sh sql md rst txt json jsonl yaml yml toml ini
cfg conf env lock log csv tsv xml html css pdf doc docx xls xlsx ppt pptx png jpg jpeg gif svg mp4
zip tar gz db exe so ipynb proto tf vue
""")
_COMPONENTS = words("""
api app bot cli cluster compose config controller ctl daemon db dev exporter gateway js lib operator
prod proxy py sdk server service staging svc ui worker
""")
_TOOLS = words("docker packer")
_DESCRIBING = ("ing", "ed", "free", "friendly", "like", "style", "wide", "ish", "only")
_WORD_PARTS = words("""
anti bi co cross de eco ex fi hi inter intra lo macro micro mid mini multi neo non post pre pro
pseudo quasi re sci semi sub tech tri ultra un ish esque like hoc wi
""")
_BEFORE_A_NUMBER = words("""
age aged early late mid number over post pre top under x usd eur gbp cny rmb no
""")
_UNITS = words("""
k m b g t w s h d x z e p st nd rd th am pm ms us ns sec secs min mins hr hrs yr yrs mo wk kb mb gb
tb pb kib mib gib tib kbps mbps gbps hz khz mhz ghz mm cm km kg mg ml l lb lbs oz ft mi mph kph c f
v kw kwh mah px pt em fps rpm qps rps tps bn mn bp bps ish usd eur rmb utc gmt q yo
""")

_ADDRESS = re.compile(
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\#(?!1$)\w[\w-]*|0x[0-9a-f]+"
    r"|\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5}|/\d\d?)?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|/\.?[^\W\d].*|(?:~|\.\.?)/.+|[a-z]:\\.+|\.[a-z]{3,}[\w./-]*"
)
_VERSION = re.compile(r"\d{1,3}\.\d{1,3}\.\d{1,3}(?:[-+]?[a-z][\w.]*)?")
_THOUSANDS = re.compile(r"\d+(?:\.\d{3})+")
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)(?!\d+e\d\d?$|\d+0000[bdf]$)[0-9a-f]{7,}")
_PERIOD = re.compile(r"(?:q[1-4]|h[12])(?:[-/]?\d{4})?|fy-?\d+")
_LETTERS = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
_LOWER_CAMEL = re.compile(r"[a-z]{2,}(?:[A-Z][a-z]+)+[A-Z]*")


def is_identifier(token: str) -> bool:
    """Numbers, dates, times, quantities and ordinary hyphenated words are not identifiers."""
    if token.isalpha():
        return _LOWER_CAMEL.fullmatch(token) is not None
    lower = token.lower()
    if _ADDRESS.fullmatch(lower) or _HASH.fullmatch(lower) or _is_ipv6(lower):
        return True
    if _VERSION.fullmatch(lower):
        return not _THOUSANDS.fullmatch(lower)
    if not (parts := _LETTERS.findall(lower)):
        return False
    if "_" in lower.strip("_") or (lower.startswith("__") and lower.endswith("__")):
        return True
    if "." in lower and _is_dotted_name(token):
        return True
    if _DIGIT.search(lower):
        return not _is_quantity(lower, parts)
    if not token.islower() or "'" in token:
        return "::" in token
    if "-" in token and parts[-1] in _COMPONENTS and parts[0] not in _WORD_PARTS:
        return True
    if "-" in token and parts[-1].endswith(_DESCRIBING):
        return False
    return any(joiner in token for joiner in ("-", "/", "\\", "::")) and any(map(_is_coined, parts))


def _is_coined(part: str) -> bool:
    if len(part) < 3 or not part.isascii() or part in _WORD_PARTS or is_ordinary(part):
        return False
    # The dictionary lacks many rare words of the form "changer", but docker is not one.
    return part in _TOOLS or not (part.endswith("er") and is_ordinary(part[:-2] + "ing"))


def _is_ipv6(token: str) -> bool:
    if "::" not in token and token.count(":") != 7:
        return False
    try:
        ipaddress.IPv6Address(token)
    except ValueError:
        return False
    return True


def _is_dotted_name(token: str) -> bool:
    """`example.com`, `README.md` and `os.path`, but not `e.g` or a missing space after a stop."""
    stem, _, ending = token.rpartition(".")
    if re.split("[/:]", ending)[0] in _ENDINGS:
        return len(stem) > 1 or len(ending) > 1
    parts = token.split(".")
    return (
        token.islower()
        and all(len(part) > 1 and part.isalpha() for part in parts)
        and not all(map(is_ordinary, parts))
    )


def _is_quantity(token: str, parts: list[str]) -> bool:
    if token[0].isdigit():
        return all(part in _UNITS or is_ordinary(part) for part in parts)
    if parts[0] in _BEFORE_A_NUMBER or parts[0] in CALENDAR:
        return all(part in _UNITS for part in parts[1:])
    return _PERIOD.fullmatch(token) is not None
