"""Stock transformers and PEFT in float32: a classification head, shuffled batches, all layers."""

import time

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH = 16


class StockLora:
    def __init__(self, base: str, classes: int, is_merged: bool = False) -> None:
        torch.manual_seed(0)
        self.tokenizer = AutoTokenizer.from_pretrained(base)
        self.tokenizer.pad_token = self.tokenizer.eos_token
        options = {"num_labels": classes, "pad_token_id": self.tokenizer.pad_token_id}
        model = AutoModelForSequenceClassification.from_pretrained(
            base, dtype=torch.float32, **options
        )
        if is_merged:
            self.model = model.eval()
            return
        from peft import LoraConfig, get_peft_model

        adapters = LoraConfig(task_type="SEQ_CLS", r=16, lora_alpha=32, target_modules="all-linear")
        self.model = get_peft_model(model, adapters)

    def _inputs(self, texts: list[str]):
        return self.tokenizer(texts, padding=True, return_tensors="pt")

    def train(self, texts: list[str], truth: np.ndarray, seconds: float) -> int:
        """For that long, with the rate falling to zero. Gives the narratives that it has read."""
        optimiser = torch.optim.AdamW([one for one in self.model.parameters() if one.requires_grad])
        order = np.concatenate(
            [np.random.default_rng(epoch).permutation(len(texts)) for epoch in range(9)]
        )
        started, read = time.perf_counter(), 0
        self.model.train()
        while (spent := (time.perf_counter() - started) / seconds) < 1:
            optimiser.param_groups[0]["lr"] = 5e-4 * min(1, (read + BATCH) / 64) * (1 - spent)
            rows = order[read : read + BATCH]
            inputs = self._inputs([texts[row] for row in rows])
            self.model(**inputs, labels=torch.tensor(truth[rows])).loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            read += BATCH
        self.model.eval()
        return read

    @torch.no_grad()
    def probabilities(self, texts: list[str]) -> np.ndarray:
        """Sorted by length, as a careful user would."""
        order = np.argsort(list(map(len, texts)))
        batches = (order[at : at + BATCH] for at in range(0, len(texts), BATCH))
        logits = [
            self.model(**self._inputs([texts[row] for row in rows])).logits for rows in batches
        ]
        return torch.cat(logits).softmax(1).numpy()[np.argsort(order)]

    def saliency(self, text: str) -> list[float]:
        """The paper's loop: one pass for each word."""
        whole, words = self.probabilities([text])[0], text.split()
        without = (" ".join(words[:at] + words[at + 1 :]) for at in range(len(words)))
        return [1 - self.probabilities([one])[0][whole.argmax()] / whole.max() for one in without]
