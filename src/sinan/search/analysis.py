"""What the index holds for a text: its terms and its entities.

Both follow from the text, its declared entities and the workspace's known names alone, so a
hidden record teaches the extractor nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from sinan.search.traits import Trait, traits_of
from sinan.store.columns import among
from sinan.store.tables import known_names
from sinan.text.entities import extract, short_forms
from sinan.text.names import KnownName, Names
from sinan.text.terms import entity_key, entity_term, segments, terms
from sinan.text.tokens import count_tokens


@dataclass(frozen=True, slots=True)
class Analysis:
    """The part that needs no database, and so is done before the write lock is taken."""

    text: str
    declared: tuple[str, ...]
    words: list[str]
    terms: list[str]
    extracted: list[str]
    token_count: int
    traits: list[Trait]
    #: Further terms to index it under, separated by spaces.
    extra_terms: str


def analyse(text: str, declared: Sequence[str] = (), extra_terms: str = "") -> Analysis:
    return Analysis(
        text,
        tuple(declared),
        segments(text),
        terms(text),
        extract(text),
        count_tokens(text),
        traits_of(text),
        extra_terms,
    )


# Aliases come last, so that one wins over a peer of the same name.
_KNOWN = (
    select(known_names.c.written, known_names.c.entity)
    .where(known_names.c.workspace_id == bindparam("workspace"), among(known_names.c.head, "heads"))
    .order_by(known_names.c.peer_id.is_(None), known_names.c.id)
)


def names_in(db: Connection, workspace_id: int, analyses: Iterable[Analysis]) -> Names:
    """The known names that could occur in these texts."""
    heads: set[str] = set()
    for analysis in analyses:
        heads.update(analysis.words, *map(segments, analysis.declared))
    rows = db.execute(_KNOWN, {"workspace": workspace_id, "heads": heads})
    return Names(KnownName(*row) for row in rows)


def entities_of(analysis: Analysis, names: Names) -> list[str]:
    found: dict[str, str] = {}
    for name in (
        *map(names.entity_for, (*analysis.declared, *analysis.extracted)),
        *names.find(analysis.text, analysis.words),
    ):
        found.setdefault(entity_key(name), name)
    found.pop("", None)
    return list(found.values())


def short_term(name: str) -> str:
    """The index term for a short form of an entity, such as `Heron` for `Project Heron`."""
    return "~" + entity_key(name)


def index_terms(analysis: Analysis, entities: Sequence[str]) -> str:
    """Everything to index for a record, separated by spaces."""
    extra = dict.fromkeys(map(entity_term, entities))
    extra.update(dict.fromkeys(short_term(form) for name in entities for form in short_forms(name)))
    if analysis.declared:
        written = set(analysis.terms)
        declared = (term for name in analysis.declared for term in terms(name))
        extra.update(dict.fromkeys(term for term in declared if term not in written))
    return " ".join([*analysis.terms, *extra, *analysis.traits, *analysis.extra_terms.split()])
