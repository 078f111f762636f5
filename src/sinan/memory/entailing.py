"""Puts to the entailment model what structure left open, and says how sure it must be."""

from collections.abc import Sequence
from dataclasses import replace

from sinan import claims
from sinan.claims import Finding, Overlap, Referral, Relation
from sinan.memory.entailer import Entailer

MOST_MEMORIES = 4  # for one claim

# A likely inference scores almost as high as a rewording does, but seldom both ways.
_YES = {Overlap.WHOLE: 0.9, Overlap.DETAIL: 0.98, Overlap.RIVAL: 0.99, Overlap.SLIGHT: 0.99}
_YES_BOTH_WAYS = 0.95
# A model takes a second fact for a denial of the first, unless it is very sure or the two meet.
_NO = {Overlap.WHOLE: 0.95, Overlap.DETAIL: 0.8, Overlap.RIVAL: 0.8, Overlap.SLIGHT: 0.95}
_NO_AGAINST_SUPPORT = 0.99
_DOUBTED = 0.5

_CONFIRMED = Finding(Relation.SUPPORTS, "the entailment model finds it said in other words")
_REFUTED = Finding(Relation.CONTRADICTS, "the entailment model finds that the record rules it out")
_VETOED = Finding(Relation.RELATED, "the entailment model finds that the verb differs", loose=True)


class Consultation:
    """About one claim. Its methods give None to leave the structure's finding as it is."""

    def __init__(self, entailer: Entailer, claim: str, memories: Sequence[str]) -> None:
        """`memories` are all that were found for the claim. They show if a surname is shared."""
        self._entailer, self._claim, self._memories = entailer, claims.plain(claim), memories
        self._left = MOST_MEMORIES

    def settle(self, stored: str, wanted: Referral) -> Finding | None:
        """For a memory that structure left open. If another supports, only NO is wanted."""
        if not self._left:
            return None
        stored = claims.plain(stored)
        name = claims.full_name(stored, self._claim, self._memories)
        finding = self._judge(claims.with_name(stored, name) if name else stored, wanted)
        if finding and name:
            return replace(finding, note=f"{finding.note}, if its surname means {name}")
        return finding

    def veto(self, stored: str, support: Finding) -> Finding | None:
        if not self._left or not support.loose:
            return None
        self._left -= 1
        odds = self._entailer.weigh(claims.plain(stored), self._claim)
        return _VETOED if odds and odds.follows < _DOUBTED else None

    def _judge(self, stored: str, wanted: Referral) -> Finding | None:
        if not (allowed := wanted & claims.referral(stored, self._claim)):
            return None
        self._left -= 1
        odds = self._entailer.weigh(stored, self._claim)
        if odds is None:
            return None
        overlap = claims.overlap(stored, self._claim)
        if Referral.YES in allowed and self._is_said(stored, odds.follows, overlap):
            return _CONFIRMED
        least = _NO_AGAINST_SUPPORT if wanted is Referral.NO else _NO[overlap]
        return _REFUTED if Referral.NO in allowed and odds.ruled_out >= least else None

    def _is_said(self, stored: str, follows: float, overlap: Overlap) -> bool:
        if follows >= _YES[overlap]:
            return True
        back = self._entailer.weigh(self._claim, stored) if follows >= _YES_BOTH_WAYS else None
        return back is not None and back.follows >= _YES_BOTH_WAYS
