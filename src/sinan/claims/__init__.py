"""Parses and compares one-sentence statements in English and Chinese, without a model."""

from sinan.claims.clauses import index_words, is_arrow, topic
from sinan.claims.comparison import check
from sinan.claims.markup import plain
from sinan.claims.model import Finding, Relation, Succession
from sinan.claims.names import full_name, with_name
from sinan.claims.nli_eligibility import Overlap, Referral, overlap, referral
from sinan.claims.remarks import Remark
from sinan.claims.updates import succession

__all__ = [
    "Finding",
    "Overlap",
    "Referral",
    "Relation",
    "Remark",
    "Succession",
    "check",
    "full_name",
    "index_words",
    "is_arrow",
    "overlap",
    "plain",
    "referral",
    "succession",
    "topic",
    "with_name",
]
