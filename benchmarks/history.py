"""Measures the time and the peak memory of importing a large ChatGPT export, and of doing it again.

The export is generated in the real one's shape: short questions, long answers, hidden system
messages, web searches and retried answers. Its sentences are drawn from this project's docs.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import uuid
import zipfile
from pathlib import Path

_DOCS = Path(__file__).parents[1] / "docs"


class Generator:
    def __init__(self) -> None:
        self._chance, self._clock = random.Random(0), 1_700_000_000.0
        prose = " ".join(page.read_text(encoding="utf-8") for page in sorted(_DOCS.rglob("*.md")))
        self._sentences = re.findall(r"[A-Z][^.|#]{30,200}\.", " ".join(prose.split()))
        self.characters = 0

    def conversation(self) -> dict:
        nodes = {"root": {"id": "root", "message": None, "parent": None, "children": []}}
        last = self._add(nodes, "root", "system", "", is_visually_hidden_from_conversation=True)
        for _ in range(1 + int(self._chance.expovariate(1 / 6))):
            question, answer = self._text(2), self._text(16)
            self.characters += len(question) + len(answer)
            last = self._add(nodes, last, "user", question)
            if self._chance.random() < 0.1:
                self._add(nodes, last, "assistant", self._text(16))
            if self._chance.random() < 0.25:
                hits = [
                    {"url": f"https://example.com/{self._id()}", "snippet": self._text(3)}
                    for _ in range(12)
                ]
                last = self._add(nodes, last, "tool", self._text(40), search_results=hits)
            last = self._add(nodes, last, "assistant", answer, finish_details={"type": "stop"})
        title = self._text(1)[:40]
        return {"title": title, "mapping": nodes, "current_node": last, "id": self._id()}

    def _add(self, nodes: dict, parent: str, role: str, text: str, **metadata: object) -> str:
        id_, self._clock = self._id(), self._clock + 60
        message = {
            "id": id_,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": self._clock,
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": role == "assistant",
            "weight": 1.0,
            "metadata": {"request_id": self._id(), "parent_id": parent, **metadata},
            "recipient": "all",
        }
        nodes[id_] = {"id": id_, "message": message, "parent": parent, "children": []}
        nodes[parent]["children"].append(id_)
        return id_

    def _text(self, sentences: int) -> str:
        drawn = self._chance.choices(self._sentences, k=self._chance.randint(1, 2 * sentences))
        return "\n\n".join(" ".join(drawn[at : at + 4]) for at in range(0, len(drawn), 4))

    def _id(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128)))


def write_export(path: Path, size: int) -> None:
    generator, written, count = Generator(), 0, 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as file,
    ):
        while written < size:
            written += file.write(
                (b"," if count else b"[") + json.dumps(generator.conversation()).encode()
            )
            count += 1
        file.write(b"]")
    text = generator.characters / 1e6
    print(f"{written / 1e6:.0f} MB: {count:,} conversations, with {text:.0f} MB of text to store")


def measure(label: str, export: Path, store: Path) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("SINAN_")}
    command = [sys.executable, "-m", "sinan", "import", export, "--data-dir", store, "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"{label}: {report['added']:,} records added in {time.perf_counter() - began:.0f} s "
        f"({usage.ru_utime + usage.ru_stime:.0f} s of CPU), with at most {megabytes:.0f} MB",
        flush=True,
    )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--megabytes", type=int, default=500)
    with tempfile.TemporaryDirectory() as name:
        export, store = Path(name, "export.zip"), Path(name, "store")
        write_export(export, options.parse_args().megabytes * 1_000_000)
        measure("first run", export, store)
        measure("second run", export, store)
        print(f"The store has {(store / 'sinan.db').stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
