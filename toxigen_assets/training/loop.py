"""The optimisation loop that the detector and the detoxifier share."""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from toxigen_assets.errors import UserError
from toxigen_assets.models.local.batches import smaller_batch
from toxigen_assets.models.local.hardware import batch_scale
from toxigen_assets.progress import Progress
from toxigen_assets.storage.digests import derive_seed
from toxigen_assets.training.snapshots import restore, save

SECONDS_BETWEEN_SNAPSHOTS = 60
WARM_UP_SHARE = 0.1
PART_TOKENS = 1024


def plan_batches(lengths: Sequence[int], size: int, epochs: int, seed: int) -> list[list[int]]:
    """Random batches of rows that are alike in length, so that little of each is padding."""
    dice, plan = random.Random(seed), []
    for _ in range(epochs):
        order, batches = dice.sample(range(len(lengths)), len(lengths)), []
        for start in range(0, len(order), 16 * size):
            alike = sorted(order[start : start + 16 * size], key=lengths.__getitem__)
            batches += [alike[at : at + size] for at in range(0, len(alike), size)]
        plan += dice.sample(batches, len(batches))
    return plan


def optimise(
    what: str,
    parameter_groups: list[dict[str, Any]],
    plan: list[list[int]],
    loss_of: Callable[[list[int]], Tensor],
    seed: int,
    snapshot: Path | None,
    lengths: Sequence[int],
) -> None:
    """AdamW with warm-up and linear decay. A killed run resumes from `snapshot`."""
    optimizer = torch.optim.AdamW(parameter_groups, fused=True)
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    peaks = [group["lr"] for group in optimizer.param_groups]
    start = restore(snapshot, parameters, optimizer) if snapshot and snapshot.exists() else 0
    progress, saved = Progress(what, len(plan) - start), time.monotonic()
    budget = PART_TOKENS * batch_scale()
    for step in range(start, len(plan)):
        torch.manual_seed(derive_seed(seed, step))
        rate = min((step + 1) / max(1, WARM_UP_SHARE * len(plan)), 1 - step / len(plan))
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * rate
        budget = _backward(loss_of, plan[step], lengths, budget, optimizer)
        if not torch.nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
            raise UserError(f"{what} diverged. Lower its learning rate.")
        optimizer.step()
        progress.advance()
        if snapshot and time.monotonic() - saved > SECONDS_BETWEEN_SNAPSHOTS:
            save(snapshot, step + 1, parameters, optimizer)
            saved = time.monotonic()


def _backward(
    loss_of: Callable[[list[int]], Tensor],
    batch: list[int],
    lengths: Sequence[int],
    budget: int,
    optimizer: torch.optim.Optimizer,
) -> int:
    """Sums a batch in parts of at most `budget` tokens, so that one long row pads few others.

    Returns the budget, which is less if memory ran out.
    """
    while True:
        optimizer.zero_grad()
        left = sorted(batch, key=lambda row: -lengths[row])
        try:
            while left:
                part = left[: max(1, budget // lengths[left[0]])]
                (loss_of(part) * len(part) / len(batch)).backward()
                left = left[len(part) :]
            return budget
        except RuntimeError as error:
            budget = lengths[part[0]] * smaller_batch(error, len(part))
