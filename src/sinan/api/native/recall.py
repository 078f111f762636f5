from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall
from sinan.api.fields import LastTime, Name, QueryText, Time
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memory_models import About, Entities, Memory, Sentence, StatedScope, scope_of
from sinan.api.native.record_models import Text
from sinan.claims import Relation
from sinan.events.reads import Traces
from sinan.judging import claims as judging
from sinan.judging.questions import ClaimQuestion
from sinan.memory import recall as recalling
from sinan.memory import verify as verifying
from sinan.memory.memory_query import scope_for
from sinan.memory.updates import Updates
from sinan.repository.models import RETIRED, Kind, RecordType
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES

router = workspace_router("memory")


class Asking(Body):
    scope: StatedScope | None = None
    as_of: Time | None = Field(None, description="What held then. Access is judged as of now.")
    audience: Name | None = Field(None, description="The session where the answer will be said.")


class RecallRequest(Asking):
    query: QueryText
    limit: int = Field(10, ge=1, le=100)
    types: list[RecordType] | None = Field(None, min_length=1, description="By default, all.")
    entities: Entities | None = Field(None, description="Only records that mention one of these.")
    kind: Kind | None = Field(None, description="Only memories of this kind, and no messages.")
    since: Time | None = None
    until: LastTime | None = Field(None, description="A date alone means the whole day.")
    owner: Name | None = Field(None, description="Only this peer's records.")
    session: Name | None = Field(None, description="Only this session's records.")
    about: About | None = Field(
        None, description="Only memories about this peer, and its own messages."
    )
    include_demoted: bool = False
    include_retired: bool = Field(
        False, description="Adds memories that no longer hold, and notes."
    )
    pinned: bool = Field(False, description="Only pinned memories.")
    reinforce: bool = Field(True, description="False reads without strengthening.")


class Scores(BaseModel):
    score: float = Field(description="The ranking, which weighs in importance and strength.")
    similarity: float = Field(description="From 0 to 1. The threshold applies to this.")
    relative_score: float = Field(description="Against the best hit.")
    literal_match: bool = Field(description="It holds an identifier from the query.")
    passage: str | None = Field(
        None, description="The part that matched, of a long text or of a memory's detail."
    )


class MessageHit(Scores, Text):
    pass


class MemoryHit(Scores, Memory):
    type: Literal[RecordType.MEMORY]


Hit = Annotated[MemoryHit | MessageHit, Field(discriminator="type")]


class Recalled(BaseModel):
    hits: list[Hit]
    reason: recalling.Reason
    eligible: int = Field(description="How many readable records the filters left.")
    best_similarity: float
    threshold: float
    near_misses: list[Hit]
    scope_excluded: int
    warnings: list[str]


class VerifyRequest(Asking):
    claim: Sentence
    about: About | None = Field(None, description="Memories about other peers do not count.")


class Witness(Memory):
    similarity: float
    relation: Relation = Field(description="What it says of the claim.")


class Verification(BaseModel):
    verdict: verifying.Verdict
    disputed: bool = Field(description="Memories of different authors disagree about this.")
    support: Witness | None
    closest: Witness | None
    contradicting: list[Witness] = Field(description="The memories that disagree, winner first.")
    newer_related: list[Witness] = Field(description="Later than the support, on its subject.")
    superseded_matches: list[Witness] = Field(description="They said it, but no longer hold.")
    stale_support: bool = Field(description="There is newer word, or its evidence has lapsed.")
    mentioned_in: list[Hit] = Field(description="Messages and sections. They decide nothing.")
    evidence: list[Witness] = Field(description="Up to six that bear on it, oldest first.")
    note: str = Field(description="Which part of the claim agreed or differed. It is sanitised.")


