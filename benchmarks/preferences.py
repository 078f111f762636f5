"""How often a default context holds the preference that bears on a request, beside plain BM25.

PATH is a file of JSON lines, one for each person: `id`, `language`, `preferences` (each with a
`message`, the `words` in it that state the preference, and a later `request`) and `exchanges`
(pairs of a message and its answer, which state none). Or it is Memora's folder of weekly chats.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks import harness
from benchmarks.baseline import Baseline
from benchmarks.cases import Case, Message, Question
from benchmarks.chats import plain_context

_OTHER_MESSAGES = 400
_EXCHANGES_A_SESSION = 5
_START = datetime(2024, 3, 1, 9, tzinfo=UTC)
_HALVES = ("tuning", "held-out")
_TUNING_PERSONAS = 5


class Exchange(NamedTuple):
    said: str
    answer: str | None = None
    #: The request that it bears on, and the words that do.
    request: str | None = None
    words: str = ""


def written(file: Path, seed: int, user_only: bool) -> Iterator[Case]:
    """Each person's other messages are drawn from all the people who write that language."""
    people = [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]
    for person in people:
        chance = random.Random(f"{seed} {person['id']}")
        alike = (each for each in people if each["language"] == person["language"])
        pool = [Exchange(*pair) for each in alike for pair in each["exchanges"]]
        chance.shuffle(pool)
        if user_only:
            pool = [Exchange(each.said) for each in pool]
        wanted = _OTHER_MESSAGES if user_only else _OTHER_MESSAGES // 2
        exchanges = [pool[place % len(pool)] for place in range(wanted)]
        for each in person["preferences"]:
            exchanges.append(Exchange(each["message"], None, each["request"], each["words"]))
        chance.shuffle(exchanges)
        yield _chats(exchanges, person["language"])


def _chats(exchanges: list[Exchange], category: str) -> Case:
    messages, questions = [], []
    for place, exchange in enumerate(exchanges):
        day, turn = divmod(place, _EXCHANGES_A_SESSION)
        at = _START + timedelta(days=day, minutes=turn)
        messages.append(Message(str(place), f"s{day}", "user", exchange.said, at))
        if exchange.answer:
            messages.append(Message(f"{place}a", f"s{day}", "assistant", exchange.answer, at))
        if exchange.request:
            evidence = frozenset([str(place)])
            questions.append(Question(exchange.request, evidence, category, exchange.words))
    return Case(messages, questions, asker="user")


def memora(folder: Path, half: str) -> Iterator[Case]:
    """A persona's whole week, and a question for each preference that a recommendation needs."""
    personas = sorted(each for each in folder.iterdir() if each.is_dir())
    for persona in personas[:_TUNING_PERSONAS] if half == "tuning" else personas[_TUNING_PERSONAS:]:
        messages, said = [], defaultdict(dict)
        for file in sorted(persona.glob("conversations/*.json")):
            chat = json.loads(file.read_text("utf-8"))
            session = chat["session_id"]
            at = datetime.fromisoformat(chat["date"]).replace(tzinfo=UTC) + timedelta(0, session)
            for place, turn in enumerate(chat["conversation"]):
                id_, text = f"{session}-{place}", turn["message"]
                speaker = "user" if turn["speaker"] == "user_agent" else "assistant"
                messages.append(Message(id_, f"s{session}", speaker, text, at))
                if speaker == "user":
                    said[session][id_] = text.lower()
        asked = json.loads(next(persona.glob("evaluation_*.json")).read_text("utf-8"))
        questions = []
        for each in asked["questions"]["recommending"]:
            for session, item in _items(each["memory_evidence"]):
                if ids := [id_ for id_, text in said[session].items() if item.lower() in text]:
                    questions.append(Question(each["question"], frozenset(ids), "Memora", item))
        yield Case(messages, questions, asker="user")


def _items(evidence: Any) -> Iterator[tuple[int, str]]:
    if isinstance(evidence, dict) and "session_id" in evidence and "item" in evidence:
        yield evidence["session_id"], evidence["item"]
    elif isinstance(evidence, dict | list):
        for each in evidence.values() if isinstance(evidence, dict) else evidence:
            yield from _items(each)


def measure(http: httpx.Client, case: Case) -> Iterator[tuple[str, bool, bool, bool]]:
    """A category, and whether the words are served by plain BM25, with no profile, and with it."""
    workspace, baseline = harness.Workspace(http), Baseline(case.messages)
    workspace.write(case)
    texts = {message.id: message.text for message in case.messages}
    for question in case.questions:
        plain = plain_context(baseline.search(question.text, 100), texts)
        contexts = (
            [(id_, texts[id_]) for id_ in plain],
            workspace.blocks(question.text, profile=False),
            workspace.blocks(question.text),
        )
        bm25, without, ours = (_holds(blocks, question) for blocks in contexts)
        yield question.category, bm25, without, ours


def _holds(blocks: list[tuple[str, str]], question: Question) -> bool:
    words = question.answer.lower()
    return any(id_ in question.evidence and words in text.lower() for id_, text in blocks)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("--half", choices=_HALVES, default="held-out", help="of Memora")
    parser.add_argument("--user-only", action="store_true", help="all 400 others are the user's")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.path.is_dir():
        cases = memora(options.path, options.half)
    else:
        cases = written(options.path, options.seed, options.user_only)
    with_profile, without_profile = defaultdict(list), defaultdict(list)
    with harness.connect(options) as http:
        for case in cases:
            for category, bm25, without, ours in measure(http, case):
                with_profile[category].append((bm25, ours))
                without_profile[category].append((bm25, without))
    harness.report("In a default context", with_profile)
    harness.report("With the profile off", without_profile)


if __name__ == "__main__":
    main()
