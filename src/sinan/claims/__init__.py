"""Parses and compares one-sentence statements in English and Chinese, without a model."""

from sinan.claims.clauses import index_words, is_arrow, topic
from sinan.claims.comparison import check
from sinan.claims.markup import plain
from sinan.claims.model import Finding, Relation, Succession
from sinan.claims.names import full_name, with_name
from sinan.claims.nli_guards import Pair
from sinan.claims.remarks import Remark
from sinan.claims.updates import chooses_anew, stands_beside, succession

__all__ = [
    "Finding",
    "Pair",
    "Relation",
    "Remark",
    "Succession",
    "check",
    "chooses_anew",
    "full_name",
    "index_words",
    "is_arrow",
    "plain",
    "stands_beside",
    "succession",
    "topic",
    "with_name",
]
