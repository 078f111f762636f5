"""Rewrites an ONNX graph to keep its weights as int8 and to multiply in int8."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_RUNTIME_OPS = "com.microsoft"
_TINY = 1e-12
_BLOCK = 32
_LEAST_ROWS = 1000  # of a lookup table that is worth shrinking


def quantise(source: Path, destination: Path, *, in_blocks: bool = False) -> None:
    """`in_blocks` is a little slower and much more exact, for outputs that meet a threshold."""
    model = onnx.load(source)
    graph = model.graph
    weights = {
        each.name: each
        for each in graph.initializer
        if each.data_type == TensorProto.FLOAT and len(each.dims) == 2
    }
    _kept(graph, "tiny", np.array(_TINY, np.float32))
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
    rows, scales = _rounded(table)
    return [
        helper.make_node("Gather", [_kept(graph, f"{out}.rows", rows), tokens], [f"{out}.int8"]),
        helper.make_node("Gather", [_kept(graph, f"{out}.scales", scales), tokens], [f"{out}.by"]),
        helper.make_node("Cast", [f"{out}.int8"], [f"{out}.float"], to=TensorProto.FLOAT),
        helper.make_node("Mul", [f"{out}.float", f"{out}.by"], [out]),
    ]


def _product(
    graph: onnx.GraphProto, node: onnx.NodeProto, matrix: NDArray[np.float32]
) -> list[onnx.NodeProto]:
    """Each token is scaled by its own peak first, or one outlier would flatten all the others."""
    out, tokens = node.output[0], node.input[0]
    columns, scales = _rounded(matrix.T)
    operands = [
        f"{out}.level",
        _kept(graph, f"{out}.weights", np.ascontiguousarray(columns.T)),
        _kept(graph, f"{out}.scales", scales.ravel()),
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
    blocks, scales = _rounded(matrix.T.reshape(columns, -1, _BLOCK))
    operands = [
        node.input[0],
        _kept(graph, f"{out}.weights", (blocks.astype(np.int16) + 128).astype(np.uint8)),
        _kept(graph, f"{out}.scales", scales.reshape(columns, -1)),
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


def _rounded(values: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """With one scale along the last axis."""
    scales = (np.abs(values).max(-1, keepdims=True) / 127).clip(_TINY).astype(np.float32)
    return np.rint(values / scales).astype(np.int8), scales


def _kept(graph: onnx.GraphProto, name: str, values: NDArray[np.generic]) -> str:
    graph.initializer.append(numpy_helper.from_array(values, name))
    return name
