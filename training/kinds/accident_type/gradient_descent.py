"""Gradient descent on records of any length, with progress, checkpoints and a time limit."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from siterisk.runtime.arrays import Floats, Indices
from siterisk.runtime.events import emit
from training.kinds.accident_type.learner import Watch
from training.kinds.accident_type.networks import padded, tuned_weights
from training.search.progress import Progress
from training.text.pretrained import device

Windows = list[list[int]]
CHECKPOINT_SECONDS = 20
_PASS_TOKENS = 2_048  # bounds the memory of one pass
_MOST_LEARNED_WINDOWS = 6
_WARM_UP_STEPS = 16


@dataclass(frozen=True)
class Plan:
    extra: list[Indices]  # batches that come first, at the full rate
    epochs: list[list[Indices]]  # batches over which the rate then falls to nothing
    targets: Floats  # a distribution over the types for each row, times the row's weight
    rate: float


class GradientDescent:
    def __init__(self, network: nn.Module, records: list[Windows], seed: int) -> None:
        self.network, self._records, self._seed = network.to(device()), records, seed
        self._lengths = np.array([max(map(len, windows)) for windows in records])

    def batches(self, rows: Indices, size: int, random: np.random.Generator) -> list[Indices]:
        """Rows of about one length go together, so that little is spent on padding."""
        rows = rows[np.argsort(self._lengths[rows] * random.uniform(0.93, 1.07, len(rows)))]
        return [rows[at : at + size] for at in random.permutation(range(0, len(rows), size))]

    def passes(self, windows: Windows) -> Iterator[tuple[Tensor, Tensor]]:
        """The windows in order, a bounded number of tokens at a time."""
        start = longest = 0
        for end, window in enumerate(windows):
            longest = max(longest, len(window))
            if end > start and longest * (end + 1 - start) > _PASS_TOKENS // 2:
                yield padded(windows[start:end])
                start, longest = end, len(window)
        yield padded(windows[start:])

    def _window_scores(self, windows: Windows) -> Tensor:
        order = np.argsort(list(map(len, windows)), kind="stable")
        passes = self.passes([windows[at] for at in order])
        scores = torch.cat([self.network(*one) for one in passes])[np.argsort(order)]
        return scores - scores.mean(1, keepdim=True)

    def _record_scores(self, records: list[Windows]) -> Tensor:
        """As in serving, each type takes its best window."""
        scores = self._window_scores([window for windows in records for window in windows])
        return torch.stack([own.amax(0) for own in scores.split(list(map(len, records)))])

    @torch.no_grad()
    def scores(self, rows: Indices) -> Floats:
        self.network.eval()
        return self._record_scores([self._records[row] for row in rows]).double().cpu().numpy()

    @torch.no_grad()
    def _deciding(self, windows: Windows) -> Windows:
        """Only a type's best window has a gradient, so a very long text needs no others."""
        if len(windows) <= _MOST_LEARNED_WINDOWS:
            return windows
        best = self._window_scores(windows).amax(1).topk(_MOST_LEARNED_WINDOWS).indices
        return [windows[at] for at in best.tolist()]

    def _accumulate(self, rows: Indices, targets: Floats) -> float:
        """Adds up the gradients, and gives the loss."""
        total = 0.0
        records = [self._deciding(self._records[row]) for row in rows]
        part = np.cumsum([sum(map(len, windows)) for windows in records]) // _PASS_TOKENS
        for chosen in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(part)) + 1):
            scores = self._record_scores([records[at] for at in chosen])
            wanted = torch.tensor(targets[rows[chosen]], dtype=torch.float32, device=device())
            loss = functional.cross_entropy(scores, wanted, reduction="sum") / len(rows)
            loss.backward()
            total += loss.item()
        return total

    def run(self, plan: Plan, watch: Watch, title: str) -> tuple[bool, bool]:
        """Whether it ran to the end, and whether the time limit shortened it."""
        weights = [one for one in self.network.parameters() if one.requires_grad]
        optimiser = torch.optim.AdamW(weights, plan.rate, weight_decay=0, fused=True)
        batches, extra = (
            [*plan.extra, *(rows for epoch in plan.epochs for rows in epoch)],
            len(plan.extra),
        )
        step = self._resume(optimiser, watch.checkpoint)
        started = saved = time.monotonic()
        hurried = False
        with Progress(title, step, len(batches), leave=False) as bar:
            while step < len(batches):
                # The clock only overtakes the steps in a fit that would pass its limit.
                late = ((time.monotonic() - started) / watch.seconds - 0.6) / 0.4
                done = (step - extra) / (len(batches) - extra)
                hurried |= late > max(done, 0)
                if late >= 1 and step > extra:
                    break
                if late > 0 and step < extra:
                    bar.update(extra - step)
                    step = extra
                rate = min((step + 1) / _WARM_UP_STEPS, 1) * (
                    1 - np.clip(max(done, late), 0, 0.999)
                )
                optimiser.param_groups[0]["lr"] = plan.rate * float(rate)
                torch.manual_seed(self._seed + step)
                self.network.train()
                emit("loss", value=self._accumulate(batches[step], plan.targets))
                nn.utils.clip_grad_norm_(weights, 1.0)
                optimiser.step()
                optimiser.zero_grad()
                step += 1
                bar.update()
                if step == extra + len(plan.epochs[0]) and watch.is_hopeless():
                    return False, hurried
                if watch.checkpoint and time.monotonic() > saved + CHECKPOINT_SECONDS:
                    self._save(optimiser, step, watch.checkpoint)
                    saved = time.monotonic()
        return True, hurried

    def _save(self, optimiser: torch.optim.Optimizer, step: int, path: Path) -> None:
        moments = {
            f"{index}/{name}": value.cpu()
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        partial = path.with_suffix(".partial")
        save_file(tuned_weights(self.network) | moments | {"step": torch.tensor(step)}, partial)
        partial.replace(path)

    def _resume(self, optimiser: torch.optim.Optimizer, path: Path | None) -> int:
        if path is None or not path.exists():
            return 0
        stored, state = load_file(path), optimiser.state_dict()
        self.network.load_state_dict(stored, strict=False)
        for key, value in stored.items():
            if "/" in key:
                index, name = key.split("/")
                state["state"].setdefault(int(index), {})[name] = value
        optimiser.load_state_dict(state)
        return int(stored["step"])
