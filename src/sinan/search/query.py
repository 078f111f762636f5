"""A question, read for what ranking and routing use: terms, entities, speakers and dates."""

import re
from dataclasses import dataclass
from datetime import datetime

from sinan.repository.analysis import analyse, entities_of
from sinan.repository.reader import Reader
from sinan.text.dates import Period, periods
from sinan.text.lexicon import is_everyday
from sinan.text.terms import entity_key, segments, unspaced_runs

_MOST_SPEAKERS = 8

_BARE_WEEKDAY = re.compile(
    r"(?<!last )(?<!past )(?<!since )\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
    r"|(?<![上本这个])(?:周|星期|礼拜)[一二三四五六日天]"
)
_PAST = re.compile(r"\b(?:did|was|were|had|said|told|wrote|happened|discussed|posted)\b|[了过说]")
_WHEN = re.compile(
    r"^\W*when\b|\bwhen (?:is|was|are|were|did|does|do|will)\b|\bhow long\b"
    r"|\b(?:what|which) (?:time|date|day|week|month|year)\b"
    r"|什么时候|何时|哪天|哪一?年|几[点月号]|多久"
)
LATEST = re.compile(r"\b(?:now|current|currently|latest|newest|still)\b|现在|目前|最新|当前")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    words: list[str]
    terms: list[str]
    entities: list[str]
    #: The entities that the query calls by an alias.
    aliased: frozenset[str]
    #: The entities that are peers, by peer id, in the order in which the query names them.
    speakers: dict[int, str]
    #: Every way to write those peers' names.
    speaker_spellings: list[str]
    periods: list[Period]
    asks_when: bool
    asks_latest: bool


def read_query(reader: Reader, text: str, now: datetime) -> Query:
    analysis = analyse(text)
    entities = entities_of(analysis, reader.names_in(analysis))
    by_key = {entity_key(name): name for name in entities}
    known = reader.spellings_of(entities)
    peers = [(row.peer_id, by_key[row.entity_key]) for row in known if row.peer_id is not None]
    speakers = dict(sorted(peers, key=lambda peer: entities.index(peer[1]))[:_MOST_SPEAKERS])
    words, lower = set(analysis.words), text.lower()
    return Query(
        text=text,
        words=analysis.words,
        terms=analysis.terms,
        entities=entities,
        aliased=frozenset(
            by_key[row.entity_key]
            for row in known
            if entity_key(row.written) != row.entity_key and words.issuperset(segments(row.written))
        ),
        speakers=speakers,
        speaker_spellings=[r.written for r in known if by_key[r.entity_key] in speakers.values()],
        # "Is the launch on Friday?" is about a Friday, and not about what was said last Friday.
        periods=periods(lower if _PAST.search(lower) else _BARE_WEEKDAY.sub(" ", lower), now),
        asks_when=_WHEN.search(lower) is not None,
        asks_latest=LATEST.search(lower) is not None,
    )


def without_speaker(query: Query) -> str:
    """Its text, with a pronoun for the one peer that it names.

    A name pulls a query's vector towards every greeting that holds it, and away from what that
    peer said. Who spoke is a signal of its own. Of two peers, each is apt to name the other.
    """
    text = query.text
    if len(query.speakers) != 1:
        return text
    for name in sorted(query.speaker_spellings, key=len, reverse=True):
        if unspaced_runs(name):
            text = text.replace(name, "他")
        elif not (is_everyday(name.lower()) and name.lower() in text):  # as in "the user table"
            written = rf"(?i)(?<![\w-])@?{re.escape(name)}(['’]s)?(?![\w-])"
            text = re.sub(written, lambda m: "their" if m[1] else "they", text, flags=re.ASCII)
    return text
