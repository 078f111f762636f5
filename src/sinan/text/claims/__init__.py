"""One-sentence statements in English and Chinese, read and compared without a model."""

from sinan.text.claims.checking import check
from sinan.text.claims.keywords import index_words, topic
from sinan.text.claims.markup import plain
from sinan.text.claims.names import full_name, with_name
from sinan.text.claims.outcomes import Finding, Relation, Succession
from sinan.text.claims.referrals import Overlap, Referral, overlap, referral
from sinan.text.claims.updates import succession

__all__ = [
    "Finding",
    "Overlap",
    "Referral",
    "Relation",
    "Succession",
    "check",
    "full_name",
    "index_words",
    "overlap",
    "plain",
    "referral",
    "succession",
    "topic",
    "with_name",
]
