"""A question, read for what ranking and routing use: terms, entities, speakers and dates."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, select

from sinan.search.analysis import analyse, entities_of, names_in
from sinan.store.columns import among
from sinan.store.tables import known_names
from sinan.text.dates import Period, periods
from sinan.text.terms import entity_key


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    words: list[str]
    terms: list[str]
    entities: list[str]
    #: The entities that are peers, by peer id.
    speakers: dict[int, str]
    periods: list[Period]


_SPEAKERS = select(known_names.c.peer_id, known_names.c.entity).where(
    known_names.c.workspace_id == bindparam("workspace"),
    among(known_names.c.entity_key, "keys"),
    known_names.c.peer_id.is_not(None),
)


def read_query(db: Connection, workspace_id: int, text: str, now: datetime) -> Query:
    analysis = analyse(text)
    entities = entities_of(analysis, names_in(db, workspace_id, [analysis]))
    speakers: dict[int, str] = {}
    if entities:
        asked = {"workspace": workspace_id, "keys": map(entity_key, entities)}
        speakers = {peer_id: name for peer_id, name in db.execute(_SPEAKERS, asked)}  # noqa: C416
    return Query(text, analysis.words, analysis.terms, entities, speakers, periods(text, now))
