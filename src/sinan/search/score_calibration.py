"""Puts any model's cosines on one scale.

Two unrelated texts have a cosine near 0 under one model and near 0.8 under another. So each model
is measured on the fixed texts below, and never on stored records, which may be hidden.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sinan.inference.encoders import Encoder
from sinan.inference.failures import ModelError

# Each question is answered by its own statement, mostly in other words, and by no other.
_PAIRS = (
    ("What does she do for a living?", "She has worked as a nurse for six years."),
    ("Why was the website down?", "An expired certificate caused the outage on our site."),
    ("Does he have any pets?", "He adopted a kitten from the shelter."),
    ("How much is the rent?", "The flat costs 900 euros a month."),
    ("When do we ship the new version?", "The next release is planned for early June."),
    ("What food should I avoid?", "You are allergic to peanuts and shellfish."),
    ("Where are they going on holiday?", "They booked a summer trip to Portugal."),
    ("Who won the match?", "The visiting team beat us by two goals."),
    ("Which instrument is she learning?", "She started violin lessons in the autumn."),
    ("How do I get to the airport?", "A train leaves for the terminal every ten minutes."),
    ("Who approves expenses?", "Send receipts to the finance manager for sign-off."),
    ("Is the garden doing well?", "The tomatoes and roses are thriving this year."),
)


@dataclass(frozen=True, slots=True)
class Calibration:
    unrelated: float
    answering: float
    #: The model's vector for one fixed text.
    probe: NDArray[np.float32]

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        """Raises ModelError."""
        questions = _unit(np.stack([encoder.query(question) for question, _ in _PAIRS]))
        answers = _unit(encoder.documents([answer for _, answer in _PAIRS]))
        cosines, own = questions @ answers.T, np.eye(len(_PAIRS), dtype=np.bool_)
        unrelated, answering = float(cosines[~own].mean()), float(cosines[own].mean())
        if not answering > unrelated:
            raise ModelError("its vectors do not tell related texts from unrelated ones")
        return cls(unrelated, answering, answers[0])

    def closeness(self, cosines: NDArray[np.float32]) -> NDArray[np.float64]:
        """About 0 for an unrelated text, and about 1 for one that answers the query."""
        return (cosines.astype(np.float64) - self.unrelated) / (self.answering - self.unrelated)


def probe(encoder: Encoder) -> NDArray[np.float32]:
    vector: NDArray[np.float32] = _unit(encoder.documents([_PAIRS[0][1]]))[0]
    return vector


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1)[:, None].clip(1e-12)
    return unit
