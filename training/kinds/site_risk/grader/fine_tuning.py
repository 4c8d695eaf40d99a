"""Fine-tunes a sentence encoder to answer the grader's questions, and exports it."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from siterisk.runtime.arrays import Floats
from siterisk.text.network import Framing
from siterisk.text.words import HAN
from training.search.progress import Progress
from training.text.export import export_network, framing_of, plain_tokenizer
from training.text.pretrained import device, fast_dtype, opening

_EPOCHS, _BATCH, _RATE, _HEAD_RATE = 2, 32, 1e-4, 2e-3
_FROZEN_SHARE = 1 / 3  # of the layers, from the bottom
_SMOOTHING = 0.03
_MOST_TOKENS = 128
_USED_PIECE = re.compile(rf".|[a-záéíóúñü\d\W{HAN}\uac00-\ud7af]+")
_ENERGY_WEIGHT = 0.15  # each of the twelve, against 1 for the first three questions


class _Pooled(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = torch.ones_like(ids) if mask is None else mask
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def fine_tune(
    base: str, setting: str, texts: list[str], targets: Floats, folder: Path, stem: str
) -> tuple[Floats, Floats]:
    """Writes the network, and gives the weights and biases from its output to the logits."""
    with opening(base, setting):
        tokenizer = AutoTokenizer.from_pretrained(base)
        encoder = AutoModel.from_pretrained(base, attn_implementation="eager", use_safetensors=True)
    plain = plain_tokenizer(tokenizer.backend_tokenizer)
    framing = framing_of(tokenizer, min(_MOST_TOKENS, encoder.config.max_position_embeddings - 2))
    plain, framing = _without_unused_pieces(plain, framing, encoder)
    windows, starts = framing.windows(plain, texts)
    for name, weights in encoder.named_parameters():
        layer = re.search(r"layers?\.(\d+)\.", name)
        lowest = _FROZEN_SHARE * encoder.config.num_hidden_layers
        weights.requires_grad = layer is not None and int(layer[1]) >= lowest
    # It stays in evaluation mode: dropout costs time and gains nothing here.
    network = _Pooled(encoder).eval().to(device())
    head = nn.Linear(encoder.config.hidden_size, targets.shape[1]).to(device())
    nn.init.zeros_(head.weight), nn.init.zeros_(head.bias)
    _fit(network, head, [torch.tensor(windows[start]) for start in starts], targets)
    export_network(network, plain, framing, folder, stem, coarse=True)
    return head.weight.detach().cpu().numpy().T, head.bias.detach().cpu().numpy()


def _without_unused_pieces(
    tokenizer: Tokenizer, framing: Framing, encoder: Any
) -> tuple[Tokenizer, Framing]:
    """Over half of a multilingual vocabulary has capitals, or letters of other languages."""
    stored = json.loads(tokenizer.to_str())
    if (model := stored["model"])["type"] != "Unigram":
        return tokenizer, framing
    special = {one["id"] for one in stored["added_tokens"]} | {model["unk_id"]}
    kept = [
        at
        for at, (piece, _) in enumerate(model["vocab"])
        if at in special or _USED_PIECE.fullmatch(piece)
    ]
    model |= {"vocab": [model["vocab"][at] for at in kept], "unk_id": kept.index(model["unk_id"])}
    for one in stored["added_tokens"]:
        one["id"] = kept.index(one["id"])
    table = encoder.get_input_embeddings().weight[kept]
    encoder.set_input_embeddings(nn.Embedding.from_pretrained(table))
    before, after = ([*map(kept.index, ids)] for ids in (framing.before, framing.after))
    return Tokenizer.from_str(json.dumps(stored)), Framing(
        before=before, after=after, room=framing.room
    )


def _fit(network: _Pooled, head: nn.Linear, tokens: list[Tensor], targets: Floats) -> None:
    learned = [weights for weights in network.parameters() if weights.requires_grad]
    groups = [{"params": learned, "lr": _RATE}, {"params": head.parameters(), "lr": _HEAD_RATE}]
    optimiser, batches = torch.optim.AdamW(groups, fused=True), _batches(list(map(len, tokens)))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1) / len(batches), 1) * (1 - step / len(batches))
    )
    counts = ~np.isnan(targets) * np.where(np.arange(targets.shape[1]) < 3, 1, _ENERGY_WEIGHT)
    smoothed = np.nan_to_num(targets) * (1 - _SMOOTHING) + _SMOOTHING / 2
    wanted, weights = (torch.tensor(one).float().to(device()) for one in (smoothed, counts))
    for rows in Progress("Training the base grader", 0, len(batches)).over(batches):
        own = [tokens[row] for row in rows]
        ids, mask = (
            nn.utils.rnn.pad_sequence(one, batch_first=True).to(device())
            for one in (own, list(map(torch.ones_like, own)))
        )
        with torch.autocast(device().type, torch.bfloat16, fast_dtype() == torch.bfloat16):
            vectors = network(ids, mask)
        loss = functional.binary_cross_entropy_with_logits(
            head(vectors.float()), wanted[rows], weights[rows], reduction="sum"
        )
        (loss / _BATCH).backward()
        nn.utils.clip_grad_norm_([*learned, *head.parameters()], 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()


def _batches(lengths: list[int]) -> list[list[int]]:
    """Of notes of about one length, so that little is padding."""
    random, batches = np.random.default_rng(0), []
    for _ in range(_EPOCHS):
        order = np.argsort(lengths * random.uniform(0.9, 1.1, len(lengths))).tolist()
        batches += [
            order[at : at + _BATCH] for at in random.permutation(range(0, len(order), _BATCH))
        ]
    return batches
