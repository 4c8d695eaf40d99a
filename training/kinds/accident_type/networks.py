"""The networks that score a window of tokens: a transformer with LoRA, and the text CNN."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.tuners_utils import BaseTunerLayer
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel
from transformers.pytorch_utils import Conv1D

from siterisk.runtime.arrays import Indices
from training.text.pretrained import device, fast_dtype

_CNN_WORDS = 30_000


class TransformerScorer(nn.Module):
    """A pretrained model's lower layers, attention over their tokens, and a score for each type."""

    def __init__(
        self, base: str, revision: str | None, layers: int, frozen: float, rank: int, classes: int
    ) -> None:
        """`frozen` is the share of the kept layers, from the bottom, that get no adapter."""
        super().__init__()
        config = AutoConfig.from_pretrained(base, revision=revision)
        config.num_hidden_layers = min(layers, config.num_hidden_layers)
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
        # The whole text is there from the start, so a causal model may look ahead as well.
        config.use_cache = config.is_causal = False
        body = AutoModel.from_pretrained(
            base,
            revision=revision,
            config=config,
            dtype=fast_dtype(),
            use_safetensors=True,  # other files are pickles
            # On a CPU the fused kernel's backward pass takes as long as all the rest.
            attn_implementation="eager",
        )
        adapted = [
            name
            for name, module in body.named_modules()
            if isinstance(module, nn.Linear | Conv1D)
            and (layer := re.search(r"\.(\d+)\.", name))
            and int(layer[1]) >= int(frozen * config.num_hidden_layers)
        ]
        transposed = any(isinstance(module, Conv1D) for module in body.modules())
        adapters = LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules=adapted, fan_in_fan_out=transposed
        )
        self.body: Any = get_peft_model(body, adapters)
        for module in self.body.modules():
            if isinstance(module, BaseTunerLayer):
                module.cast_input_dtype_enabled = False  # type: ignore[assignment]
        self.attention = nn.Linear(config.hidden_size, 1)
        self.head = nn.Linear(config.hidden_size, classes)
        nn.init.zeros_(self.attention.weight)
        # A few of a model's features dwarf the rest, so the head sees them standardised.
        self.centre = nn.Parameter(torch.zeros(config.hidden_size), requires_grad=False)
        self.spread = nn.Parameter(torch.ones(config.hidden_size), requires_grad=False)

    def train(self, mode: bool = True) -> "TransformerScorer":
        """Dropout stays off. Over so few epochs it only takes time."""
        return super().train(False)

    def pooled(self, ids: Tensor, present: Tensor) -> Tensor:
        with torch.autocast(ids.device.type, torch.bfloat16, self.body.dtype == torch.bfloat16):
            states = self.body(input_ids=ids, attention_mask=present).last_hidden_state
        states = functional.layer_norm(states.float(), (self.head.in_features,))
        # The first token only soaks up attention.
        wanted = present * (present.cumsum(1) > 1)
        shares = (self.attention(states) - 1e4 * (1 - wanted[..., None].float())).softmax(1)
        return (shares * states).sum(1)

    def forward(self, ids: Tensor, present: Tensor | None = None) -> Tensor:
        pooled = self.pooled(ids, torch.ones_like(ids) if present is None else present)
        return self.head((pooled - self.centre) / self.spread)

    @torch.no_grad()
    def start_head(self, batches: Iterable[tuple[Tensor, Tensor]], truth: Indices) -> None:
        """Fits the head alone, so that the adapters' first steps follow a sensible gradient."""
        pooled = torch.cat([self.pooled(*batch) for batch in batches])
        self.centre.copy_(pooled.mean(0))
        self.spread.copy_(pooled.std(0, correction=0) + 1e-3)
        features = ((pooled - self.centre) / self.spread).cpu().numpy()
        # Two blank rows of each type keep its column, and spare the library's special cases.
        classes = self.head.out_features
        blank = np.arange(max(classes, 3)).repeat(2)
        features = np.pad(features, ((0, len(blank)), (0, 0)))
        probe = LogisticRegression(C=0.003, max_iter=300).fit(features, np.append(truth, blank))
        self.head.weight.copy_(torch.from_numpy(probe.coef_[:classes]))
        self.head.bias.copy_(torch.from_numpy(probe.intercept_[:classes]))

    def merge(self) -> None:
        self.body = self.body.float().merge_and_unload()


class ConvolutionScorer(nn.Module):
    """The paper's: 300 dimensions, 100 filters each over 2, 3 and 4 words, and dropout of 0.5."""

    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 300)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.filters = nn.ModuleList(nn.Conv1d(300, 100, size) for size in (2, 3, 4))
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(300, classes))

    def forward(self, ids: Tensor, present: Tensor | None = None) -> Tensor:
        mask = (torch.ones_like(ids) if present is None else present)[:, None].float()
        words = self.embedding(ids).transpose(1, 2) * mask
        found = [
            (convolve(functional.pad(words, (0, size - 1))).relu() * mask).amax(2)
            for size, convolve in enumerate(self.filters, 2)
        ]
        return self.head(torch.cat(found, 1))


def word_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """For the CNN. Token 0 starts a window, and 1 is any word seen less than twice."""
    normaliser = normalizers.BertNormalizer(strip_accents=False)
    splitter = pre_tokenizers.BertPreTokenizer()
    counts = Counter(
        word
        for text in texts
        for word, _ in splitter.pre_tokenize_str(normaliser.normalize_str(text))
    )
    words = ["[START]", "[OTHER]", *(word for word, n in counts.most_common(_CNN_WORDS) if n > 1)]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "[OTHER]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normaliser, splitter
    return tokenizer


def tuned_weights(network: nn.Module) -> dict[str, Tensor]:
    """All that is not the pretrained model's own."""
    return {
        name: weights.detach().cpu()
        for name, weights in network.named_parameters()
        if weights.requires_grad or not name.startswith("body.")
    }


def padded(windows: list[list[int]]) -> tuple[Tensor, Tensor]:
    """Ids, and which of them are there. Each new shape compiles a kernel, so widths go in fours."""
    width = -(-max(map(len, windows)) // 4) * 4
    ids = torch.tensor([window + [0] * (width - len(window)) for window in windows])
    present = torch.arange(width) < torch.tensor(list(map(len, windows)))[:, None]
    return ids.to(device()), present.long().to(device())
