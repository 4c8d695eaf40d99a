"""Runs a network over tokens from an ONNX file, without torch."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from siterisk.runtime.arrays import Floats, Indices
from siterisk.runtime.cluster import cores
from siterisk.runtime.onnx import onnx_session

_BATCH_TOKENS = 512


class Framing(BaseModel):
    """The special tokens around a text, and how many of its own fit between them."""

    before: list[int]
    after: list[int]
    room: int

    def windows(self, tokenizer: Any, texts: Sequence[str]) -> tuple[list[list[int]], Indices]:
        """Every token of every text, and the number of each text's first window."""
        windows: list[list[int]] = []
        starts = []
        for encoded in tokenizer.encode_batch_fast(list(texts), add_special_tokens=False):
            starts.append(len(windows))
            ids = encoded.ids
            for at in range(0, max(len(ids), 1), self.room):
                windows.append([*self.before, *ids[at : at + self.room], *self.after])
        return windows, np.array(starts, np.intp)


class TextNetwork:
    """The files STEM.onnx, STEM.tokenizer.json and STEM.framing.json."""

    def __init__(self, folder: Path, stem: str) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / f"{stem}.tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a narrative is text
        self._framing = Framing.model_validate_json((folder / f"{stem}.framing.json").read_bytes())
        self._session = onnx_session(folder / f"{stem}.onnx")

    def run(self, texts: Sequence[str]) -> tuple[Floats, Indices]:
        """A row for each window, and the number of each text's first."""
        windows, starts = self._framing.windows(self._tokenizer, texts)
        # Only windows of one length share a batch. With no padding, none affects another.
        by_length = defaultdict(list)
        for row, window in enumerate(windows):
            by_length[len(window)].append(row)
        batches = [
            rows[at : at + size]
            for tokens, rows in sorted(by_length.items(), reverse=True)
            for size in [_BATCH_TOKENS // tokens + 1]
            for at in range(0, len(rows), size)
        ]

        def run_batch(rows: list[int]) -> Floats:
            ids = np.array([windows[row] for row in rows], np.int64)
            return self._session.run(None, {"ids": ids})[0]

        if len(batches) == 1:
            return run_batch(batches[0]), starts
        with ThreadPoolExecutor(cores()) as threads:
            outputs = np.concatenate(list(threads.map(run_batch, batches)))
        return outputs[np.argsort(np.concatenate(batches))], starts
