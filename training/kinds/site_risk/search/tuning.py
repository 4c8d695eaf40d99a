"""Fine-tunes the sentence encoder on pairs, and keeps the result only if it validates better."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn import functional

from siterisk.kinds.site_risk.search.encoder import ENCODER
from siterisk.kinds.site_risk.settings import SiteTraining
from training.contract import TrialRecord
from training.kinds.site_risk.search.pairs import Pairs, Side
from training.search import Ask, Attempt, Plan, Search
from training.search.spaces import Proposal, Range, Space, starting_params
from training.text.export import export_network, framing_of, plain_tokenizer
from training.text.pretrained import device, fast_dtype, opening

SPACE: Space = {"rate": Range(4e-4, 2e-4, 8e-4), "anchoring": Range(1.5, 1.0, 3.0)}
_EPOCHS, _NOTES_A_STEP, _ACCIDENTS_A_STEP, _VERDICTS_A_STEP = 4, 48, 24, 8
_SHARPNESS = 20  # of similarities in the losses
_LEARNED_TOKENS, _SERVED_TOKENS = 96, 256


class _Embedding(nn.Module):
    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        return self.model(features)["sentence_embedding"]


class Tuner:
    def __init__(self, base: str, revision: str | None, pairs: Pairs, seed: int) -> None:
        options = {"attn_implementation": "eager", "use_safetensors": True}
        with opening(base, "encoder"):
            self.model = SentenceTransformer(
                base, revision=revision, device=str(device()), model_kwargs=options
            )
        self._tokens = min(self.model.max_seq_length or _SERVED_TOKENS, _SERVED_TOKENS)
        self.model.max_seq_length = min(self._tokens, _LEARNED_TOKENS)
        self._fitted, self._validated, self._seed = pairs.part(False), pairs.part(True), seed
        layers = {
            name: int(found[1]) if (found := re.search(r"\.layers?\.(\d+)\.", name)) else -1
            for name, _ in self.model.named_parameters()
        }
        self._weights = {}
        for name, weights in self.model.eval().named_parameters():
            weights.requires_grad = layers[name] > max(layers.values()) / 2
            if weights.requires_grad:
                self._weights[name] = weights
        self._base = self._state()

    def _state(self) -> dict[str, Tensor]:
        return {name: weights.detach().cpu().clone() for name, weights in self._weights.items()}

    def _embed(self, texts: list[str]) -> Tensor:
        order = np.argsort(list(map(len, texts)), kind="stable")
        parts = []
        for at in range(0, len(texts), 24):
            features = self.model.preprocess([texts[row] for row in order[at : at + 24]])
            features = {
                key: one.to(device()) if isinstance(one, Tensor) else one
                for key, one in features.items()
            }
            with torch.autocast(device().type, torch.bfloat16, fast_dtype() == torch.bfloat16):
                parts.append(self.model(features)["sentence_embedding"].float())
        return functional.normalize(torch.cat(parts)[np.argsort(order)])

    def _verdict_losses(self, pairs: Pairs, rows: Any, around: Tensor) -> Tensor:
        """A relevant match should be more similar than `around`, and any other less."""
        chosen = [pairs.verdicts[row] for row in rows]
        similarity = (
            self._embed([one.note for one in chosen]) * self._embed([one.report for one in chosen])
        ).sum(1)
        signs = torch.tensor([-1.0 if one.relevant else 1.0 for one in chosen], device=device())
        return functional.softplus(signs * _SHARPNESS * (similarity - around))

    @torch.no_grad()
    def validation_loss(self) -> float:
        pairs = self._validated
        similarity = self._embed(pairs.notes.texts) @ self._embed(pairs.accidents.texts).T
        same = _same(pairs.notes.mechanisms, pairs.accidents.mechanisms)
        shares = ((_SHARPNESS * similarity).softmax(1) * same).sum(1)[same.any(1)]
        loss = -shares.log().mean()
        if count := len(pairs.verdicts):
            # Experts count for more as their verdicts add up.
            own = self._verdict_losses(pairs, range(count), similarity[same].mean()).mean()
            loss += (own - loss) * count / (count + 20)
        return float(loss)

    def fit(self, params: dict[str, Any]) -> None:
        self.model.load_state_dict(self._base, strict=False)
        pairs, random = self._fitted, np.random.default_rng(self._seed)
        optimiser = torch.optim.AdamW(
            self._weights.values(), params["rate"], weight_decay=0, fused=True
        )
        steps = max(20, _EPOCHS * len(pairs.notes.texts) // _NOTES_A_STEP)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = (
                params["rate"] * min((step + 1) / 4, 1) * (1 - step / steps)
            )
            notes, accidents = (
                _draw(pairs.notes, _NOTES_A_STEP, random),
                _draw(pairs.accidents, _ACCIDENTS_A_STEP, random),
            )
            vectors = self._embed([pairs.notes.texts[row] for row in notes])
            reports = self._embed([pairs.accidents.texts[row] for row in accidents])
            before = self._notes_before[notes], self._accidents_before[accidents]
            similarity = vectors @ reports.T
            same = _same(pairs.notes.mechanisms[notes], pairs.accidents.mechanisms[accidents])
            # Within its mechanism, a note keeps its preference among the accidents.
            wanted = (_SHARPNESS / 2 * before[0] @ before[1].T - 1e4 * ~same).softmax(1) * same
            loss = functional.cross_entropy(_SHARPNESS * similarity, wanted)
            # The rules know only mechanisms, so the vectors must keep what else a note says.
            drift = 2 - (vectors * before[0]).sum(1).mean() - (reports * before[1]).sum(1).mean()
            loss = loss + params["anchoring"] * drift
            if count := len(pairs.verdicts):
                rows = random.permutation(count)[:_VERDICTS_A_STEP]
                around = similarity[same].mean().detach().nan_to_num(0.5)
                loss = loss + self._verdict_losses(pairs, rows, around).mean() * count / (
                    count + 10
                )
            loss.backward()
            nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()

    def tune(
        self, settings: SiteTraining, study: Path, inherited: dict[str, Any] | None
    ) -> tuple[list[TrialRecord], float, TrialRecord | None]:
        """The trials, the base encoder's loss, and the trial whose weights it now has, if any."""
        if not (settings.trials and self._fitted.has_weak_pairs and self._validated.has_weak_pairs):
            return [], 0, None
        base_loss, search = self.validation_loss(), Search(study, settings.seed)
        with torch.no_grad():
            self._notes_before = self._embed(self._fitted.notes.texts)
            self._accidents_before = self._embed(self._fitted.accidents.texts)

        def attempt(ask: Ask) -> Attempt:
            self.fit(ask.params)
            save_file(self._state(), ask.folder / "tuned.safetensors")
            return Attempt(self.validation_loss(), np.zeros(0))

        opening = [Proposal("fine-tuned encoder", inherited or starting_params(SPACE))]
        # Tensors on this machine's GPU would not load on a node without one.
        cores = 0 if inherited or device().type != "cpu" else 8
        trials = 1 if inherited else settings.trials
        search.run(Plan(opening, lambda _: SPACE, trials, settings.seconds, cores=cores), attempt)
        best = min(search.trials, key=lambda trial: trial.loss)
        kept = best.loss < base_loss
        self.model.load_state_dict(
            load_file(search.folder(best) / "tuned.safetensors") if kept else self._base,
            strict=False,
        )
        return search.trials, base_loss, best if kept else None

    def export(self, folder: Path) -> None:
        tokenizer = self.model.tokenizer
        plain, framing = (
            plain_tokenizer(tokenizer.backend_tokenizer),
            framing_of(tokenizer, self._tokens),
        )
        export_network(_Embedding(self.model), plain, framing, folder, ENCODER, coarse=True)


def _draw(side: Side, count: int, random: np.random.Generator) -> Any:
    """Rare mechanisms come round more often than their share."""
    odds = np.bincount(side.mechanisms)[side.mechanisms] ** -0.5
    return random.choice(len(odds), min(count, len(odds)), replace=False, p=odds / odds.sum())


def _same(of_notes: Any, of_accidents: Any) -> Tensor:
    return torch.from_numpy(of_notes[:, None] == of_accidents).to(device())
