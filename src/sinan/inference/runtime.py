"""Runs a converted model with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sinan.inference.cache import GRAPH, TOKENIZER, ModelCard
from sinan.inference.failures import ModelError, TextRefused

_CHARACTERS_A_TOKEN = 12  # generous: it only spares tokenizing what truncation would drop


class Runtime:
    """Thread-safe, and no call waits for another.

    Texts are never batched. Int8 arithmetic takes its scale from the whole input, so in a batch a
    text's result would depend on its batch mates, which may be hidden records.
    """

    def __init__(self, folder: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        try:
            self.card = ModelCard.read(folder)
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH, options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a class of its own for a damaged file
            raise ModelError(f"{folder} is damaged: delete it and restart ({error})") from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.card.max_tokens)
        # Stored text is data: "[SEP]" in it is five characters.
        self._tokenizer.encode_special_tokens = True
        self._inputs = [each.name for each in self._session.get_inputs()]

    def run(self, text: str, second: str | None = None) -> NDArray[np.float32]:
        """The model's output for one text or one pair, cut to the length that it can read."""
        most = self.card.max_tokens * _CHARACTERS_A_TOKEN
        try:
            encoding = self._tokenizer.encode(
                text[:most], None if second is None else second[:most]
            )
            given = {"input_ids": encoding.ids, "token_type_ids": encoding.type_ids}
            feed = {name: np.array([given[name]], np.int64) for name in self._inputs}
            output: NDArray[np.float32] = self._session.run(None, feed)[0][0]
        except Exception as error:  # its message could quote the text
            raise TextRefused(f"it could not read a text ({type(error).__name__})") from None
        return output

    def count_tokens(self, text: str, second: str | None = None) -> int:
        """Counts up to `card.max_tokens`. At that count, the input may have been truncated."""
        return len(self._tokenizer.encode(text, second))
