"""Writes a network over tokens as the files that `TextNetwork` runs."""

import warnings
from logging import ERROR, getLogger
from pathlib import Path
from typing import Any

import onnx
import torch
from tokenizers import Tokenizer

from siterisk.errors import SiteriskError
from siterisk.text.network import Framing
from training.text.eight_bits import to_eight_bits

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
    network: torch.nn.Module,
    tokenizer: Tokenizer,
    framing: Framing,
    folder: Path,
    stem: str,
    coarse: bool = False,
) -> None:
    """`network` takes token ids, with no padding, and gives a row for each window."""
    if sum(4 * weights.numel() for weights in network.parameters()) > _MOST_BYTES:
        raise SiteriskError(f"The {stem} is over 2 GiB. Keep fewer layers, or take a smaller one.")
    getLogger("torch.onnx").setLevel(ERROR)  # or it says that torchvision is not installed
    any_size = torch.export.Dim.DYNAMIC
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch's of its own
        program = torch.onnx.export(
            network.cpu().float().eval(),
            (torch.ones(2, 9, dtype=torch.long),),
            input_names=["ids"],
            dynamic_shapes=({0: any_size, 1: any_size},),
            opset_version=18,
            verbose=False,
        )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # they hold this machine's paths
    to_eight_bits(model, coarse)
    onnx.save(model, folder / f"{stem}.onnx")
    tokenizer.save(str(folder / f"{stem}.tokenizer.json"), pretty=False)
    (folder / f"{stem}.framing.json").write_text(framing.model_dump_json())
