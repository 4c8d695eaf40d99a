"""Writes the calibrated blend of some networks as ONNX, with their stored graphs inside."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from training.kinds.graph.fitting import Fitted
from training.kinds.graph.network import GraphLayer, Layer
from training.search.calibration import Pool


def _array(tensor: Tensor | None) -> np.ndarray:
    assert tensor is not None
    return tensor.detach().numpy()


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def block(self, block: nn.Module, values: str) -> str:
        for layer in block.children():
            assert isinstance(layer, Layer)
            weight, bias = _array(layer.dense.weight), _array(layer.dense.bias)
            if norm := layer.norm:  # at rest it is linear, and folds into the weights
                scale = _array(norm.weight) / np.sqrt(_array(norm.running_var) + norm.eps)
                shift = _array(norm.bias) - _array(norm.running_mean) * scale
                weight, bias = weight * scale, bias + weight @ shift
            values = self.apply("Gelu", self.apply("Gemm", values, weight, bias, transB=1))
        return values

    def network(self, fitted: Fitted) -> str:
        network = fitted.network
        state = self.block(network.first, "inputs")
        for layer, tables in zip(network.graph_layers, fitted.stored, strict=True):
            assert isinstance(layer, GraphLayer)
            heard = [
                self.apply(
                    "Gather", _array(one), self.apply("Gather", "groups", np.array(at), axis=1)
                )
                for at, one in enumerate(tables)
            ]
            joined = self.apply("Concat", state, *heard, axis=1)
            state = self.apply("Add", state, self.block(layer.update, joined))
        output = _array(network.output.weight), _array(network.output.bias)
        scores = self.apply("Gemm", self.block(network.last, state), *output, transB=1)
        if network.shortcut is None:
            return scores
        return self.apply("Gemm", "inputs", _array(network.shortcut), scores)


def networks_to_onnx(members: Sequence[Fitted], pool: Pool, width: int) -> bytes:
    writer = _Writer()
    weighted = [
        writer.apply("Mul", writer.network(member), np.array(weight, np.float32))
        for member, weight in zip(members, pool.weights, strict=True)
    ]
    logits = writer.apply("Sum", *weighted, pool.bias.astype(np.float32))
    graph = helper.make_graph(
        writer.nodes,
        "networks",
        [
            helper.make_tensor_value_info("inputs", TensorProto.FLOAT, [None, width]),
            helper.make_tensor_value_info("groups", TensorProto.INT64, [None, None]),
        ],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [None, len(pool.bias)])],
        writer.constants,
    )
    opsets = [helper.make_opsetid("", 20)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
