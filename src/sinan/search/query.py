"""A question, read for what ranking and routing use: weighted terms, entities, speakers, dates."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from sinan.repository.analysis import analyse_query, short_term
from sinan.repository.reader import Reader
from sinan.text import term_weights
from sinan.text.dates import Period, periods
from sinan.text.lexicon import is_everyday
from sinan.text.term_weights import PAIR_ACROSS_WORDS, cut, has_content, weighted_parts
from sinan.text.terms import entity_key, entity_term, terms, unspaced_runs
from sinan.text.word_forms import WordForms, word_forms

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
_FIRST_PERSON = re.compile(r"\b(?:i|my|mine|myself)\b|我(?!们)")
_YOU_SAID = re.compile(
    r"\b(?:did|have|had) you\b|\byour\b|\byou(?:['’](?:ve|d)| had| have)? "
    r"(?:\w+(?<!e)ed|said|told|gave|given|wrote|written|made|sent|shown|taught)\b"
    r"|\bour (?:previous|last|earlier) (?:chat|conversation)"
    r"|你.{0,6}(?:说|提到|推荐|建议|告诉|给).{0,4}[过的]"
)
LATEST = re.compile(r"\b(?:now|current|currently|latest|newest|still)\b|现在|目前|最新|当前")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    words: list[str]
    terms: list[str]
    entities: list[str]
    #: The entities that records may call by another name than the query does.
    aliased: frozenset[str]
    #: The entities that are peers, by peer id, in the order in which the query names them.
    speakers: dict[int, str]
    #: Every way to write those peers' names.
    speaker_spellings: list[str]
    #: The caller, if the query speaks of "I" or "my", or asks for a reply that it was given.
    asker: int | None
    #: As in "what did you recommend?".
    asks_for_reply: bool
    periods: list[Period]
    asks_when: bool
    asks_latest: bool


def read_query(reader: Reader, text: str, now: datetime) -> Query:
    analysis, entities = analyse_query(text), reader.entities_in(text)
    by_key = {entity_key(name): name for name in entities}
    known = reader.spellings_of(entities)
    peers = [(row.peer_id, by_key[row.entity_key]) for row in known if row.peer_id is not None]
    speakers = dict(sorted(peers, key=lambda peer: entities.index(peer[1]))[:_MOST_SPEAKERS])
    lower = text.lower()
    for_reply = _YOU_SAID.search(lower) is not None
    return Query(
        text=text,
        words=analysis.words,
        terms=analysis.terms,
        entities=entities,
        aliased=frozenset(
            by_key[row.entity_key] for row in known if entity_key(row.written) != row.entity_key
        ),
        speakers=speakers,
        speaker_spellings=[r.written for r in known if by_key[r.entity_key] in speakers.values()],
        asker=reader.caller.peer_id if for_reply or _FIRST_PERSON.search(lower) else None,
        asks_for_reply=for_reply,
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


MAX_TERMS = 200

_FRAMING = 0.3
_LIGHT = 0.25
_EVERYDAY = 0.75
_DATE_WORD = 0.5
_PEER_NAME = 0.1
_ENTITY = 0.3


@dataclass(frozen=True, slots=True)
class Wording:
    #: At most `MAX_TERMS`. Some are several forms of one word: see `WordForms.any_form`.
    weights: dict[str, float]
    #: Whether it asks about more than a speaker or a time.
    has_topic: bool
    #: The terms that say what it asks about.
    topic: frozenset[str]


def weigh(query: Query) -> Wording:
    runs = unspaced_runs(query.text)
    forms, said = word_forms(query.text), terms(query.text)
    unspaced = set(terms(" ".join(runs)))
    weights = _spaced(query, forms, [term for term in said if term not in unspaced])
    dated = {term for term in weights if term in term_weights.TEMPORAL or term[0].isdigit()}
    across: dict[str, float] = {}
    for run in runs:
        words = cut(run)
        for word in filter(has_content, words):
            for term, weight in weighted_parts(word):
                weights[term] = max(weight, weights.get(term, 0))
                if term_weights.CHINESE_TIME_CHARACTERS.issuperset(word):
                    dated.add(term)
        for first, second in pairwise(words):
            if has_content(first) and has_content(second):
                across[first[-1] + second[0]] = PAIR_ACROSS_WORDS
    if not weights:  # function words are all that there is to go by
        weights = {term: 1.0 for term in said if len(term) > 1}

    topic = set(weights)
    if not forms.is_foreign:
        topic -= term_weights.FRAMING | term_weights.LIGHT
    weights = across | weights
    if query.periods:
        topic -= dated
        weights.update({term: weights[term] * _DATE_WORD for term in dated})
    names = set(terms(" ".join([*query.speakers.values(), *query.speaker_spellings])))
    topic -= names
    # With a peer called `user`, "the user table" may still mean the word.
    for name in query.speakers.values():
        if is_everyday(name.lower()) and name.lower() in query.text:
            names.difference_update(terms(name))
    weights.update({term: weights[term] * _PEER_NAME for term in names & weights.keys()})
    for term, count in Counter(said).items():
        if term in weights:
            weights[term] *= 1 + math.log(count) / 2
    for name in query.entities:
        if name in query.speakers.values():
            weights[entity_term(name)] = _PEER_NAME
        else:
            # An alias shares no word with the records that spell the name another way.
            typed = not weights.keys().isdisjoint(terms(name))
            weights[entity_term(name)] = _ENTITY if typed else 1.0
            if name in query.aliased:
                weights[entity_term(name)] = max(sum(weights.get(t, 0) for t in terms(name)), 1.0)
            weights[short_term(name)] = _ENTITY
            if not dated.issuperset(terms(name)) or not typed:
                topic.add(entity_term(name))
    weights = bounded(forms.widen(weights))
    latest = terms(" ".join(LATEST.findall(query.text.lower())))
    asked = frozenset(map(forms.any_form, topic.difference(latest)))
    return Wording(weights, bool(topic), asked.intersection(weights))


def _spaced(query: Query, forms: WordForms, found: list[str]) -> dict[str, float]:
    weights = {term: 1.0 for term in found if term not in forms.function_words}
    if forms.is_foreign:  # a German Kind is no light word
        return weights
    everyday = terms(" ".join(word for word in set(query.words) if is_everyday(word)))
    for kind, weight in (
        (everyday, _EVERYDAY),
        (term_weights.LIGHT, _LIGHT),
        (term_weights.FRAMING, _FRAMING),
    ):
        weights.update(dict.fromkeys(weights.keys() & kind, weight))
    return weights


def bounded(weights: dict[str, float]) -> dict[str, float]:
    """Of too many terms keeps the entities, then the weightiest, then those nearest either end."""
    if len(weights) <= MAX_TERMS:
        return weights
    last = len(weights) - 1
    priority = {
        term: (not term.startswith("@"), -min(weight, 1), min(place, last - place))
        for place, (term, weight) in enumerate(weights.items())
    }
    return {term: weights[term] for term in sorted(weights, key=priority.__getitem__)[:MAX_TERMS]}
