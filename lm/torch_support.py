"""What every neural part needs. Import torch from here, and late: the core install has none."""

import importlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from lm.errors import InputError
from lm.jobs import num_jobs


def import_extra(name: str) -> ModuleType:
    """Import a package of the extra `[neural]`, or say how to install it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"Neural models need {error.name}, which is not installed. "
            "Run pip install '.[neural]' in the checkout of rescore."
        ) from None


if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch")

_global_generator = threading.RLock()


def device() -> torch.device:
    """A CUDA GPU if there is one. An empty CUDA_VISIBLE_DEVICES keeps the work on the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype() -> torch.dtype:
    """bfloat16 where the hardware multiplies it. Emulated, it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision() -> torch.autocast:
    """Within this block, float32 weights are multiplied in `fast_dtype`."""
    return torch.autocast(device().type, torch.bfloat16, fast_dtype() == torch.bfloat16)


@contextmanager
def threads(count: int | None = None) -> Iterator[None]:
    """Let each torch operation in this block use `count` threads, or as many as `lm.jobs` allows.

    torch cuts its sums by the thread count, so their last bits depend on it. Where that matters,
    give 1 and spread the work with `lm.jobs.parallel`.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count or num_jobs())
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's global generator for this block. Threads take turns, as there is only one."""
    with _global_generator, torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def to_numpy(
    weights: Mapping[str, torch.Tensor], dtype: DTypeLike = np.float32
) -> dict[str, np.ndarray]:
    """Copies of the weights, as `lm.store` saves them."""
    return {name: w.detach().float().cpu().numpy().astype(dtype) for name, w in weights.items()}


def from_numpy(
    weights: Mapping[str, np.ndarray], dtype: torch.dtype = torch.float32
) -> dict[str, torch.Tensor]:
    """Copies of the weights, on `device`."""
    return {name: torch.tensor(w, dtype=dtype, device=device()) for name, w in weights.items()}
