"""Rewrites an ONNX network for eight-bit weights and activations.

Each token has scales of its own. One for a whole tensor would let a record change another's answer.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Replacement = tuple[list[onnx.NodeProto], dict[str, Any]]  # nodes, and their arrays by name
_BLOCK = 32
_SMALLEST = 50_000  # weights; smaller matrices cost little and decide much
_RUNTIME = "com.microsoft"


def _quantised(weights: Any, axis: int) -> tuple[Any, Any]:
    scales = np.abs(weights).max(axis=axis, keepdims=True) / 127 + 1e-12
    return np.round(weights / scales), scales.astype(np.float32)


def _by_blocks(node: onnx.NodeProto, weights: Any) -> Replacement:
    (inputs, name), (inner, outer) = node.input, weights.shape
    rows = np.pad(weights.T, ((0, 0), (0, -inner % _BLOCK)))
    steps, scales = _quantised(rows.reshape(outer, -1, _BLOCK), -1)
    arrays = {f"{name}/steps": (steps + 128).astype(np.uint8), f"{name}/scales": scales.ravel()}
    shape = {"K": inner, "N": outer, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
    return [
        helper.make_node("MatMulNBits", [inputs, *arrays], node.output, domain=_RUNTIME, **shape)
    ], arrays


def _by_rows(node: onnx.NodeProto, weights: Any) -> Replacement:
    """The runtime merges the steps that several products share."""
    (inputs, name), out = node.input, node.output[0]
    steps, scales = _quantised(weights, 0)
    arrays = {f"{name}/steps": steps.astype(np.int8), f"{name}/scales": scales.ravel() / 127}
    product = [f"{out}/steps", f"{name}/steps", "one", f"{name}/scales", "middle"]
    nodes = [
        helper.make_node("Abs", [inputs], [f"{out}/sizes"]),
        helper.make_node("ReduceMax", [f"{out}/sizes", "last"], [f"{out}/largest"]),
        helper.make_node("Div", [inputs, f"{out}/largest"], [f"{out}/shares"]),
        helper.make_node("QuantizeLinear", [f"{out}/shares", "step", "middle"], [f"{out}/steps"]),
        helper.make_node("MatMulIntegerToFloat", product, [f"{out}/unit"], domain=_RUNTIME),
        helper.make_node("Mul", [f"{out}/unit", f"{out}/largest"], [out]),
    ]
    constants = {
        "last": np.array([-1]),
        "one": np.float32(1),
        "step": np.float32(1 / 127),
        "middle": np.uint8(128),
    }
    return nodes, arrays | constants


def _lookup(node: onnx.NodeProto, table: Any) -> Replacement:
    (name, ids), out = node.input, node.output[0]
    steps, scales = _quantised(table, -1)
    nodes = [
        helper.make_node("Gather", [f"{name}/steps", ids], [f"{out}/steps"]),
        helper.make_node("Gather", [f"{name}/scales", ids], [f"{out}/scales"]),
        helper.make_node("Cast", [f"{out}/steps"], [f"{out}/cast"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{out}/cast", f"{out}/scales"], [out]),
    ]
    return nodes, {f"{name}/steps": steps.astype(np.int8), f"{name}/scales": scales}


def to_eight_bits(model: onnx.ModelProto, coarse: bool) -> None:
    """Coarse scales run twice as fast with three times the noise, too much for word saliency."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    large = {
        name
        for name, one in stored.items()
        if len(one.dims) == 2 and np.prod(one.dims) >= _SMALLEST
    }
    # For each operation: which input holds its weights, and what replaces it.
    rewrites = {"MatMul": (1, _by_rows if coarse else _by_blocks), "Gather": (0, _lookup)}
    nodes = []
    for node in graph.node:
        place, rewrite = rewrites.get(node.op_type, (0, None))
        if rewrite and node.input[place] in large:
            new, arrays = rewrite(node, numpy_helper.to_array(stored[node.input[place]]))
            stored |= {
                name: numpy_helper.from_array(np.asarray(one), name) for name, one in arrays.items()
            }
            nodes += new
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [tensor for name, tensor in stored.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
