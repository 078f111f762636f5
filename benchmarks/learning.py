"""What is learned from a week of chats with an assistant, beside the profile made with no LLM.

FOLDER is `data/weekly` of Memora (geniesinc/Memora; Apache 2.0). Each persona's week is posted as
one session, and learned from by a backfill. The first five personas are for tuning.
"""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path
from typing import Any

import httpx

from benchmarks import harness
from benchmarks.claims import share
from benchmarks.replay import replaying
from sinan.judging.examples import EXAMPLES
from sinan.judging.questions import object_in
from sinan.text.terms import terms

_TUNING, _BATCH, _POLL_SECONDS = 5, 100, 0.2
_USER = "sam"
_LASTING = ("preference", "goal")


@dataclass(frozen=True)
class Fact:
    """What one chat was written to tell, by Memora's labels."""

    kind: str
    operation: str
    details: dict[str, Any]
    #: The ids of the messages that are marked `share_memory`.
    messages: frozenset[str]

    def is_named_in(self, text: str) -> bool:
        """By half of its item's words or more. An activity has no name."""
        if self.kind not in _LASTING:
            return True
        wanted = set(terms(str(self.details["item"])))
        return 2 * len(wanted.intersection(terms(text.replace(",0", "0")))) >= len(wanted)

    def is_overturned_by(self, later: "Fact") -> bool:
        if (later.kind, later.details.get("subcategory")) != (
            self.kind,
            self.details["subcategory"],
        ):
            return False
        ended = later.details.get("old_item", later.details["item"])
        return self.kind == "goal" or (later.operation != "add" and ended == self.details["item"])


