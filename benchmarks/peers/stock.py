"""Runs an peer of the race as a script: `stock.py NAME ACTION FOLDER [QUESTION|SECONDS]`.

Some run in the peers' environment, so nothing here imports more than its peer needs.
"""

import json
import os
import statistics
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path


@dataclass(frozen=True)
class Peer:
    code: str
    is_apart: bool = False  # in the peers' environment


PEERS = {
    "siterisk": Peer("own_model:Siterisk"),
    "autogluon": Peer("table_peers:AutoGluon", is_apart=True),
    "flaml": Peer("table_peers:Flaml", is_apart=True),
    "ridge": Peer("table_peers:Ridge", is_apart=True),
    "pyg": Peer("graph_peer:Pyg", is_apart=True),
    "peft": Peer("text_peers:Peft"),
    "sentence-transformers": Peer("text_peers:SentenceTransformers"),
}


def median_seconds(call, budget: float = 2, warm: bool = True) -> float:
    """Of as many calls as fit the budget. With several, the first is left out as a warm-up."""
    times, share = [], float(os.environ.get("RACE_REPEATS", 1))
    while sum(times) < budget and sum(times[warm:]) < share * budget and len(times) < 300:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times[warm:] or times)


def peer(name: str, folder: Path):
    module, _, attribute = PEERS[name].code.partition(":")
    roles = json.loads((folder / "roles.json").read_text())
    (folder / name).mkdir(exist_ok=True)
    return getattr(import_module(module), attribute)(folder / name, roles)


def quality(model, batch, roles: dict) -> tuple[str, float]:
    import numpy as np
    from sklearn.metrics import roc_auc_score

    found = model.scores(batch)
    if "grade" in batch:
        return "AUC, hazard against praise", roc_auc_score(batch.grade == "green", found.green)
    if "target" not in roles:
        rated = batch.expert_likelihood.astype(float) * batch.expert_severity.astype(float)
        return "Mean risk difference", float(np.abs(found.risk.to_numpy() - rated).mean())
    truth = found.columns.get_indexer(batch[roles["target"]])
    if "text" in roles:
        return "Accuracy", float((found.to_numpy().argmax(axis=1) == truth).mean())
    return "Log loss", float(-np.log(found.to_numpy()[np.arange(len(truth)), truth] + 1e-15).mean())


def main(name: str, action: str, folder: Path, argument: str = "") -> None:
    model = peer(name, folder)
    if action == "train":
        model.train(folder, float(argument))
        return
    model.load()
    if action != "time":
        getattr(model, action)(model.read(folder / f"{argument}.csv")).to_csv(sys.stdout)
        return
    model.predict(one := model.read(folder / "one.csv"))
    figures = {"Cold start, Python": time.time() - float(os.environ["STARTED"])}
    batch, explained = (model.read(folder / f"{one}.csv") for one in ("batch", "explained"))
    figures["One record, Python"] = median_seconds(lambda: model.predict(one))
    figures["Explain, Python"] = median_seconds(lambda: model.explain(explained))
    figures["Batch, Python"] = median_seconds(lambda: model.predict(batch))
    title, score = quality(model, batch, model.roles)
    print(json.dumps(figures | {f"Quality: {title}": score}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), *sys.argv[4:])
