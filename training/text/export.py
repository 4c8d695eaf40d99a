"""Writes a network over tokens as the files that `TextNetwork` runs."""

import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from siterisk.errors import SiteriskError
from siterisk.text.network import Framing

_BLOCK = 32
_SMALLEST_QUANTISED = 50_000  # weights; smaller matrices cost little and decide much
_MOST_BYTES = 2 * 1024**3


def plain_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """A copy that cuts nothing, pads nothing, and reads "[SEP]" in a user's text as text."""
    plain = Tokenizer.from_str(tokenizer.to_str())
    plain.no_truncation()
    plain.no_padding()
    plain.encode_special_tokens = True
    return plain


def framing_of(tokenizer: Any, most_tokens: int) -> Framing:
    """From a transformers tokenizer. Every window starts with a special token."""
    framed = plain_tokenizer(tokenizer.backend_tokenizer).encode("a")
    own = [at for at, text in enumerate(framed.sequence_ids) if text is not None]
    before, after = framed.ids[: own[0]], framed.ids[own[-1] + 1 :]
    before = before or [tokenizer.bos_token_id or tokenizer.eos_token_id or 0]
    return Framing(before=before, after=after, room=most_tokens - len(before) - len(after))


def export_network(
    network: torch.nn.Module, tokenizer: Tokenizer, framing: Framing, folder: Path, stem: str
) -> None:
    """`network` takes token ids, with no padding, and gives a row for each window."""
    if sum(4 * weights.numel() for weights in network.parameters()) > _MOST_BYTES:
        raise SiteriskError(f"The {stem} is over 2 GiB. Keep fewer layers, or take a smaller one.")
    traced = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # Tracing takes seconds, where the default exporter takes a minute.
        torch.onnx.export(
            network.cpu().float().eval(),
            (torch.ones(2, 9, dtype=torch.long),),
            traced,  # type: ignore[arg-type]
            dynamo=False,
            input_names=["ids"],
            dynamic_axes={"ids": {0: "windows", 1: "tokens"}},
            opset_version=18,
        )
    model = onnx.load_from_string(traced.getvalue())
    _to_eight_bits(model)
    onnx.save(model, folder / f"{stem}.onnx")
    tokenizer.save(str(folder / f"{stem}.tokenizer.json"), pretty=False)
    (folder / f"{stem}.framing.json").write_text(framing.model_dump_json())


def _to_eight_bits(model: onnx.ModelProto) -> None:
    """By blocks. A scale for a whole tensor would let one record change another's answer."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    large = {
        name: numpy_helper.to_array(tensor)
        for name, tensor in stored.items()
        if len(tensor.dims) == 2 and np.prod(tensor.dims) >= _SMALLEST_QUANTISED
    }
    nodes = []
    for node in graph.node:
        if node.op_type == "MatMul" and (name := node.input[1]) in large:
            inner, outer = large[name].shape
            rows = np.pad(large[name].T, ((0, 0), (0, -inner % _BLOCK)))
            steps, scales = _quantised(rows.reshape(outer, -1, _BLOCK))
            arrays = {
                f"{name}/steps": (steps + 128).astype(np.uint8),
                f"{name}/scales": scales.ravel(),
            }
            shape = {"K": inner, "N": outer, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
            inputs = [node.input[0], *arrays]
            nodes.append(
                helper.make_node(
                    "MatMulNBits", inputs, node.output, domain="com.microsoft", **shape
                )
            )
        elif node.op_type == "Gather" and (name := node.input[0]) in large:
            steps, scales = _quantised(large[name])
            arrays = {f"{name}/steps": steps.astype(np.int8), f"{name}/scales": scales}
            out = node.output[0]
            nodes += [
                helper.make_node("Gather", [f"{name}/steps", node.input[1]], [f"{out}/steps"]),
                helper.make_node("Gather", [f"{name}/scales", node.input[1]], [f"{out}/scales"]),
                helper.make_node(
                    "Cast", [f"{out}/steps"], [f"{out}/cast"], to=onnx.TensorProto.FLOAT
                ),
                helper.make_node("Mul", [f"{out}/cast", f"{out}/scales"], [out]),
            ]
        else:
            arrays = {}
            nodes.append(node)
        stored |= {key: numpy_helper.from_array(array, key) for key, array in arrays.items()}
    used = {name for node in nodes for name in node.input}
    kept = [tensor for name, tensor in stored.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _quantised(weights: Any) -> tuple[Any, Any]:
    scales = np.abs(weights).max(axis=-1, keepdims=True) / 127 + 1e-12
    return np.round(weights / scales), scales.astype(np.float32)
