"""Search and context on long chats and notes, beside plain BM25 over whole messages.

PATH is a folder of LongMemEval S (Wu et al.; MIT) with a file for each question, or a file of JSON
lines in the format that docs/search.md gives under Measurements.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import httpx

from benchmarks import harness
from benchmarks.baseline import Baseline
from benchmarks.cases import TOP, Case, Message, Question
from sinan.text.tokens import count_tokens

_HALVES = ("tuning", "held-out")
_TOKENS = 2000  # a default context
_MEASURES = ("in the top 10", "in a context", "answer in its text")


def longmemeval(folder: Path, half: str) -> Iterator[Case]:
    for file in sorted(folder.glob("*.json"), key=lambda file: file.name.partition("_")[2]):
        id_ = file.stem.partition("_")[2]
        if _HALVES[zlib.crc32(id_.encode()) % 2] == half and not id_.endswith("_abs"):
            case = _question_and_chats(json.loads(file.read_text("utf-8")))
            if case.questions[0].evidence:
                yield case


def _question_and_chats(item: dict[str, Any]) -> Case:
    messages, evidence = [], set()
    sessions = zip(item["haystack_dates"], item["haystack_sessions"], strict=True)
    for session, (written, turns) in enumerate(sessions):
        at = datetime.strptime(written, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC)
        for place, turn in enumerate(turns):
            id_, text = f"{session}-{place}", turn["content"][:25_000]
            messages.append(Message(id_, f"s{session}", turn["role"], text, at))
            if turn.get("has_answer"):
                evidence.add(id_)
    asked = item["question"], frozenset(evidence), item["question_type"], str(item["answer"])
    return Case(messages, [Question(*asked)], asker="user")


def written(file: Path) -> Iterator[Case]:
    start = datetime(2024, 3, 1, 9, tzinfo=UTC)
    for line in filter(None, file.read_text("utf-8").split("\n")):
        item = json.loads(line)
        messages = [
            Message(m["id"], m["session"], m["speaker"], m["text"], start + timedelta(m["day"]))
            for m in item["messages"]
        ]
        questions = [
            Question(q["text"], frozenset(q["evidence"]), q["category"], q["answer"])
            for q in item["questions"]
        ]
        yield Case(messages, questions, asker=item["asker"])


def plain_context(ranked: Iterable[str], texts: dict[str, str]) -> list[str]:
    """The best whole messages that fit."""
    kept, room = [], _TOKENS
    for id_ in ranked:
        if (size := count_tokens(texts[id_])) <= room:
            kept.append(id_)
            room -= size
    return kept


def measure(http: httpx.Client, case: Case) -> Iterator[tuple[str, str, float, float]]:
    """A category and a measure, with plain BM25's figure and then Sinan's."""
    workspace, baseline = harness.Workspace(http), Baseline(case.messages)
    workspace.write(case)
    texts = {message.id: message.text for message in case.messages}
    for question in case.questions:
        ranked, found = baseline.search(question.text, 100), workspace.search(question.text, TOP)
        plain, (served, text) = plain_context(ranked, texts), workspace.context(question.text)
        figures = [map(question.recall, pair) for pair in ((ranked[:TOP], found), (plain, served))]
        answer = question.answer.lower()
        if any(answer in texts[id_].lower() for id_ in question.evidence):
            whole = "\n".join(texts[id_] for id_ in plain)
            figures.append(float(answer in each.lower()) for each in (whole, text))
        for name, (theirs, ours) in zip(_MEASURES, figures, strict=False):
            yield question.category, name, theirs, ours


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("--half", choices=_HALVES, default="held-out", help="of LongMemEval")
    parser.add_argument("--first", type=int, help="only so many workspaces")
    options = parser.parse_args()
    path = options.path
    cases = longmemeval(path, options.half) if path.is_dir() else written(path)
    results = {name: defaultdict(list) for name in _MEASURES}
    with harness.connect(options) as http:
        for case in islice(cases, options.first):
            for category, name, *pair in measure(http, case):
                results[name][category].append(pair)
    for name, by_category in results.items():
        harness.report(name.capitalize(), by_category)


if __name__ == "__main__":
    main()
