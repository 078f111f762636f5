"""Puts to the entailment model what structure left open, and says how sure it must be."""

from sinan.memory.entailer import Entailer
from sinan.text import claims
from sinan.text.claims import Finding, Referral, Relation

MOST_MEMORIES = 4  # for one claim

# A likely inference scores almost as high as a rewording does, but seldom both ways.
_YES = 0.99
_YES_BOTH_WAYS = 0.95
_YES_IN_THE_SAME_WORDS = 0.9
_NO = 0.95
_NO_TO_A_RIVAL_VALUE = 0.8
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
        leaning = claims.leaning(stored, self._claim)
        if Referral.YES in allowed and self._is_said(stored, odds.follows, leaning):
            return _CONFIRMED
        if wanted is Referral.NO:
            least = _NO_AGAINST_SUPPORT
        else:
            least = _NO_TO_A_RIVAL_VALUE if leaning is Referral.NO else _NO
        return _REFUTED if Referral.NO in allowed and odds.ruled_out >= least else None

    def veto(self, stored: str, support: Finding) -> Finding | None:
        if not self._left or not support.loose:
            return None
        self._left -= 1
        odds = self._entailer.weigh(stored, self._claim)
        return _VETOED if odds and odds.follows < _DOUBTED else None

    def _is_said(self, stored: str, follows: float, leaning: Referral) -> bool:
        if follows >= (_YES_IN_THE_SAME_WORDS if leaning is Referral.YES else _YES):
            return True
        back = self._entailer.weigh(self._claim, stored) if follows >= _YES_BOTH_WAYS else None
        return back is not None and back.follows >= _YES_BOTH_WAYS
