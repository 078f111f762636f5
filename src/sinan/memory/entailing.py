"""Puts to the entailment model what structure left open, and says how sure it must be."""

from sinan.memory.entailer import Entailer
from sinan.text import claims
from sinan.text.claims import Finding, Referral, Relation

MOST_MEMORIES = 4  # for one claim

# A likely inference scores almost as high as a rewording does, but seldom both ways.
_YES = 0.99
_YES_BOTH_WAYS = 0.95
_NO = 0.95
_NO_AGAINST_SUPPORT = 0.99
_DOUBTED = 0.5

_CONFIRMED = Finding(Relation.SUPPORTS, "the entailment model finds it said in other words")
_REFUTED = Finding(Relation.CONTRADICTS, "the entailment model finds that the record rules it out")
_VETOED = Finding(Relation.RELATED, "the entailment model finds that the verb differs", loose=True)


class Consultation:
    """About one claim. Its methods give None to leave the structure's finding as it is."""

    def __init__(self, entailer: Entailer, claim: str) -> None:
        self._entailer, self._claim = entailer, claim
        self._left = MOST_MEMORIES

    def settle(self, stored: str, wanted: Referral) -> Finding | None:
        """For a memory that structure left open. If another supports, only NO is wanted."""
        if not self._left or not (allowed := wanted & claims.referral(stored, self._claim)):
            return None
        self._left -= 1
        odds = self._entailer.weigh(stored, self._claim)
        if odds is None:
            return None
        if Referral.YES in allowed and self._is_said(stored, odds.follows):
            return _CONFIRMED
        least = _NO_AGAINST_SUPPORT if wanted is Referral.NO else _NO
        return _REFUTED if Referral.NO in allowed and odds.ruled_out >= least else None

    def veto(self, stored: str, support: Finding) -> Finding | None:
        if not self._left or not support.loose:
            return None
        self._left -= 1
        odds = self._entailer.weigh(stored, self._claim)
        return _VETOED if odds and odds.follows < _DOUBTED else None

    def _is_said(self, stored: str, follows: float) -> bool:
        if not _YES_BOTH_WAYS <= follows < _YES:
            return follows >= _YES
        back = self._entailer.weigh(self._claim, stored)
        return back is not None and back.follows >= _YES_BOTH_WAYS
