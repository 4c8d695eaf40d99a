"""Tunes the graph network, and writes the best trial's networks into the bundle."""

import math
from collections import Counter
from typing import Any

import numpy as np
import torch

from siterisk.kinds.graph.features import GraphEncoder
from siterisk.kinds.graph.predictor import NETWORK
from siterisk.kinds.graph.settings import GraphTraining
from siterisk.runtime.onnx import onnx_session
from training.classes.trainer import Result
from training.contract import TrainingSetup, TrialRecord
from training.kinds.graph.cliques import sampling_order
from training.kinds.graph.comparison import compare
from training.kinds.graph.export import networks_to_onnx
from training.kinds.graph.fitting import MOST_NODES, Fitted, Graph, fit_network
from training.kinds.graph.summary import MOST_DRAWN, SUMMARY, Groups, Summary
from training.kinds.severity.base import Accidents
from training.search import Ask, Attempt, Plan, Search
from training.search.blending import Blending
from training.search.calibration import Pool, fit_pool
from training.search.spaces import Proposal, Range, Space, starting_params
from training.search.threads import side_by_side, single_threaded
from training.search.validation import Folds, median_milliseconds

SPACE: Space = {
    "hidden": (32, 16, 64),
    "dropout": Range(0.2, 0.1, 0.5),
    "learning_rate": Range(0.01, 0.003, 0.03),
    "aggregation": ("mean", "sum"),
    "normalise_inputs": (False, True),  # that magnifies the rare categories
    "weight_decay": Range(0.005, 0.0005, 0.02),
    "shortcut": (0, 3, 6),  # its ridge penalty; zero leaves it out
}
# The paper's Table 2, then two starts that suit small, noisy tables.
_DEEP = starting_params(SPACE)
PAPER = _DEEP | {"dropout": 0.5, "aggregation": "sum", "normalise_inputs": True, "weight_decay": 0}
_WIDE = _DEEP | {"dropout": 0.4, "learning_rate": 0.003, "weight_decay": 0.003, "shortcut": 6}
_COMPARED_ROWS = 5_000


def tune_graph(accidents: Accidents, settings: GraphTraining, setup: TrainingSetup) -> Result:
    torch.set_num_threads(1)
    with single_threaded():
        return _Tuning(accidents, settings, setup).run()


