"""What a converted model is on disk: a folder with a graph, a tokenizer and this card."""

from enum import StrEnum
from pathlib import Path
from typing import Self

from pydantic import BaseModel

#: Raise this when conversion changes. Models are then converted, and records embedded, again.
RECIPE = 1
#: Attention's cost grows with the square of this, so it also bounds models that could take more.
MOST_TOKENS = 512

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
_CARD = "card.json"


class Task(StrEnum):
    EMBED = "embed"
    CLASSIFY = "classify"


class Card(BaseModel, frozen=True):
    #: Follows from the weights and the settings, whatever the model is called or wherever it lies.
    identity: str
    max_tokens: int
    query_prompt: str = ""
    document_prompt: str = ""
    #: A classifier's, in lower case and in the order of its outputs.
    labels: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _CARD).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / _CARD).write_text(self.model_dump_json(), "utf-8")
