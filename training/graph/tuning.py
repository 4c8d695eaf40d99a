"""Tunes the graph network, and writes the best trial's networks into the bundle."""

import math
import os
import time
from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np
import optuna
import torch
from threadpoolctl import threadpool_limits

from siterisk.graph.features import GraphEncoder
from siterisk.graph.predictor import NETWORK
from siterisk.graph.settings import GraphTraining
from siterisk.severity.outcomes import softmax
from siterisk.severity.scorers import onnx_session
from training.calibration import Pool, fit_pool
from training.contract import Job, TrialRecord
from training.graph.cliques import sampling_order
from training.graph.comparison import compare
from training.graph.export import networks_to_onnx
from training.graph.fitting import MOST_NODES, Fitted, Graph, fit_network
from training.graph.summary import MOST_DRAWN, SUMMARY, Groups, Summary
from training.search import Attempt, Proposal, Range, Search, Space, choose_params, starting_params
from training.severity.base import Accidents, Result
from training.validation import Folds, median_milliseconds

# It starts at the paper's Table 2.
SPACE: Space = {
    "hidden": (32, 16, 64),
    "dropout": Range(0.5, 0.05, 0.5),
    "learning_rate": Range(0.01, 0.003, 0.03),
    "aggregation": ("sum", "mean"),
    "normalise_inputs": (True, False),
    "weight_decay": Range(1e-8, 1e-8, 0.03),
}
PAPER = starting_params(SPACE)
# Accident tables are small and noisy. Normalised inputs magnify their rare categories.
RESTRAINED = PAPER | {
    "dropout": 0.2,
    "aggregation": "mean",
    "normalise_inputs": False,
    "weight_decay": 0.005,
}
_TUNED = SPACE | {"weight_decay": Range(0.005, 1e-4, 0.03)}
_COMPARED_ROWS = 5_000


def tune_graph(accidents: Accidents, settings: GraphTraining, job: Job) -> Result:
    # Networks run side by side on one thread each, so the number of cores changes no result.
    torch.set_num_threads(1)
    with ThreadPoolExecutor(os.cpu_count()) as threads, threadpool_limits(1):
        return _Tuning(accidents, settings, job, threads).run()


class _Tuning:
    def __init__(
        self, accidents: Accidents, settings: GraphTraining, job: Job, threads: Executor
    ) -> None:
        self.accidents, self.settings, self.job, self.threads = accidents, settings, job, threads
        self.whole = Graph(accidents, np.arange(len(accidents.truth)))
        self.order = sampling_order(self.whole.groups[:, 0], np.random.default_rng(settings.seed))
        from_expert = accidents.rows.from_expert
        sample = np.union1d(
            self.order[: max(0, MOST_NODES - from_expert.sum())], np.flatnonzero(from_expert)
        )
        self.is_sampled = len(self.order) > MOST_NODES
        self.graph = Graph(accidents, sample) if self.is_sampled else self.whole
        truth, identities = accidents.truth, accidents.rows.identities
        self.folds = Folds(self.graph.rows, truth, accidents.weights, identities, settings, threads)
        self.parent = (
            Summary.model_validate_json((job.parent.folder / SUMMARY).read_bytes())
            if job.parent
            else None
        )
        self.fitted: dict[tuple[str, int], Fitted] = {}
        self.notes: list[str] = []

    def run(self) -> Result:
        search = self._search()
        best = min(search.completed(), key=lambda trial: trial.loss)
        scores = search.scores(best)
        pool = fit_pool([scores], self.folds.truth, self.folds.weights)
        started = time.perf_counter()
        if self.is_sampled:
            members, served_pool = self._fit_whole(
                best, 0.7 * self.settings.seconds - search.seconds
            )
        else:
            fitted = self.threads.map(
                lambda at: self._fit(best.params, at), range(self.folds.count)
            )
            members, served_pool = list(fitted), pool
        entry = {"contender": "graph (served)", "log_loss": best.loss, "trials": len(search.trials)}
        entry["fit_seconds"] = time.perf_counter() - started if self.is_sampled else best.seconds
        entry["latency_ms"] = self._export(members, served_pool)

        if self.parent:
            comparison = self.parent.comparison
            self.notes.append("The ten splits are those of the version that was last tuned.")
        else:
            rows = np.sort(self.order[:_COMPARED_ROWS])
            comparison = compare(
                self.accidents, rows, best.params, self.settings.seed, self.threads
            )
        summary = Summary(params=best.params, comparison=comparison, relations=self._relations())
        (self.job.bundle / SUMMARY).write_text(summary.model_dump_json(indent=1), "utf-8")
        self.notes.append(f"{comparison.verdict}, beside the same network without links.")
        account = {"trials": search.trials, "leaderboard": [entry], "notes": self.notes}
        return Result(self.graph.rows, softmax(pool.logits([scores])), account)

    def _search(self) -> Search:
        opening = [self.parent.params] if self.parent else [PAPER, RESTRAINED]
        trials = 1 if self.parent else self.settings.trials

        def propose(done: list[TrialRecord]) -> Proposal:
            return Proposal("graph", opening[len(done)] if len(done) < len(opening) else None)

        search = Search(self.job.study, self.settings.seed, unpruned_trials=len(opening))
        # The rest of the time is for the ten splits and, on a large table, the final fit.
        search.run(propose, self._attempt, trials, self.settings.seconds * 0.6)
        if len(search.trials) < trials:
            self.notes.append(f"The time cap ended the search after {len(search.trials)} trials.")
        return search

    def _attempt(self, trial: optuna.Trial, proposal: Proposal) -> Attempt:
        params = choose_params(trial, proposal, _TUNED)
        return self.folds.attempt(
            trial, proposal, params, lambda fold: self._fit(params, fold).validation_scores
        )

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
        path, rows = self.job.bundle / NETWORK, self.order[:200]
        path.write_bytes(networks_to_onnx(members, pool, self.whole.encoder.width))
        session = onnx_session(path)
        feed = {"inputs": self.whole.inputs(rows).numpy(), "groups": self.whole.groups[rows]}
        expected = pool.logits([np.mean([one.scores(self.whole, rows) for one in members], axis=0)])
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
