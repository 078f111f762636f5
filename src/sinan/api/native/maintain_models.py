"""The requests and answers of the maintenance actions."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from sinan.api.fields import Name
from sinan.api.native.base import Body
from sinan.api.native.memory_models import Ids, Memory, RecordId, SeenVersions, Sentence
from sinan.repository.models import Kind


class NoArguments(Body):
    pass


class OneMemory(Body):
    id: RecordId


class SomeMemories(Body):
    ids: Ids = Field(min_length=1)


class ListRequest(Body):
    kind: Kind | None = None
    owner: Name | None = None
    include_demoted: bool = True
    include_retired: bool = True
    page: int = Field(1, ge=1)
    size: int = Field(50, ge=1, le=100)


class History(BaseModel):
    id: str
    items: list[Memory] = Field(description="Every readable version, oldest first.")


class Stats(BaseModel):
    total: int = Field(description="Current memories that the caller may read.")
    own: int
    by_kind: dict[str, int]
    by_state: dict[str, int]
    guards: int
    verified: int = Field(description="With fresh passing evidence.")
    uses: int = Field(description="The caller's own recalls and restatements.")


class Thresholds(BaseModel):
    recall: float
    weak: float = Field(description="Under this importance, an idle memory decays.")
    retired: float = Field(description="Under this weight, it is forgotten.")


class Digests(BaseModel):
    """The caller's, since the server started."""

    served: int
    empty: int


class VectorCount(BaseModel):
    model: str
    dimension: int
    count: int


class MemoryStatus(BaseModel):
    health: str = Field(description="`ok`, or one line on what to know first.")
    embedder: str | None = Field(None, description="Null: similarity is of words.")
    vectors: list[VectorCount] = Field([])
    thresholds: Thresholds
    memories: Stats
    digests: Digests
    workspace: str
    peer: str | None
    peers: dict[str, int] | None = Field(description="For a workspace key: each peer's count.")


class OverrideAuditRequest(Body):
    below: float = Field(0.35, gt=0, le=1, description="The similarity that looks unrelated.")
    limit: int = Field(50, ge=1, le=100)


class Replacement(BaseModel):
    old: Memory
    new: Memory
    similarity: float


class OverrideAudit(BaseModel):
    items: list[Replacement]


class Group(BaseModel):
    ids: list[str]
    members: list[Memory]
    mixed_premises: bool = Field(description="Their scopes differ, so they are not one fact.")


class Groups(BaseModel):
    groups: list[Group] = Field(description="The largest first, each cut to its first 100.")
    total: int
    examined: int = Field(description="How many memories were looked at, from the newest back.")


class MergeRequest(SomeMemories):
    into: RecordId | None = Field(None, description="By default the best proven, then the oldest.")
    dry_run: bool = True
    if_versions: SeenVersions | None = None


class Blocked(BaseModel):
    id: str
    reason: Literal["owner", "author", "state", "scope", "access", "guard", "expiry", "about"]
    key: str | None = Field(description="The premise that differs.")


class Merged(BaseModel):
    survivor: str | None = Field(description="Null if every other memory is blocked.")
    folded: list[str]
    blocked: list[Blocked]
    dry_run: bool


class CompressRequest(Body):
    """With no plan, it previews. A plan is `ids` and `summary` together."""

    ids: Ids | None = None
    summary: Sentence | None = Field(None, description="The pattern that the episodes share.")
    dry_run: bool = False

    @model_validator(mode="after")
    def _plan_is_whole(self) -> Self:
        if (self.ids is None) != (self.summary is None):
            raise ValueError("a plan needs both ids and summary")
        return self


class Compressed(Groups):
    id: str | None = Field(description="The new memory, once a plan is applied.")
    folded: list[str]
    dry_run: bool
    warnings: list[str]


class ConsolidateRequest(Body):
    min_uses: int = Field(3, ge=1, le=10**6)
    dry_run: bool = False


class Consolidation(BaseModel):
    id: str | None = Field(description="The new semantic memory. Null in a dry run.")
    episode: Memory


class Consolidated(BaseModel):
    items: list[Consolidation]
    dry_run: bool


class ForgetRequest(Body):
    dry_run: bool = True


class Fading(BaseModel):
    id: str
    text: str
    weight: float


class Forgotten(BaseModel):
    decayed: list[Fading]
    forgotten: list[Fading]
    dry_run: bool


class Restored(BaseModel):
    restored: list[str]


class Pruned(BaseModel):
    strengths_removed: int
    compacting: bool = Field(description="The store's files are being compacted.")


class Deleted(BaseModel):
    deleted: str
    still_readable: list[str] = Field(description="The memories of its lineage that stay.")
