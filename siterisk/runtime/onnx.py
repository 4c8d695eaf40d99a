"""Opens an ONNX file."""

from pathlib import Path
from typing import Any


def onnx_session(path: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One thread sums in one order, so a row scores the same alone and in a batch.
    options.intra_op_num_threads = 1
    # Without this, eight-bit products can overflow on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