@router.post("/recall")
async def recall(call: AnyCall, body: RecallRequest) -> Recalled:
    """The memories, messages and sections that bear on the query. An empty answer says why."""
    call = call.heard_in(body.audience)
    request = recalling.Request(
        query=body.query,
        limit=body.limit,
        types=body.types or tuple(RecordType),
        entities=body.entities or (),
        kind=body.kind,
        scope=scope_of(body.scope),
        since=body.since,
        until=body.until,
        as_of=body.as_of,
        include_demoted=body.include_demoted,
        owner=body.owner,
        session=body.session,
        about=body.about,
        include_retired=body.include_retired,
        pinned=body.pinned,
    )

    traces = Traces()

    def read(reader: Reader) -> Recalled:
        found = recalling.recall(reader, call.services.index, request)
        answer = Recalled(
            hits=_hits(reader, found.hits),
            reason=found.reason,
            eligible=found.eligible,
            best_similarity=found.best_similarity,
            threshold=found.threshold,
            near_misses=_hits(reader, found.near_misses),
            scope_excluded=found.scope_excluded,
            warnings=found.warnings,
        )
        if body.reinforce and not reader.caller.key.rights.read_only:
            traces.recalled = [
                hit.memory
                for hit in found.hits
                if hit.memory and not (body.include_retired and hit.memory.state in RETIRED)
            ]
        return answer

    return await call.serve(read, traces)


@router.post("/verify")
async def verify(call: AnyCall, body: VerifyRequest) -> Verification:
    """Checks a claim against the memories that the caller may read, before it is asserted."""
    call, judge, stated = call.heard_in(body.audience), call.services.judge, scope_of(body.scope)
    left_open: list[tuple[int, ClaimQuestion]] = []

    def read(reader: Reader, ruling: judging.Ruling | None = None) -> Verification:
        def shown(*items: verifying.Evidence | None) -> list[Witness]:
            found = [item for item in items if item]
            extras = [
                {"similarity": w.similarity, "relation": w.finding.relation}
                | {"updated_by": updates.id_for(w.memory)}
                for w in found
            ]
            return Witness.each(reader, [item.memory for item in found], extras)

        view = call.services.index.view(reader, MEMORIES)
        updates = Updates(view, body.as_of)
        found = verifying.verify(
            view, updates, body.claim, stated, body.as_of, call.services.entailer, body.about
        )
        scope = scope_for(reader.caller, stated)
        question = judge and judging.open_question(found, updates, body.claim, scope, body.as_of)
        if ruling and ruling.question == question:
            found = judging.decided(found, ruling.decision, scope)
        elif question:
            left_open.append((reader.workspace_id, question))
        return Verification(
            verdict=found.verdict,
            disputed=found.disputed,
            support=next(iter(shown(found.support)), None),
            closest=next(iter(shown(found.closest)), None),
            contradicting=shown(*found.contradicting),
            newer_related=shown(*found.newer_related),
            superseded_matches=shown(*found.superseded_matches),
            stale_support=found.stale_support,
            mentioned_in=_hits(reader, found.mentioned_in),
            evidence=shown(*found.evidence),
            note=found.note,
        )

    answer = await call.serve(read)
    if not (left_open and judge and judge.is_available):
        return answer
    ruling = await judging.ruling_on(judge, *left_open[-1])
    # Read again, since what the caller may read can have changed during the wait.
    return await call.serve(partial(read, ruling=ruling))


def _hits(reader: Reader, hits: list[recalling.Hit]) -> list[MemoryHit | MessageHit]:
    best = max((hit.score for hit in hits), default=0) or 1.0

    def scores(hit: recalling.Hit) -> dict[str, object]:
        return {
            "score": hit.score,
            "similarity": hit.similarity,
            "relative_score": round(hit.score / best, 4),
            "literal_match": hit.literal_match,
            "passage": hit.passage,
        }

    memories = [hit.memory for hit in hits if hit.memory]
    shown = iter(
        MemoryHit.each(
            reader, memories, [scores(h) | {"updated_by": h.updated_by} for h in hits if h.memory]
        )
    )
    return [
        next(shown) if hit.memory else MessageHit.showing(reader, hit.record, **scores(hit))
        for hit in hits
    ]
