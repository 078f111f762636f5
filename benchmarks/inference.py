"""One query through Sinan's int8 ONNX path, beside sentence-transformers on torch.

Both use one thread and take turns, query by query.
"""

import argparse
import time
from statistics import median

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from benchmarks import shapes
from sinan.config import ModelSettings
from sinan.inference.cache import ModelCache
from sinan.inference.encoders import load_encoder

_WARM_UP = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder", help="in place of the default")
    settings = ModelSettings(embedder=parser.parse_args().embedder)
    torch.set_num_threads(1)
    ours = load_encoder(settings, ModelCache(settings.cache_dir))
    theirs = SentenceTransformer(
        settings.embedder, device="cpu", model_kwargs={"dtype": torch.float32}
    )
    queries = [each.text for make in shapes.SHAPES.values() for each in make().questions[:30]]
    paths = {"int8 ONNX": ours.query, "torch": theirs.encode_query}
    seconds: dict[str, list[float]] = {name: [] for name in paths}
    cosines = []
    for query in queries:
        vectors = []
        for name, encode in paths.items():
            began = time.thread_time()
            vectors.append(vector := encode(query))
            seconds[name].append(time.thread_time() - began)
            vector /= np.linalg.norm(vector)
        cosines.append(float(np.dot(*vectors)))
    onnx, on_torch = (median(times[_WARM_UP:]) for times in seconds.values())
    print(f"{settings.embedder}, median processor time over {len(queries) - _WARM_UP} queries")
    print(
        f"  int8 ONNX {1000 * onnx:.1f} ms, torch {1000 * on_torch:.1f} ms: {onnx / on_torch:.2f}"
    )
    print(f"  cosine between their vectors: median {median(cosines):.4f}, least {min(cosines):.4f}")


if __name__ == "__main__":
    main()
