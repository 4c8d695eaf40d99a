"""The contenders that are networks: the language model, the encoder and the CNN."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoTokenizer

from siterisk.errors import SiteriskError
from siterisk.kinds.accident_type.settings import NarrativeTraining
from siterisk.runtime.arrays import Floats, Indices, softmax
from siterisk.text.network import Framing
from training.kinds.accident_type.corpus import Corpus
from training.kinds.accident_type.gradient_descent import GradientDescent, Plan, Windows
from training.kinds.accident_type.learner import Learner, Watch
from training.kinds.accident_type.networks import (
    ConvolutionScorer,
    TransformerScorer,
    tuned_weights,
    word_tokenizer,
)
from training.search.spaces import Range, Space
from training.text.export import export_network, framing_of, plain_tokenizer
from training.text.pretrained import current_revision, opening

_MOST_TOKENS = 512
_STEPS = 220  # a small table gets more epochs, to come near this
_PROBED_ROWS = 640
_FEWEST_REPLAYED = 192


class NeuralLearner(Learner):
    def __init__(
        self,
        name: str,
        corpus: Corpus,
        settings: NarrativeTraining,
        base: str | None,
        revision: str | None,
    ) -> None:
        super().__init__(name, corpus, settings.seed)
        self.base, self.revision, self._setting = base, revision, name.replace("-", "_")
        self._batch_size = 16 if len(corpus.truth) > 1_200 else 8
        if base is None:
            self._tokenizer = word_tokenizer(text for one in corpus.records for text in one)
            self._framing = Framing(before=[0], after=[], room=_MOST_TOKENS)
            return
        self._layers = getattr(settings, f"{self._setting}_layers")
        with opening(base, self._setting):
            self.revision = revision = revision or current_revision(base)
            config = AutoConfig.from_pretrained(base, revision=revision)
            tokenizer = AutoTokenizer.from_pretrained(base, revision=revision)
        self._tokenizer = plain_tokenizer(tokenizer.backend_tokenizer)
        # Padding to a multiple of four, and some models' first two positions, take the rest.
        positions = getattr(config, "max_position_embeddings", _MOST_TOKENS)
        self._framing = framing_of(tokenizer, min(positions - 8, _MOST_TOKENS))

    def space(self) -> Space:
        space: Space = {"rate": Range(1e-3, 4e-4, 2.5e-3), "balance": Range(0.25, 0.1, 1.0)}
        return space | {"rank": (16, 8, 32)} if self.base else space

    def _start(self, params: dict[str, Any]) -> None:
        torch.manual_seed(self.seed)
        classes, network = self.corpus.classes, torch.nn.Module()
        if self.base:
            with opening(self.base, self._setting):
                # An encoder's upper layers matter most, and a language model's lower ones.
                frozen = 0.5 if self.name == "encoder" else 0
                shape = (self._layers, frozen, params["rank"], classes)
                network = TransformerScorer(self.base, self.revision, *shape)
        else:
            network = ConvolutionScorer(self._tokenizer.get_vocab_size(), classes)
        self._records: list[Windows] = [
            self._framing.windows(self._tokenizer, passages)[0] for passages in self.corpus.records
        ]
        self._params, self._fitter = params, GradientDescent(network, self._records, self.seed)

    def _targets(self) -> Floats:
        weights = self.corpus.balanced(self._params["balance"])
        return np.eye(self.corpus.classes)[self.corpus.truth] * weights[:, None]

    def _descend(self, plan: Plan, watch: Watch, title: str) -> bool:
        finished, hurried = self._fitter.run(plan, watch, title)
        self.hurried |= hurried
        return finished

    def fit(self, params: dict[str, Any], rows: Indices, watch: Watch) -> bool:
        self._start(params)
        fitter, random, size = self._fitter, np.random.default_rng(self.seed), self._batch_size
        own, extra = rows[rows < self.corpus.own], rows[rows >= self.corpus.own]
        epochs = 8
        if isinstance(fitter.network, TransformerScorer):
            sample = sorted(
                random.permutation(own)[:_PROBED_ROWS], key=lambda row: len(self._records[row][0])
            )
            passes = fitter.passes([self._records[row][0] for row in sample])
            fitter.network.start_head(passes, self.corpus.truth[sample])
            epochs = int(np.clip(round(_STEPS * size / len(own)), 1 if len(own) > 10_000 else 2, 8))
        plan = Plan(
            fitter.batches(extra, 2 * size, random) if len(extra) else [],
            [fitter.batches(own, size, random) for _ in range(epochs)],
            self._targets(),
            params["rate"],
        )
        return self._descend(plan, watch, self.name)

    def absorb(self, new: Indices, known: Indices, watch: Watch) -> None:
        """Known rows are replayed against its own answers, which holds those where they were."""
        if not len(new):
            return
        fitter, random, targets = self._fitter, np.random.default_rng(self.seed), self._targets()
        known = random.permutation(known[known < self.corpus.own])
        replayed = known[: max(len(new), _FEWEST_REPLAYED)]
        targets[replayed] = softmax(fitter.scores(replayed))
        # A few labels come round more often, so that each epoch has enough of them to learn from.
        new = np.tile(new, np.clip(len(replayed) // (4 * len(new)), 1, 3))
        epochs = [
            fitter.batches(np.append(new, half), self._batch_size, random)
            for half in np.array_split(replayed, 2)
        ]
        plan = Plan([], epochs, targets, self._params["rate"] * 0.4)
        self._descend(plan, watch, f"{self.name}, further rows")

    def scores(self, rows: Indices) -> Floats:
        return self._fitter.scores(rows)

    def keep(self, folder: Path) -> None:
        tuned = save(tuned_weights(self._fitter.network))
        (folder / f"{self.name}.tuned.safetensors").write_bytes(tuned)

    def restore(self, params: dict[str, Any], folder: Path) -> None:
        if not self.base and (words := folder / f"{self.name}.tokenizer.json").exists():
            self._tokenizer = Tokenizer.from_file(str(words))
        self._start(params)
        tuned = load_file(folder / f"{self.name}.tuned.safetensors")
        if tuned.keys() != tuned_weights(self._fitter.network).keys():
            raise SiteriskError(f"The base model {self.base} has changed. Run `dvc repro --force`.")
        self._fitter.network.load_state_dict(tuned, strict=False)

    def export(self, folder: Path) -> None:
        self.keep(folder)
        network = self._fitter.network
        if isinstance(network, TransformerScorer):
            network.merge()
        export_network(network, self._tokenizer, self._framing, folder, self.name)
        del self._fitter
