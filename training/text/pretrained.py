"""Opens a pretrained model by its Hugging Face name or folder, and chooses how to compute."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
import transformers
from transformers.utils.hub import cached_file, extract_commit_hash

from siterisk.errors import SiteriskError, quoted


@contextmanager
def opening(name: str, setting: str) -> Iterator[None]:
    """Quietens the libraries, and words their failure for the person who named the model."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise SiteriskError(
            f"The model {quoted(name, 200)} does not load: {str(error).strip().splitlines()[0]} "
            f"Check `train.{setting}` and the network, or name a folder by its absolute path."
        ) from None


def current_revision(name: str) -> str | None:
    """The commit that a Hugging Face name stands for now. None for a folder."""
    return extract_commit_hash(cached_file(name, "config.json"), None)


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def fast_dtype() -> torch.dtype:
    """bfloat16 where the hardware has instructions for it. Emulated, it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        able = torch.cpu.get_capabilities()
        native = bool(able.get("avx512_bf16") or able.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32
