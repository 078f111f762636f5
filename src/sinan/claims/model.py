"""The parts of a parsed statement, and the results of comparing two statements."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sinan.claims.quantities import Amount, Moment


class Tag(Enum):
    """What a token does. The first five carry content; the rest are grammar."""

    WORD = auto()
    NAME = auto()
    CODE = auto()
    AMOUNT = auto()
    MOMENT = auto()
    ARTICLE = auto()
    COPULA = auto()
    AUXILIARY = auto()
    NOT = auto()
    PREPOSITION = auto()
    POSSESSIVE = auto()
    AND = auto()
    COMMA = auto()
    STOP = auto()
    RELATIVE = auto()
    MOOD = auto()
    MARK = auto()
    ARROW = auto()
    FILLER = auto()


CONTENT = (Tag.WORD, Tag.NAME, Tag.CODE, Tag.AMOUNT, Tag.MOMENT)
SUBJECT, OBJECT, ATTRIBUTE, VERB, TIME = "subject", "object", "attribute", "verb", "time"
DENIED = "not "  # opens the key of a term that a bracket denies: "Postgres (not MySQL)"


@dataclass(slots=True, eq=False)
class Token:
    """A word or a figure. Tokens that mean the same have one `key`."""

    tag: Tag
    key: str
    text: str
    measure: "Amount | Moment | None" = None
    chinese: bool = False
    verbal: bool = False  # it could be the verb
    past: bool = False
    negative: bool = False  # "disabled" is "enabled", negated
    converse: bool = False  # "sell" is "buy", seen from the other side
    agent: bool = False  # "manager" names the one who manages

    # Its place in a clause.
    role: str = SUBJECT  # one of the five above, or a preposition
    link: str = ""  # that preposition as written: working at is not working on
    phrase: int = 0
    topical: bool = False  # part of what the clause is about, not of what is said about it
    owner: bool = False  # "Mei" in "Mei's car"
    aside: bool = False  # between commas or brackets
    bracket: int = 0  # which of the clause's brackets it is in, from 1
    labels: frozenset[str] = frozenset()  # the moods that labels give its sentence

    @property
    def is_content(self) -> bool:
        return self.tag in CONTENT


class Frame(Enum):
    ARROW = auto()
    COPULA = auto()
    ACTIVE = auto()
    PASSIVE = auto()
    FRAGMENT = auto()


@dataclass(slots=True, eq=False)
class Clause:
    """One fact. Nothing changes it after reading, so cached clauses can be shared."""

    frame: Frame
    terms: list[Token] = field(default_factory=list)
    verb: Token | None = None
    negated: bool = False
    moods: frozenset[str] = frozenset()  # why it is not a plain assertion: "hedge", "plan"...
    labels: frozenset[str] = frozenset()  # those of its moods that a label gave
    marks: frozenset[str] = frozenset()  # "now", "also", "only", "past", "future", "shift"...
    former: list[Token] = field(default_factory=list)  # "Vim" in "switched from Vim to Emacs"
    keys: frozenset[str] = frozenset()
    topic_grammar: tuple[str, ...] = ()  # the small words before an arrow: "not", "only", "former"

    # "Tarn is the capital of Veland" is read as about the capital, but is also about Tarn.
    as_written: "Clause | None" = None

    @property
    def said(self) -> list[Token]:
        """What it says about its topic."""
        return [term for term in self.terms if not term.topical]

    @property
    def equates(self) -> bool:
        return self.frame is Frame.ARROW or self.frame is Frame.COPULA

    @property
    def changed(self) -> bool:
        return "now" in self.marks or "shift" in self.marks


@dataclass(frozen=True, slots=True)
class Statement:
    """A text as clauses. Texts that differ only in case, width or spacing have one `spelling`."""

    spelling: str
    clauses: tuple[Clause, ...]
    keys: frozenset[str]
    grammar: tuple[str, ...]  # the keys of its prepositions and conjunctions
    wording: frozenset[str]  # words that comparison skips, but that still say something
    implied: tuple[Clause, ...] = ()  # what a reported change leaves true


class Relation(StrEnum):
    """How a stored statement bears on a claim."""

    SUPPORTS = "supports"  # it says everything that the claim says
    CONTRADICTS = "contradicts"  # the opposite, or another value where only one can hold
    RELATED = "related"  # the same subject, but it neither says nor excludes the claim
    UNRELATED = "unrelated"


@dataclass(frozen=True)
class Finding:
    """A relation and its reason."""

    relation: Relation
    note: str
    #: Whether the record says all that the claim does, and adds where, when or for whom.
    qualified: bool = False


class Succession(StrEnum):
    """What a later statement does to an earlier one."""

    RESTATES = "restates"  # dropping the later one loses nothing
    REPLACES = "replaces"  # retiring the earlier one loses nothing that still holds
    CONFLICTS = "conflicts"  # they disagree, and both are kept
    APART = "apart"
