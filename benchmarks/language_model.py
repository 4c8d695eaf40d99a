"""The language model alone, beside stock transformers and PEFT on the same base model and fold.

The peer trains for five times as long as siterisk did. If it is then less accurate, it needs more.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import print_table
from benchmarks.narratives import ONE_TRIAL, SEVERE, fit_ours
from benchmarks.peers.stock_lora import StockLora
from training.kinds.accident_type.bases import LANGUAGE_MODEL

TIMES_AS_LONG = 5


def timed(call):
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def main() -> None:
    table = pd.read_csv(SEVERE)
    truth, types = pd.factorize(table.accident_type)
    train, test = table[table.fold != 0], table[table.fold == 0]
    with TemporaryDirectory() as folder:
        settings = ONE_TRIAL | {"serve": "language-model"}
        ours, seconds = timed(lambda: fit_ours(train, "severe", Path(folder), settings))
    stock = StockLora(LANGUAGE_MODEL, len(types))
    read = stock.train(list(train.narrative), truth[table.fold != 0], TIMES_AS_LONG * seconds)
    texts = list(test.narrative)
    races = {
        f"{len(texts)} narratives": (
            lambda: ours.predict(test),
            lambda: stock.probabilities(texts),
        ),
        "20 narratives, one at a time": (
            lambda: [ours.predict({"narrative": text}) for text in texts[:20]],
            lambda: [stock.probabilities([text]) for text in texts[:20]],
        ),
        "Saliency of 5 narratives": (
            lambda: ours.explain(test[:5]),
            lambda: list(map(stock.saliency, texts[:5])),
        ),
    }
    results = {name: list(map(timed, calls)) for name, calls in races.items()}
    rows = [
        [name, f"{a[1]:.2f}", f"{b[1]:.2f}", f"{b[1] / a[1]:.1f}"]
        for name, (a, b) in results.items()
    ]
    print_table(["Seconds", "siterisk", "Stock", "Ratio"], rows)
    (answers, _), (probabilities, _) = next(iter(results.values()))
    found = (answers.prediction, types[probabilities.argmax(axis=1)])
    own, theirs = ((one == test.accident_type).mean() for one in found)
    print(
        f"siterisk: accuracy {own:.3f} after {seconds:.0f} s. Stock: {theirs:.3f} after "
        f"{TIMES_AS_LONG * seconds:.0f} s, or {read / len(train):.1f} epochs."
    )


if __name__ == "__main__":
    main()
