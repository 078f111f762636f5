"""Whether one `subject -> value` takes the place of another."""

import re

from sinan.text.claims.model import Clause, Tag, Token
from sinan.text.claims.vocabulary import FOR_A_WHILE, TRIAL_SETTINGS

_LONGEST_TAG = 2
_REMARK = re.compile(r"per|see|.+ed")


def overrides(old: Clause, new: Clause) -> bool:
    if not _topic(old) == _topic(new) != []:
        return False
    if new.moods & {"question", "hedge"} or (old.labels | new.labels) - {"limit"}:
        return False
    if _setting(old) != _setting(new) or (_is_provisional(new) and not _is_provisional(old)):
        return False
    tags = _tag(old), _tag(new)
    return not all(tags) or tags[0] == tags[1]


def _topic(clause: Clause) -> list[str]:
    topic = [term for term in clause.terms if term.topical]
    # "Port of the proxy" is "proxy's port"; every other order tells subjects apart.
    if len({term.phrase for term in topic if term.owner}) == 1:
        topic.sort(key=lambda term: not term.owner)
    words = [t.key if t.measure or t.tag is Tag.CODE else t.text.casefold() for t in topic]
    links = [term.role for term in topic if term.role in ("from", "to", "by")]
    return words + links + sorted(clause.topic_grammar)


def _setting(clause: Clause) -> set[str]:
    """Where the value holds: "9090 in staging", "9090 (EU only)", but not "-> staging"."""
    return {
        term.key
        for term in clause.said[1:]
        if (term.bracket and "limit" in clause.labels)
        or (term.text.lower() in TRIAL_SETTINGS and (term.bracket or term.role in ("at", "for")))
    }


def _after_a_figure(clause: Clause) -> list[Token]:
    """Words after a figure qualify it. After a word, they may be the rest of the value."""
    value = clause.said
    return value[1:] if value and value[0].measure else []


def _is_provisional(clause: Clause) -> bool:
    rest = _after_a_figure(clause)
    return any("condition" in clause.moods or term.key in FOR_A_WHILE for term in rest)


def _tag(clause: Clause) -> list[str]:
    """What the figure is for: "30 s (read)"."""
    tag = [term for term in _after_a_figure(clause) if term.bracket]
    remark = any(term.measure or term.link or _REMARK.fullmatch(term.text) for term in tag)
    return [] if remark or len(tag) > _LONGEST_TAG else [term.key for term in tag]
