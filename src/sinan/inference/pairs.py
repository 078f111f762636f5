"""A cross-encoder: reads two texts together, to judge relevance or entailment."""

import numpy as np

from sinan.inference.cache import ModelCache
from sinan.inference.card import Task


class PairClassifier:
    """Thread-safe. Each result depends on its own pair alone."""

    def __init__(self, cache: ModelCache, model: str, threads: int = 1) -> None:
        """Downloads and converts the model if need be. Raises ModelError."""
        from sinan.inference.runtime import Runtime  # needs the models extra

        self._runtime = Runtime(cache.converted(model, Task.CLASSIFY), threads)
        #: In lower case, such as `entailment`. A reranker has only one.
        self.labels = self._runtime.card.labels

    def fits(self, first: str, second: str) -> bool:
        """Whether the model reads both to the end. If not, it loses the end of the longer."""
        return self._runtime.count_tokens(first, second) < self._runtime.card.max_tokens

    def logits(self, first: str, second: str) -> list[float]:
        return [float(logit) for logit in self._runtime.run(first, second)]

    def probabilities(self, first: str, second: str) -> dict[str, float]:
        """By label. For entailment, the premise comes first."""
        logits = np.array(self.logits(first, second))
        rivals = logits if len(logits) > 1 else np.append(logits, 0.0)
        shares = np.exp(logits - np.logaddexp.reduce(rivals))
        return dict(zip(self.labels, shares.tolist(), strict=True))
