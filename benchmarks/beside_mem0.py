"""Recall@10 and search time on LoCoMo, beside mem0 with the same embedder, in one run.

Needs `pip install mem0ai fastembed`. mem0 runs in this process on a local Qdrant, stores each turn
as it is (`infer=False`) and calls no LLM. Sinan is asked over HTTP. The two take turns.
"""

import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks import harness, locomo
from benchmarks.cases import TOP, Case
from sinan.config import ModelSettings
from sinan.text.lexicon import STOP_WORDS


class Mem0:
    """One conversation's store."""

    def __init__(self, embedder: str, folder: Path) -> None:
        # mem0 reads these as it is imported.
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        import torch
        from fastembed import SparseTextEmbedding
        from mem0 import Memory
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(1)
        options = {"device": "cpu", "model_kwargs": {"dtype": torch.float32}}
        width = len(SentenceTransformer(embedder, **options).encode("width"))
        store = {"path": str(folder / "qdrant"), "embedding_model_dims": width}
        self._memory: Any = Memory.from_config(
            {
                "embedder": {
                    "provider": "huggingface",
                    "config": {"model": embedder, "model_kwargs": options, "embedding_dims": width},
                },
                "vector_store": {"provider": "qdrant", "config": store},
                # It insists on an LLM client, which `infer=False` never calls.
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
                "history_db_path": str(folder / "history.db"),
            }
        )
        # Its BM25 would download only a list of stop words. It gets the same list as Sinan.
        self._memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=str(folder), stopwords=set(STOP_WORDS)
        )

    def write(self, case: Case) -> None:
        for message in case.messages:
            turn = {"role": "user", "content": f"{message.speaker}: {message.text}"}
            self._memory.add([turn], user_id="all", metadata={"turn": message.id}, infer=False)

    def search(self, query: str, limit: int) -> list[str]:
        found = self._memory.search(query, top_k=limit, filters={"user_id": "all"}, threshold=0)
        return [hit["metadata"]["turn"] for hit in found["results"]]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds locomo10.json")
    parser.add_argument("--conversations", type=int, default=5, help="of the held-out five")
    parser.set_defaults(models=True)
    options = parser.parse_args()
    embedder = ModelSettings(embedder=options.embedder).embedder
    recalls, seconds = defaultdict(list), defaultdict(list)
    with harness.connect(options) as http:
        for case in locomo.load(options.folder, "held-out")[: options.conversations]:
            with tempfile.TemporaryDirectory() as folder:
                systems = {"Sinan": harness.Workspace(http), "mem0": Mem0(embedder, Path(folder))}
                for system in systems.values():
                    system.write(case)
                for question in case.questions:
                    for name, system in systems.items():
                        began = time.perf_counter()
                        found = system.search(question.text, TOP)
                        seconds[name].append(time.perf_counter() - began)
                        recalls[name].append(question.recall(found))
    print(f"{embedder}, {len(recalls['Sinan'])} questions")
    for name, recall in recalls.items():
        took = median(seconds[name])
        print(
            f"  {name:<6} recall@{TOP} {100 * fmean(recall):.1f}, median search "
            f"{1000 * took:.1f} ms ({took / median(seconds['Sinan']):.1f} times Sinan's)"
        )


if __name__ == "__main__":
    main()
