"""Converts a Hugging Face model to int8 ONNX. `inference.cache` runs this as a child process.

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
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from sinan.inference.cache import FAILURE, GRAPH, MAX_TOKENS, RECIPE, TOKENIZER, ModelCard, Task
from sinan.inference.failures import ModelError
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
    model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    prompts = model.prompts
    card = ModelCard(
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
    card = ModelCard(
        identity="", max_tokens=min(tokenizer.model_max_length, MAX_TOKENS), labels=labels
    )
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
    card: ModelCard,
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
    """Cleans up and exits once standard input closes, as it does if the server is killed."""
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


_RUNTIME_OPS = "com.microsoft"
_TINY = 1e-12
_BLOCK = 32
_LEAST_ROWS = 1000  # of a lookup table that is worth shrinking


def quantise(source: Path, destination: Path, *, in_blocks: bool = False) -> None:
    """Rewrites an ONNX graph to keep its weights as int8 and to multiply in int8.

    `in_blocks` is a little slower and much more exact, for outputs that meet a threshold.
    """
    model = onnx.load(source)
    graph = model.graph
    weights = {
        each.name: each
        for each in graph.initializer
        if each.data_type == TensorProto.FLOAT and len(each.dims) == 2
    }
    _add_constant(graph, "tiny", np.array(_TINY, np.float32))
    nodes = []
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            matrix = numpy_helper.to_array(weights[node.input[1]])
            blocked = in_blocks and len(matrix) % _BLOCK == 0
            nodes += (_block_product if blocked else _product)(graph, node, matrix)
        elif _is_lookup(node, weights):
            nodes += _lookup(graph, node, numpy_helper.to_array(weights[node.input[0]]))
        else:
            nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
    used = {name for node in nodes for name in node.input}
    for name in weights.keys() - used:
        graph.initializer.remove(weights[name])
    model.opset_import.append(helper.make_opsetid(_RUNTIME_OPS, 1))
    onnx.save(model, destination)


def _is_lookup(node: onnx.NodeProto, weights: dict[str, TensorProto]) -> bool:
    return (
        node.op_type == "Gather"
        and node.input[0] in weights
        and weights[node.input[0]].dims[0] >= _LEAST_ROWS
        and not any(attribute.i for attribute in node.attribute)
    )


def _lookup(
    graph: onnx.GraphProto, node: onnx.NodeProto, table: NDArray[np.float32]
) -> list[onnx.NodeProto]:
    out, tokens = node.output[0], node.input[1]
    rows, scales = _to_int8(table)
    return [
        helper.make_node(
            "Gather", [_add_constant(graph, f"{out}.rows", rows), tokens], [f"{out}.int8"]
        ),
        helper.make_node(
            "Gather", [_add_constant(graph, f"{out}.scales", scales), tokens], [f"{out}.by"]
        ),
        helper.make_node("Cast", [f"{out}.int8"], [f"{out}.float"], to=TensorProto.FLOAT),
        helper.make_node("Mul", [f"{out}.float", f"{out}.by"], [out]),
    ]


def _product(
    graph: onnx.GraphProto, node: onnx.NodeProto, matrix: NDArray[np.float32]
) -> list[onnx.NodeProto]:
    """Each token is scaled by its own peak first, or one outlier would flatten all the others."""
    out, tokens = node.output[0], node.input[0]
    columns, scales = _to_int8(matrix.T)
    operands = [
        f"{out}.level",
        _add_constant(graph, f"{out}.weights", np.ascontiguousarray(columns.T)),
        _add_constant(graph, f"{out}.scales", scales.ravel()),
    ]
    return [
        helper.make_node("Abs", [tokens], [f"{out}.size"]),
        helper.make_node("ReduceMax", [f"{out}.size"], [f"{out}.most"], axes=[-1]),
        helper.make_node("Add", [f"{out}.most", "tiny"], [f"{out}.peak"]),
        helper.make_node("Div", [tokens, f"{out}.peak"], [f"{out}.level"]),
        helper.make_node("DynamicQuantizeMatMul", operands, [f"{out}.raw"], domain=_RUNTIME_OPS),
        helper.make_node("Mul", [f"{out}.raw", f"{out}.peak"], [out]),
    ]


def _block_product(
    graph: onnx.GraphProto, node: onnx.NodeProto, matrix: NDArray[np.float32]
) -> list[onnx.NodeProto]:
    """Each run of channels has its own scale, since a few of DeBERTa's dwarf all the others."""
    out, (rows, columns) = node.output[0], matrix.shape
    blocks, scales = _to_int8(matrix.T.reshape(columns, -1, _BLOCK))
    operands = [
        node.input[0],
        _add_constant(graph, f"{out}.weights", (blocks.astype(np.int16) + 128).astype(np.uint8)),
        _add_constant(graph, f"{out}.scales", scales.reshape(columns, -1)),
    ]
    product = helper.make_node(
        "MatMulNBits",
        operands,
        [out],
        domain=_RUNTIME_OPS,
        K=rows,
        N=columns,
        bits=8,
        block_size=_BLOCK,
        accuracy_level=4,  # multiply in int8
    )
    return [product]


def _to_int8(values: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Rounds to int8, with one scale for each vector along the last axis."""
    scales = (np.abs(values).max(-1, keepdims=True) / 127).clip(_TINY).astype(np.float32)
    return np.rint(values / scales).astype(np.int8), scales


def _add_constant(graph: onnx.GraphProto, name: str, values: NDArray[np.generic]) -> str:
    graph.initializer.append(numpy_helper.from_array(values, name))
    return name


if __name__ == "__main__":
    main(*sys.argv[1:])