class Week:
    """One persona's chats, in a workspace of their own."""

    def __init__(self, http: httpx.Client, folder: Path) -> None:
        self._workspace, self.facts, self.said = harness.Workspace(http), list[Fact](), 0
        self._workspace.post("/peers", {"id": "assistant", "configuration": {"observe_me": False}})
        for file in sorted(folder.glob("conversations/*.json")):
            self._post(json.loads(file.read_text("utf-8")))

    def _post(self, chat: dict[str, Any]) -> None:
        day = datetime.fromisoformat(chat["date"]).replace(tzinfo=UTC)
        turns, at = chat["conversation"], day + timedelta(minutes=chat["session_id"])
        bodies = [
            {
                "peer_id": _USER if turn["speaker"] == "user_agent" else "assistant",
                "content": turn["message"],
                "created_at": (at + timedelta(seconds=place)).isoformat(),
            }
            for place, turn in enumerate(turns)
        ]
        stored = self._workspace.post("/sessions/chat/messages", {"messages": bodies})
        own = [(m["id"], t) for m, t in zip(stored, turns, strict=True) if m["peer_id"] == _USER]
        self.said += len(own)
        if marked := frozenset(id_ for id_, turn in own if turn["share_memory"]):
            kind, details = chat["session_type"], chat.get("operation_details") or {}
            self.facts.append(Fact(kind, chat.get("operation") or "", details, marked))

    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        url = f"/v1/workspaces/{self._workspace.name}{path}"
        response = self._workspace.http.request(method, url, json=body, params=query)
        return response.raise_for_status().json()

    def learn(self) -> int:
        """Returns the tokens that it took."""
        self.call("PATCH", "/settings", {"learning": True})
        self.call("POST", "/learning/backfill")
        while (progress := self.call("GET", "/learning"))["waiting"]:
            if self.call("GET", "/status")["llm"]["state"] == "failed":
                raise SystemExit(progress["blocked_by"])
            time.sleep(_POLL_SECONDS)
        return int(progress["tokens_today"])

    def pages(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        page = 1
        while items := self.call("GET", path, page=page, size=_BATCH, **query)["items"]:
            yield from items
            page += 1

    def profile(self) -> list[tuple[str, str]]:
        """The message and the text of each item that is not marked as updated."""
        items = self.pages(f"/peers/{_USER}/profile")
        return [(each["source"]["id"], each["text"]) for each in items if not each["updated_by"]]

    def marks(
        self, kept: list[tuple[str, str]], current: list[tuple[str, str]]
    ) -> Iterator[tuple[str, bool]]:
        """Both lists have a message's id and a text that was taken from it."""
        for place, fact in enumerate(self.facts):
            was_kept, is_current = (
                any(id_ in fact.messages and fact.is_named_in(text) for id_, text in items)
                for items in (kept, current)
            )
            yield "all facts kept", was_kept
            yield f"  {fact.kind}", was_kept
            if fact.kind in _LASTING and fact.operation != "delete":
                ended = any(map(fact.is_overturned_by, self.facts[place + 1 :]))
                yield f"{'updated or deleted' if ended else 'still true'}, and current", is_current
        marked = {id_ for fact in self.facts for id_ in fact.messages}
        yield from (("items from unmarked messages", id_ not in marked) for id_, _ in kept)


class Unrecorded:
    """Replies to the prompts that have no reply yet, so that one run records all that follow.

    Which memories a comparison lists depends on every comparison before it. So a new list is given
    the model's answers about the same pairs in other lists.
    """

    def __init__(self, file: Path) -> None:
        self._examples = {example.question.prompt.data: example.right for example in EXAMPLES}
        self._pairs: dict[frozenset[str], str] = {}
        lines = file.read_text("utf-8").split("\n") if file.exists() else []
        for each in map(json.loads, filter(None, lines)):
            listed = json.loads(each["data"]).get("memories")
            if each["reply"] and listed and each["data"] not in self._examples:
                for verdict, pairs in json.loads(object_in(each["reply"])).items():
                    for pair in pairs:
                        self._pairs[frozenset(listed[n - 1]["text"] for n in pair)] = verdict

    def reply(self, data: str) -> str:
        asked = json.loads(data)
        if data in self._examples:
            return json.dumps(_answer(asked, right=self._examples[data]))
        reply: dict[str, list[object]] = {"memories": [], "replaced": [], "repeated": []}
        for earlier, later in combinations(asked.get("memories", ()), 2):
            if verdict := self._pairs.get(frozenset([earlier["text"], later["text"]])):
                reply[verdict].append([earlier["number"], later["number"]])
        return json.dumps(reply)


def _answer(example: dict[str, Any], *, right: bool) -> dict[str, object]:
    if "later" in example:
        return {"answer": "replaces" if right else "both", "quote": example["later"]["text"]}
    last = example["memories"][-1]
    quotes = [{"memory": last["number"], "text": last["text"]}]
    return {"answer": "supported" if right else "unknown", "quotes": quotes}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--tuning", action="store_true", help="not the held-out personas")
    parser.add_argument("--first", type=int, help="only so many personas")
    parser.add_argument("--out", type=Path, metavar="FILE", help="for the memories, as JSON lines")
    llm = parser.add_mutually_exclusive_group(required=True)
    llm.add_argument("--llm", nargs=2, metavar=("URL", "MODEL"), help="start with this LLM")
    llm.add_argument("--replay", type=Path, metavar="FILE", help="or with recorded answers")
    options = parser.parse_args()
    personas = sorted(each for each in options.folder.iterdir() if each.is_dir())
    personas = (personas[:_TUNING] if options.tuning else personas[_TUNING:])[: options.first]
    marks: dict[str, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    said, tokens, learned, file = 0, 0, [], options.replay
    with replaying(file, Unrecorded(file).reply) if file else nullcontext("") as address:
        url, model = options.llm or (address, "replayed")
        own = {k: v for k, v in os.environ.items() if options.llm and k.startswith("SINAN_LLM__")}
        settings = own | {"SINAN_LLM__URL": url, "SINAN_LLM__MODEL": model}
        with harness.connect(options, **settings) as http:
            for persona in personas:
                week = Week(http, persona)
                own_words = week.profile()
                said, tokens = said + week.said, tokens + week.learn()
                found = list(week.pages("/memories", include_retired=True, include_demoted=True))
                learned += [{"persona": persona.name} | each for each in reversed(found)]
                kept = [(each["sources"][0], each["summary"]) for each in found]
                columns = week.marks(own_words, own_words), week.marks(kept, week.profile())
                for column, measured in enumerate(columns):
                    for measure, mark in measured:
                        marks[measure][column].append(mark)
    print(f"Personas: {len(personas)}. Their messages: {said}. Memories: {len(learned)}.")
    print(f"Tokens a message: {tokens / said:.0f}\n{'':<36}{'no LLM':>20}{'learning':>20}")
    for measure, (plain, ours) in marks.items():
        print(f"  {measure:<34}{share(plain):>20}{share(ours):>20}")
    if options.out:
        lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in learned)
        options.out.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