class _Tuning:
    def __init__(self, accidents: Accidents, settings: GraphTraining, setup: TrainingSetup) -> None:
        self.accidents, self.settings, self.setup = accidents, settings, setup
        self.whole = Graph(accidents, np.arange(len(accidents.truth)))
        self.order = sampling_order(self.whole.groups[:, 0], np.random.default_rng(settings.seed))
        sample = np.sort(self.order[:MOST_NODES])
        self.is_sampled = len(self.order) > MOST_NODES
        self.graph = Graph(accidents, sample) if self.is_sampled else self.whole
        truth, identities = accidents.truth, accidents.identities
        self.folds = Folds(self.graph.rows, truth, accidents.weights, identities, settings)
        self.parent = setup.inherited(SUMMARY, Summary)
        self.fitted: dict[tuple[str, int], Fitted] = {}
        self.notes: list[str] = []

    def run(self) -> Result:
        search = self._search()
        ranked = {one.number: one for one in sorted(search.completed(), key=lambda one: one.loss)}
        best = next(iter(ranked.values()))
        scores = {number: search.scores(trial) for number, trial in ranked.items()}
        served = [best.number] if self.is_sampled else list(ranked) if self.parent else None
        blending = Blending(scores, self.folds, served)
        if self.is_sampled:
            members, pool = self._fit_whole(best, 0.9 * self.settings.seconds - search.seconds)
        else:
            # Each trial in the blend is served as the mean of its folds' networks.
            count = self.folds.count
            parts = [
                (ranked[one].params, fold) for one in blending.weights for fold in range(count)
            ]
            members = side_by_side(lambda part: self._fit(*part), parts)
            pool = Pool(np.repeat(list(blending.weights.values()), count) / count, blending.bias)
        leaderboard = [
            {
                "contender": f"trial {number}" + " (the paper's)" * (trial.params == PAPER),
                "log_loss": trial.loss,
                "fit_seconds": trial.seconds,
                "share_of_blend": blending.shares.get(number, 0),
            }
            for number, trial in ranked.items()
        ]
        blend = {
            "contender": "blend (served)",
            "log_loss": blending.loss(),
            "fit_seconds": sum(ranked[number].seconds for number in blending.shares),
            "latency_ms": self._export(members, pool),
        }
        self._summarise([ranked[number].params for number in blending.shares], best)
        account = {
            "trials": search.trials,
            "leaderboard": [blend, *leaderboard],
            "notes": self.notes,
        }
        return Result(self.graph.rows, blending.probabilities, account)

    def _summarise(self, served: list[dict[str, Any]], best: TrialRecord) -> None:
        if self.parent:
            comparison = self.parent.comparison
            self.notes.append("The ten splits are those of the version that was last tuned.")
        else:
            rows, seed = np.sort(self.order[:_COMPARED_ROWS]), self.settings.seed
            comparison = compare(self.accidents, rows, best.params, seed)
        summary = Summary(served=served, comparison=comparison, relations=self._relations())
        (self.setup.bundle / SUMMARY).write_text(summary.model_dump_json(indent=1), "utf-8")
        self.notes.append(f"{comparison.conclusion}, beside a network without links.")

    def _search(self) -> Search:
        opening = self.parent.served if self.parent else [PAPER, _WIDE, _DEEP]
        trials = len(opening) if self.parent else self.settings.trials
        # The rest of the time is for the ten splits and, on a large table, the final fit.
        seconds = math.inf if self.parent else 0.6 * self.settings.seconds

        proposals = [Proposal("graph", params) for params in opening]
        search = Search(self.setup.study, self.settings.seed)
        plan = Plan(proposals, lambda _: SPACE, trials, seconds, cores=0 if self.parent else 1)
        search.run(plan, self._attempt)
        if len(search.trials) < trials:
            self.notes.append(f"The time cap ended the search after {len(search.trials)} trials.")
        return search

    def _attempt(self, ask: Ask) -> Attempt:
        return self.folds.attempt(ask, lambda fold: self._fit(ask.params, fold).validation_scores)

    def _fit(self, params: dict[str, Any], fold: int) -> Fitted:
        """Kept, since the best trial's networks are the ones served. A kill only costs a refit."""
        key = (repr(sorted(params.items())), fold)
        if key not in self.fitted:
            seed = self.settings.seed + fold
            self.fitted[key] = fit_network(self.graph, self.folds.fold == fold, params, seed)
        return self.fitted[key]

    def _fit_whole(self, best: TrialRecord, seconds: float) -> tuple[list[Fitted], Pool]:
        self.notes.append(f"The search and each step of training took {MOST_NODES:,} of the rows.")
        validation = np.zeros(len(self.order), bool)
        validation[self.order[-min(MOST_NODES, len(self.order) // 7) :]] = True
        validation &= ~self.accidents.rows.from_expert
        seconds = math.inf if self.parent else max(seconds, 0.25 * self.settings.seconds)
        fitted = fit_network(self.whole, validation, best.params, self.settings.seed, seconds)
        truth, weights = self.accidents.truth[validation], self.accidents.weights[validation]
        return [fitted], fit_pool([fitted.validation_scores], truth, weights)

    def _export(self, members: list[Fitted], pool: Pool) -> float:
        """Proves that the file gives torch's outputs, and returns its time for one record."""
        path, rows = self.setup.bundle / NETWORK, self.order[:200]
        path.write_bytes(networks_to_onnx(members, pool, self.whole.encoder.width))
        session = onnx_session(path)
        feed = {"inputs": self.whole.inputs(rows).numpy(), "groups": self.whole.groups[rows]}
        expected = pool.logits([one.scores(self.whole, rows) for one in members])
        np.testing.assert_allclose(session.run(None, feed)[0], expected, rtol=1e-3, atol=1e-3)
        one_record = {name: values[:1] for name, values in feed.items()}
        return median_milliseconds(lambda: session.run(None, one_record))

    def _relations(self) -> list[Groups]:
        encoder, found = self.accidents.encoder, []
        assert isinstance(encoder, GraphEncoder)
        for link, codes in zip(encoder.links, self.whole.groups.T, strict=True):
            sizes = Counter(codes.tolist())
            unlinked, truth = sizes.pop(len(link.groups), 0), self.accidents.truth
            largest = {
                link.groups[code]: np.bincount(
                    truth[codes == code], minlength=self.accidents.classes
                ).tolist()
                for code, _ in sizes.most_common(MOST_DRAWN)
            }
            edges = sum(size * (size - 1) // 2 for size in sizes.values())
            found.append(
                Groups(
                    field=link.field,
                    count=len(sizes),
                    edges=edges,
                    unlinked=unlinked,
                    largest=largest,
                )
            )
        return found
