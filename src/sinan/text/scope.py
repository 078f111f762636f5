"""The premises under which a memory holds: `env=prod; region=eu`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sinan.errors import Invalid
from sinan.text.terms import normalised

MAX_PREMISES = 20
MAX_LENGTH = 1000
#: The premise that keeps the memories of code repositories apart.
REPOSITORY = "repo"
#: The key of a session's metadata that gives its messages a scope.
SESSION_SCOPE = "sinan_scope"

_SECOND_PREMISE = re.compile(r"[,、]\s*[^\s,、=]+\s*=")


@dataclass(frozen=True, slots=True)
class Scope:
    """Two scopes are equal if they differ only in order, case, width and spaces."""

    premises: frozenset[tuple[str, str]] = frozenset()
    text: str = field(default="", compare=False)

    def __bool__(self) -> bool:
        return bool(self.premises)

    def conflict(self, other: "Scope") -> str | None:
        """A key that both name, with different values. Values are compared whole."""
        theirs = dict(other.premises)
        clashing = (key for key, value in self.premises if theirs.get(key, value) != value)
        return min(clashing, default=None)

    def difference(self, other: "Scope") -> str | None:
        """A key on which they conflict, or else one that only one of them names."""
        unshared = (key for key, _ in self.premises ^ other.premises)
        return self.conflict(other) or min(unshared, default=None)

    def names(self, key: str) -> bool:
        return key in dict(self.premises)

    def updated(self, other: "Scope") -> "Scope":
        """With the other's premises added, in place of any that have their keys."""
        kept = {key: value for key, value in _split(self.text) if not other.names(_folded(key))}
        return parse_scope(kept | dict(_split(other.text)))


def parse_scope(stated: str | Mapping[str, object]) -> Scope:
    pairs = _split(stated) if isinstance(stated, str) else stated.items()
    premises: dict[str, str] = {}
    written = []
    for key, value in pairs:
        key, value = (
            _tidy(key),
            _tidy(str(value).lower() if isinstance(value, bool) else str(value)),
        )
        if not key or not value or ";" in key + value or "=" in key:
            raise Invalid("Each premise of a scope needs a key and a value, with no `;` in them.")
        if _SECOND_PREMISE.search(value):
            raise Invalid("Separate the premises of a scope with `;`, not with a comma.")
        if _folded(key) not in premises:
            written.append(f"{key}={value}")
        if premises.setdefault(_folded(key), _folded(value)) != _folded(value):
            raise Invalid(f"The scope gives {key[:80]!r} two values. Write a memory for each.")
    text = "; ".join(written)
    if len(premises) > MAX_PREMISES or len(text) > MAX_LENGTH:
        raise Invalid(f"A scope has at most {MAX_PREMISES} premises and {MAX_LENGTH} characters.")
    return Scope(frozenset(premises.items()), text)


def _split(text: str) -> Iterable[tuple[str, str]]:
    for premise in filter(str.strip, re.split(r"[;\n]", normalised("NFKC", text))):
        key, separator, value = premise.partition("=" if "=" in premise else ":")
        if not separator:
            raise Invalid("A scope is written `key=value; key=value`, but one part has no `=`.")
        yield key, value


def _tidy(text: str) -> str:
    return " ".join(normalised("NFKC", text).split())


def _folded(text: str) -> str:
    return text.casefold().replace(" ", "")
