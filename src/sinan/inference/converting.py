"""Turns a Hugging Face model into int8 ONNX: the program that `inference.cache` starts.

This is the only module that imports torch. No code that comes with a model is run.
"""

import hashlib
import logging
import os
import shutil
import sys
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from sinan.inference.cache import FAILURE
from sinan.inference.card import GRAPH, MOST_TOKENS, RECIPE, TOKENIZER, Card, Task
from sinan.inference.failures import ModelError
from sinan.inference.quantising import quantise
from sinan.inference.runtime import Runtime

# Tracing can fix a length into the graph, so it is checked on texts both shorter and longer.
_TRACED = "The meeting moved to Thursday because the room was taken."
_CHECKED = (
    "Is it late?",
    "我们周四开会，因为会议室被占用了。",
    "Rain is due at noon, she said. " * 24,
)
_LEAST_COSINE = 0.95
_MOST_PROBABILITY_SHIFT = 0.25
_LOADING: dict[str, Any] = {"dtype": torch.float32, "attn_implementation": "eager"}


class _Encoder(torch.nn.Module):
    """The transformer, then the model's own pooling and whatever follows that."""

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        transformer, *rest = model
        self.transformer: Any = transformer.auto_model
        self.rest = torch.nn.ModuleList(rest)

    def forward(self, input_ids: torch.Tensor) -> Any:
        features = {
            "token_embeddings": self.transformer(input_ids=input_ids).last_hidden_state,
            "attention_mask": torch.ones_like(input_ids),
        }
        for module in self.rest:
            features = module(features)
        return features["sentence_embedding"]


class _Classifier(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor | None = None) -> Any:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return self.model(input_ids=input_ids, **types).logits


def convert_encoder(source: str, folder: Path) -> None:
    model = SentenceTransformer(source, device="cpu", model_kwargs=dict(_LOADING))
    model.max_seq_length = min(model.max_seq_length or MOST_TOKENS, MOST_TOKENS)
    prompts = model.prompts
    card = Card(
        identity="",
        max_tokens=model.max_seq_length,
        query_prompt=prompts.get("query") or "",
        document_prompt=prompts.get("document") or prompts.get("passage") or "",
    )
    expected = [model.encode(text, prompt=card.document_prompt) for text in _CHECKED]
    example = {"input_ids": model.tokenizer(_TRACED, return_tensors="pt")["input_ids"]}
    runtime = _save(_Encoder(model), model.tokenizer, example, card, folder)
    for text, wanted in zip(_CHECKED, expected, strict=True):
        found = runtime.run(card.document_prompt + text)
        cosine = found @ wanted / np.linalg.norm(found) / np.linalg.norm(wanted)
        if not cosine >= _LEAST_COSINE:
            raise ModelError(f"as int8 ONNX it gives other vectors (cosine {cosine:.2f})")


def convert_classifier(source: str, folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(source)
    model, report = AutoModelForSequenceClassification.from_pretrained(
        source, output_loading_info=True, **_LOADING
    )
    if report["missing_keys"]:
        raise ModelError("it was not trained to classify pairs of texts")
    labels = tuple(label.lower() for _, label in sorted(model.config.id2label.items()))
    card = Card(identity="", max_tokens=min(tokenizer.model_max_length, MOST_TOKENS), labels=labels)
    typed = getattr(model.config, "type_vocab_size", 0) > 1
    names = ("input_ids", "token_type_ids") if typed else ("input_ids",)

    def inputs(text: str) -> dict[str, torch.Tensor]:
        pair = tokenizer(
            text,
            _TRACED,
            truncation=True,
            max_length=card.max_tokens,
            return_token_type_ids=typed,
            return_tensors="pt",
        )
        return {name: pair[name] for name in names}

    classifier = _Classifier(model).eval()
    expected = [classifier(**inputs(text))[0] for text in _CHECKED]
    runtime = _save(classifier, tokenizer, inputs(_TRACED), card, folder)
    for text, wanted in zip(_CHECKED, expected, strict=True):
        both = torch.stack([wanted, torch.from_numpy(runtime.run(text, _TRACED))])
        shares = both.softmax(1) if len(labels) > 1 else both.sigmoid()
        if not (shift := float(shares.diff(dim=0).abs().max())) <= _MOST_PROBABILITY_SHIFT:
            raise ModelError(f"as int8 ONNX it gives other answers (off by {shift:.2f})")


def _save(
    model: torch.nn.Module,
    tokenizer: Any,
    example: dict[str, torch.Tensor],
    card: Card,
    folder: Path,
) -> Runtime:
    print("Converting the model to int8 ONNX.", file=sys.stderr, flush=True)
    digest = hashlib.sha256(f"{RECIPE} {card.model_dump_json()}".encode())
    for weights in model.state_dict().values():
        digest.update(weights.contiguous().numpy().data)
    card.model_copy(update={"identity": digest.hexdigest()[:32]}).write(folder)
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    # A large model is exported as many files.
    (exported := folder / "float32").mkdir()
    torch.onnx.export(
        model.eval(),
        tuple(example.values()),
        str(exported / GRAPH),
        input_names=list(example),
        dynamic_axes={name: {1: "tokens"} for name in example},
        opset_version=17,
        dynamo=False,  # the newer exporter takes several times as long
    )
    quantise(exported / GRAPH, folder / GRAPH, in_blocks=bool(card.labels))
    shutil.rmtree(exported)
    for file in folder.iterdir():
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    return Runtime(folder)


def _end_with_parent(folder: Path) -> None:
    """Standard input closes if the server is killed."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(task: str, source: str, destination: str) -> None:
    folder = Path(destination)
    if any(folder.iterdir()):
        raise SystemExit(f"{folder} is not empty.")
    threading.Thread(target=_end_with_parent, args=(folder,), daemon=True).start()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            (convert_encoder if task == Task.EMBED else convert_classifier)(source, folder)
    except Exception as error:
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        (folder / FAILURE).write_text(reason, "utf-8")
        raise SystemExit(1) from None


if __name__ == "__main__":
    main(*sys.argv[1:])
