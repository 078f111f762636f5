"""Words by which a statement's neighbours can be found in a keyword index."""

from sinan.text.claims.clauses import read
from sinan.text.claims.model import Tag
from sinan.text.claims.vocabulary import CLASSES, LIGHT

MAX_INDEX_WORDS = 8


def topic(text: str) -> str:
    """The words of the subject and attribute, without the value; the text, if it has no subject."""
    words: list[str] = []
    for clause in read(text).clauses:
        joined = None
        for term in clause.terms:
            if term.topical or term is clause.verb:
                if term.chinese and joined == term.phrase:
                    words[-1] += term.text
                else:
                    words.append(term.text)
                joined = term.phrase if term.chinese else None
    return " ".join(dict.fromkeys(words)) or text


def index_words(text: str) -> list[str]:
    """One term for each class of synonyms that the text uses, shared by its paraphrases."""
    keys = (
        term.key
        for clause in read(text).clauses
        for term in clause.terms
        if term.tag is Tag.WORD and term.key in CLASSES and term.key not in LIGHT
    )
    return [f"syn{key.replace(' ', '')}0" for key in dict.fromkeys(keys)][:MAX_INDEX_WORDS]
