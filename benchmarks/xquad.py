"""Recall@3 on XQuAD-R (Roy et al., google-research-datasets/lareqa; CC BY-SA 4.0).

A language's sentences are one speaker's messages, shuffled. Tune on en, de and ru only.
"""

import json
import random
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import regex
import Stemmer

from benchmarks import harness
from benchmarks.baseline import Baseline, english_terms
from benchmarks.cases import Case, Message, Question

_TOP = 3
#: Snowball has none for Thai, Vietnamese or Chinese.
STEMMERS = {
    **{"ar": "arabic", "de": "german", "el": "greek", "en": "english", "es": "spanish"},
    **{"hi": "hindi", "ru": "russian", "th": None, "tr": "turkish", "vi": None, "zh": None},
}
_UNSPACED = r"\p{Han}\p{Thai}"
_TOKEN = regex.compile(rf"(?V1)([{_UNSPACED}]+)|([\w--[{_UNSPACED}]]+)")


def load(folder: Path, language: str, every: int = 1) -> Case:
    articles = json.loads((folder / f"{language}.json").read_text(encoding="utf-8"))["data"]
    messages, questions = [], []
    for paragraph in (each for article in articles for each in article["paragraphs"]):
        ends = {}
        for text, (_, end) in zip(
            paragraph["sentences"], paragraph["sentence_breaks"], strict=True
        ):
            if text.strip():
                ends[id_ := str(len(messages))] = end
                messages.append(Message(id_, "notes", "diarist", text))
        for asked in paragraph["qas"]:
            start = asked["answers"][0]["answer_start"]
            answer = next(id_ for id_, end in ends.items() if start < end)
            questions.append(Question(asked["question"], frozenset([answer]), language))
    random.Random(0).shuffle(messages)
    return Case(messages, questions[::every])


def terms_in(language: str) -> Callable[[str], list[str]]:
    """Its Snowball stems, and pairs of characters where it has no spaces."""
    if language == "en":
        return english_terms
    stem = Stemmer.Stemmer(name).stemWord if (name := STEMMERS[language]) else str

    def terms(text: str) -> list[str]:
        if language == "tr":
            text = text.replace("I", "ı").replace("İ", "i")
        found = []
        for run, word in _TOKEN.findall(unicodedata.normalize("NFC", text).lower()):
            found += [stem(word)] if word else [a + b for a, b in pairwise(run)] or [run]
        return found

    return terms


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folder", type=Path, help="xquad-r, which holds en.json and the rest")
    parser.add_argument("--languages", nargs="+", choices=STEMMERS, default=list(STEMMERS))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask every Nth question")
    options = parser.parse_args()
    cases = {each: load(options.folder, each, options.every) for each in options.languages}
    results = {}
    with harness.connect(options) as http:
        for language, case in cases.items():
            baseline, workspace = (
                Baseline(case.messages, terms_in(language)),
                harness.Workspace(http),
            )
            workspace.write(case)
            results[language] = [
                tuple(asked.recall(each.search(asked.text, _TOP)) for each in (baseline, workspace))
                for asked in case.questions
            ]
    harness.report(f"XQuAD-R, recall@{_TOP}", results)


if __name__ == "__main__":
    main()
