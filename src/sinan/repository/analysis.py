"""What the index holds for a record: its terms, entities, traits and, for a memory, facets.

All follow from the text, its declared entities and the workspace's known names alone, so a
hidden record teaches the extractor nothing.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from sqlalchemy import Connection

from sinan.repository import known_names
from sinan.repository.models import Citation, Content, Kind
from sinan.store.places import BREAK
from sinan.text.caching import text_cache
from sinan.text.entities import Names, extract, short_forms
from sinan.text.passages import passages
from sinan.text.scope import Scope
from sinan.text.self_statements import STRONG, self_statements, topics_of
from sinan.text.terms import entity_key, entity_term, segments
from sinan.text.tokens import count_tokens
from sinan.text.word_forms import all_terms

GUARD = "~~guard"
#: Held by a memory that inherits a guard which only some of its readers may read.
PARTLY_GUARDED = "~~inherits-guard"
MEANING = "~~means:"
PINNED = "~~pinned"
#: Held by a memory that has no `about`, and says "I".
FIRST_PERSON = "~~first-person"
#: Held by a memory that is about a peer, and by one that also does not say who that is.
ABOUT, ABOUT_UNNAMED = "~~about", "~~about-unnamed"

_END = 200  # how much of a text's end can hold its closing question

_CLOSING_QUESTION = re.compile(r"[?？]\W*$|[吗呢]\W*$")
_QUESTION = re.compile(r"\?(?!\w)|？|[吗呢]\W*$")
_REFERS_BACK = re.compile(
    r"\W*(?:(?:it|that|they|those|he|she|yes|yeah|yep|no|nope|because|but|and|so)\b"
    r"|它|那个|这个|对[，,的]|是的|因为|不过|但是|所以)",
    re.IGNORECASE,
)
_UNNAMED = re.compile(
    r"\b(?:user|customer|client|person|i|my|he|she|they|his|her|their)\b|用户|客户|[我他她]"
)
_FIRST_PERSON = re.compile(r"\b(?:[Ii]|[Mm]y|me)\b(?![-/.]\w)|我(?!们)")
_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|next|this|past) (?:night|morning|week|month|year|summer|winter|spring|fall|autumn)"
    r"|weekend|(?:days|weeks|months|years)|january|february|march|april|june|july|august"
    r"|september|october|november|december|(?:19|20)\d\d|\d\d?(?::\d\d| ?[ap]m))\b"
    r"|[今昨前明后][天晚年]|去年|[上下本这]个?[周月]|(?:周|星期)[一二三四五六日天末]"
    r"|[\d一二三四五六七八九十][月日号点]"
)


class Trait(StrEnum):
    """What ranking needs to know of a record's wording. Each trait is indexed as a term of its own.

    No word, entity or short form can collide with these terms.
    """

    ASKS = "~~asks"
    ENDS_ASKING = "~~ends"
    REFERS_BACK = "~~refers"
    TELLS_TIME = "~~time"
    #: Its author seems to say something lasting about themselves, or plainly does.
    STATES = "~~self"
    STATES_PLAINLY = "~~self-plainly"


def traits_of(text: str) -> list[str]:
    """With the topics of what its author says about themselves."""
    end, statements = text[-_END:], self_statements(text)
    found = {
        Trait.ASKS: _QUESTION.search(end),
        Trait.ENDS_ASKING: _CLOSING_QUESTION.search(end),
        Trait.REFERS_BACK: _REFERS_BACK.match(text),
        Trait.TELLS_TIME: _TIME.search(text.lower()),
        Trait.STATES: statements,
        Trait.STATES_PLAINLY: any(each.strength >= STRONG for each in statements),
    }
    topics = {topic for start, stop, _ in statements for topic in topics_of(text[start:stop])}
    return [*(trait for trait, match in found.items() if match), *map(topic_term, sorted(topics))]


@dataclass(frozen=True, slots=True)
class Analysis:
    """The part that needs no database, and so is done before the write lock is taken."""

    text: str
    declared: tuple[str, ...]
    words: list[str]
    #: The terms of each passage.
    passages: list[list[str]]
    extracted: list[str]
    token_count: int
    traits: list[str]
    #: Further terms to index it under, separated by spaces.
    extra_terms: str

    @property
    def terms(self) -> list[str]:
        return [term for passage in self.passages for term in passage]


def analyse(text: str, declared: Sequence[str] = (), extra_terms: str = "") -> Analysis:
    return Analysis(
        text,
        tuple(declared),
        segments(text),
        [all_terms(passage) for passage in passages(text)],
        extract(text),
        count_tokens(text),
        traits_of(text),
        extra_terms,
    )


@text_cache(200_000)
def analyse_query(text: str) -> Analysis:
    """Without what only a record needs. One request asks for this several times."""
    said = [all_terms(passage) for passage in passages(text)]
    return Analysis(text, (), segments(text), said, extract(text), 0, [], "")


def names_in(db: Connection, workspace_id: int, analyses: Iterable[Analysis]) -> Names:
    """The known names that could occur in these texts."""
    heads: set[str] = set()
    for analysis in analyses:
        heads.update(analysis.words, *map(segments, analysis.declared))
    return known_names.among_words(db, workspace_id, heads)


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
        declared = (term for name in analysis.declared for term in all_terms(name))
        extra.update(dict.fromkeys(term for term in declared if term not in written))
    said = analysis.terms
    if len(analysis.passages) > 1:
        said = [BREAK, *(term for passage in analysis.passages for term in (*passage, BREAK))]
    return " ".join([*said, *extra, *analysis.traits, *analysis.extra_terms.split()])


def analyse_memory(
    summary: str, content: Content, meanings: Iterable[str], partly_guarded: bool = False
) -> Analysis:
    """Its facets are indexed as terms too, so that filters are masks, not scans.

    `meanings` are the words that a paraphrase shares with the summary.
    """
    found = [*searchable(content), *(MEANING + word for word in meanings)]
    found += [kind_term(content.kind), scope_term(content.scope)]
    for key, value in sorted(content.scope.premises):
        found += [premise_term(key), premise_term(key, value)]
    if content.about:
        found += [ABOUT, about_term(content.about), *map(topic_term, sorted(topics_of(summary)))]
        found += [ABOUT_UNNAMED] if _UNNAMED.search(summary.lower()) else []
    elif _FIRST_PERSON.search(summary):
        found.append(FIRST_PERSON)
    if content.pinned:
        found.append(PINNED)
    if content.guard or partly_guarded:
        found.append(GUARD if content.guard else PARTLY_GUARDED)
    return analyse(summary, content.declared, " ".join(dict.fromkeys(found)))


def analyse_section(text: str, citation: Citation) -> Analysis:
    """It is found by its document's name and by the headings above it too."""
    cited = f"{re.sub(r'[/_.-]', ' ', citation.document)}\n{citation.heading or ''}"
    found = [*all_terms(citation.document.rpartition("/")[2]), *all_terms(cited)]
    return analyse(text, (), " ".join(dict.fromkeys(found)))


def searchable(content: Content) -> list[str]:
    """The terms of its detail, tags and trigger."""
    if not (content.detail or content.tags or content.guard):
        return []
    trigger = content.guard.trigger if content.guard else ""
    return _all_terms("\n".join([content.detail or "", *content.tags, trigger]))


_all_terms = text_cache(2_000_000)(all_terms)


def kind_term(kind: Kind) -> str:
    return f"~~kind:{kind}"


@lru_cache(maxsize=1024)
def scope_term(scope: Scope) -> str:
    """Held by the memories that have exactly this scope."""
    return _term("scope", *(part for premise in sorted(scope.premises) for part in premise))


def topic_term(topic: str) -> str:
    return f"~~topic:{topic}"


def about_term(peer: str) -> str:
    return _term("about", peer)


def premise_term(key: str, value: str | None = None) -> str:
    """Held by the memories whose scope names the key, or gives it this value."""
    return _term("key", key) if value is None else _term("premise", key, value)


def _term(facet: str, *parts: str) -> str:
    return f"~~{facet}:{hashlib.sha256(';'.join(parts).encode()).hexdigest()[:20]}"
