"""Recall@10 on MADial-Bench (He et al., hejunqing/MADial-Bench; MIT)."""

import json
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.cases import Case, Message, Question


def load(folder: Path, language: str) -> Case:
    messages = [
        Message(id_, "memories", "diarist", memory["event"])
        for line in _lines(folder / f"MADial-Bench-{language}-memory.json")
        for id_, memory in line.items()
    ]
    questions = [
        Question(
            "".join(line["dialogue"][: line["test-turn"][0]]),
            frozenset(map(str, line["relevant-id"])),
            language,
        )
        for line in _lines(folder / f"MADial-Bench-{language}-dialogue.json")
    ]
    return Case(messages, questions)


def _lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds MADial-Bench-*.json")
    parser.add_argument("--language", choices=["en", "zh"], default="zh", help="tune on en only")
    options = parser.parse_args()
    case = load(options.folder, options.language)
    with harness.connect(options) as http:
        harness.report("MADial-Bench, recall@10", harness.score(http, [case]))


if __name__ == "__main__":
    main()
