"""One-sentence statements in English and Chinese, read and compared without a model."""

from sinan.text.claims.checking import check
from sinan.text.claims.keywords import index_words, topic
from sinan.text.claims.outcomes import Finding, Relation, Succession
from sinan.text.claims.referrals import Referral, leaning, referral
from sinan.text.claims.updates import succession

__all__ = [
    "Finding",
    "Referral",
    "Relation",
    "Succession",
    "check",
    "index_words",
    "leaning",
    "referral",
    "succession",
    "topic",
]
