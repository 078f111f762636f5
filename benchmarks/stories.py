"""Context and verify on memories as agents write them: prose, with updates and additions.

FILE has one story a line, in the format that docs/memory.md gives under Figures.
"""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self

import httpx

from benchmarks import claims, harness
from benchmarks.baseline import Baseline
from benchmarks.cases import Message
from benchmarks.replay import replaying

_READER = "benchmark-reader"
_TOP = 6  # the most memories in a default digest
_MEASURES = (
    "answered",
    "answered by BM25's top 6",
    "quiet",
    "quiet by BM25's top 6",
    "misled",
    "misled by BM25's top 6",
    "wrongly marked",
    "wrongly retired",
    "true yes",
    "true denied",
    "stale yes",
    "other wrong yes",
    "denied",
    "evidence",
    "writer is asked",
)

#: A measure, and whether one of the cases that it covers counts towards it.
Mark = tuple[str, bool]


@dataclass(frozen=True, slots=True)
class Memory:
    key: str
    day: int
    peer: str
    text: str
    replaces: list[str]


@dataclass(frozen=True, slots=True)
class Story:
    memories: list[Memory]
    #: Each query, and the keys of the memories that its answer needs.
    questions: list[tuple[str, set[str]]]
    #: Each claim, its label, and the keys of the memories that it is about.
    claims: list[tuple[str, Literal["true", "stale", "false", "unknown"], set[str]]]

    @classmethod
    def of(cls, line: dict[str, Any]) -> Self:
        return cls(
            [
                Memory(each["key"], each["day"], each["peer"], each["text"], each["replaces"])
                for each in line["memories"]
            ],
            [(each["query"], set(each["needs"])) for each in line["questions"]],
            [(each["claim"], each["label"], set(each["about"])) for each in line["claims"]],
        )

    @property
    def replaced(self) -> set[str]:
        return {key for memory in self.memories for key in memory.replaces}

    def replaced_by(self, keys: set[str]) -> set[str]:
        """The memories that these replaced, directly or through others."""
        earlier = {key for memory in self.memories if memory.key in keys for key in memory.replaces}
        return earlier | self.replaced_by(earlier) if earlier else earlier


class Run:
    """A story, written to a new workspace. Its keys and links are labels, and are never sent.

    With `settling`, each writer answers `may_replace` by the labels, as a capable agent would.
    """

    def __init__(self, http: httpx.Client, story: Story, *, settling: bool = False) -> None:
        self._story, self._workspace = story, harness.Workspace(http)
        for peer in sorted({_READER, *(memory.peer for memory in story.memories)}):
            self._workspace.post("/peers", {"id": peer})
        # Keys by stored id and text. A restatement shares both, and an override only the id.
        self._keys: dict[tuple[str, str], set[str]] = {}
        texts: dict[tuple[str, int], str] = {}
        self._asked: list[bool] = []
        last_day = max(memory.day for memory in story.memories)
        start = datetime.now(UTC) - timedelta(days=last_day + 1)
        for memory in story.memories:
            at = (start + timedelta(days=memory.day)).isoformat()
            body = {"summary": memory.text, "visibility": "workspace", "occurred_at": at}
            stored = self._call("POST", "memories", memory.peer, json=body)
            text = texts.setdefault((stored["id"], stored["version"]), memory.text)
            self._keys.setdefault((stored["id"], text), set()).add(memory.key)
            self._asked.append(bool(offered := stored["may_replace"]))
            if settling and offered:
                outdated = story.replaced_by({memory.key})
                answer = {"replaces": [m["id"] for m in offered if self._keys_of([m]) & outdated]}
                self._call("POST", f"memories/{stored['id']}/settle", memory.peer, json=answer)
            self._workspace.await_embeddings()
            self._workspace.await_llm()

    def _call(self, method: str, route: str, peer: str = _READER, **request: Any) -> Any:
        url = f"/v1/workspaces/{self._workspace.name}/{route}"
        response = self._workspace.http.request(
            method, url, headers={"Sinan-Peer": peer}, **request
        )
        return response.raise_for_status().json()

    def _keys_of(self, records: list[dict[str, Any]]) -> set[str]:
        return {key for record in records for key in self._keys[record["id"], record["text"]]}

    def questions(self) -> Iterator[Mark]:
        story = self._story
        baseline = Baseline([Message(m.key, "", m.peer, m.text) for m in story.memories])
        for query, needs in story.questions:
            blocks = self._call("POST", "context", json={"query": query})["blocks"]
            served = self._keys_of(blocks)
            marked = self._keys_of([block for block in blocks if block["updated_by"]])
            plain = set(baseline.search(query, _TOP))
            if needs:
                yield "answered", needs <= served
                yield "answered by BM25's top 6", needs <= plain
            else:
                yield "quiet", not blocks
                yield "quiet by BM25's top 6", not plain
            if outdated := story.replaced_by(needs):
                yield "misled", bool(outdated & (served - marked))
                yield "misled by BM25's top 6", bool(outdated & plain)
            for key in served - story.replaced:
                yield "wrongly marked", key in marked

    def memories(self) -> Iterator[Mark]:
        current: set[str] = set()
        page = 1
        while listed := self._call("GET", "memories", params={"page": page})["items"]:
            current |= self._keys_of(listed)
            page += 1
        for key in {memory.key for memory in self._story.memories} - self._story.replaced:
            yield "wrongly retired", key not in current
        for asked in self._asked:
            yield "writer is asked", asked

    def verdicts(self) -> Iterator[Mark]:
        for claim, label, about in self._story.claims:
            answer = self._call("POST", "verify", json={"claim": claim})
            if label != "unknown" and (current := about - self._story.replaced):
                yield "evidence", current <= self._keys_of(answer["evidence"][:_TOP])
            verdict = answer["verdict"]
            yes, denied = verdict == claims.YES, verdict == "contradicted"
            yield from {
                "true": [("true yes", yes), ("true denied", denied)],
                "stale": [("stale yes", yes), ("denied", denied)],
                "false": [("other wrong yes", yes), ("denied", denied)],
                "unknown": [("other wrong yes", yes)],
            }[label]


@contextmanager
def _llm_settings(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    with replaying(options.replay) if options.replay else nullcontext("") as address:
        url, model = options.llm or (address, address and "replayed")
        own = {k: v for k, v in os.environ.items() if options.llm and k.startswith("SINAN_LLM__")}
        yield own | {"SINAN_LLM__URL": url, "SINAN_LLM__MODEL": model}


def main() -> None:
    parser = claims.parser(__doc__)
    parser.add_argument("file", type=Path, metavar="FILE", help="stories, as JSON lines")
    parser.add_argument("--settling", action="store_true", help="writers answer may_replace")
    llm = parser.add_mutually_exclusive_group()
    llm.add_argument("--llm", nargs=2, metavar=("URL", "MODEL"), help="start with this LLM")
    llm.add_argument("--replay", type=Path, metavar="FILE", help="or with recorded answers")
    options = parser.parse_args()
    stories = [Story.of(line) for line in claims.lines(options.file)]
    marks: dict[str, list[bool]] = {measure: [] for measure in _MEASURES}
    with _llm_settings(options) as settings, claims.connect(options, **settings) as http:
        for story in stories:
            run = Run(http, story, settling=options.settling)
            for measure, mark in (*run.questions(), *run.memories(), *run.verdicts()):
                marks[measure].append(mark)
    print(f"Stories: {len(stories)}")
    for measure, each in marks.items():
        print(f"  {measure:<26}{claims.share(each):>20}")


if __name__ == "__main__":
    main()
