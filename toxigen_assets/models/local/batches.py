"""Batches that have little padding, and shrink when memory runs out."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from toxigen_assets.errors import UserError
from toxigen_assets.progress import log

Found = TypeVar("Found")

# Only CUDA has an exception of its own for this.
OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory|ALLOC_FAILED")


def in_batches(
    sizes: Sequence[int], budget: int, run: Callable[[list[int]], Found]
) -> Iterator[tuple[list[int], Found]]:
    """Calls `run` on the indices of items alike in size, at most `budget` in all once padded."""
    order, start = sorted(range(len(sizes)), key=lambda index: -sizes[index]), 0
    while start < len(order):
        size = max(1, sizes[order[start]])
        batch = order[start : start + max(1, budget // size)]
        try:
            found = run(batch)
        except RuntimeError as error:
            budget = size * smaller_batch(error, len(batch))
            continue
        start += len(batch)
        yield batch, found


def smaller_batch(error: RuntimeError, rows: int) -> int:
    """How many rows to try again with. Any error but a lack of memory is raised again."""
    if not OUT_OF_MEMORY.search(str(error)):
        raise error
    if rows == 1:
        raise UserError(
            "There is not enough memory for even one row. Close other programs, or choose a "
            "smaller model or a lower precision."
        ) from error
    log.warning(f"Out of memory with {rows:,} rows at once; going on with {rows // 2:,}")
    return rows // 2


def padded(sequences: Sequence[Sequence[int]], pad: int, device: torch.device) -> dict[str, Tensor]:
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    tokens = np.full(mask.shape, pad)
    tokens[mask] = np.concatenate(sequences)
    return {
        "input_ids": torch.from_numpy(tokens).to(device),
        "attention_mask": torch.from_numpy(mask).long().to(device),
    }
