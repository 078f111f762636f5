"""Recall@10 on LoCoMo (Maharana et al., snap-research/LoCoMo; CC BY-NC 4.0)."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.cases import Case, Message, Question

_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_HALVES = {"tuning": slice(0, 5), "held-out": slice(5, 10)}


def load(folder: Path, half: str) -> list[Case]:
    samples = json.loads((folder / "locomo10.json").read_text(encoding="utf-8"))
    return [Case(_messages(s["conversation"]), _questions(s["qa"])) for s in samples[_HALVES[half]]]


def _messages(conversation: dict[str, Any]) -> list[Message]:
    messages = []
    for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
        written = conversation[f"{session}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[session]:
            text = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
            messages.append(Message(turn["dia_id"], session, turn["speaker"], text, at))
    return messages


def _questions(items: list[dict[str, Any]]) -> list[Question]:
    """Those with evidence. A few entries hold several turns' ids, or none that can be read."""
    return [
        Question(item["question"], evidence, _CATEGORIES[item["category"]])
        for item in items
        if item["category"] in _CATEGORIES
        and (evidence := frozenset(re.findall(r"D\d+:\d+", " ".join(item["evidence"]))))
    ]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds locomo10.json")
    parser.add_argument("--half", choices=_HALVES, default="held-out")
    options = parser.parse_args()
    cases = load(options.folder, options.half)
    with harness.connect(options) as http:
        harness.report(f"LoCoMo, {options.half} half, recall@10", harness.score(http, cases))


if __name__ == "__main__":
    main()
