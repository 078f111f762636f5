"""What a memory is indexed under beside its summary, so that filters are masks, not scans."""

import hashlib

import numpy as np

from sinan import claims
from sinan.memory.memory import Content, Kind
from sinan.search.catalog import Mask
from sinan.search.index import View
from sinan.text.scope import Scope
from sinan.text.terms import terms

GUARD = "~~guard"


def searchable(content: Content) -> list[str]:
    """The terms of its detail, tags and trigger."""
    trigger = content.guard.trigger if content.guard else ""
    text = "\n".join([content.detail or "", *content.tags, trigger])
    return [] if text.isspace() else terms(text)


def meanings(text: str) -> list[str]:
    """Terms that a paraphrase shares with it."""
    return [f"~~means:{word}" for word in claims.index_words(text)]


def extra_terms(summary: str, content: Content) -> str:
    found = [*searchable(content), *meanings(summary), kind_term(content.kind)]
    found.append(scope_term(content.scope))
    for key, value in sorted(content.scope.premises):
        found += [_term("key", key), _term("premise", key, value)]
    if content.guard:
        found.append(GUARD)
    return " ".join(dict.fromkeys(found))


def kind_term(kind: Kind) -> str:
    return f"~~kind:{kind}"


def scope_term(scope: Scope) -> str:
    """Held by the memories that have exactly this scope."""
    return _term("scope", *(part for premise in sorted(scope.premises) for part in premise))


def holding(view: View, term: str) -> Mask:
    mask = np.zeros(len(view.visible), np.bool_)
    mask[view.postings(term).numbers] = True
    return mask


def conflicting(view: View, scope: Scope) -> Mask:
    """The memories whose scope conflicts with this one."""
    mask = np.zeros(len(view.visible), np.bool_)
    for key, value in scope.premises:
        mask |= holding(view, _term("key", key)) & ~holding(view, _term("premise", key, value))
    return mask


def _term(facet: str, *parts: str) -> str:
    return f"~~{facet}:{hashlib.sha256(';'.join(parts).encode()).hexdigest()[:20]}"
