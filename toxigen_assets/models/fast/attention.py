"""Attention by the fastest route for the device and precision."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

ENCODER_ATTENTION = "both_ways"


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float | None
) -> Tensor:
    """`mask` is added to the scores."""
    if not (queries.is_cpu and queries.dtype == torch.bfloat16):
        return scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
    # On a processor, torch's fused kernel leaves the bf16 instructions unused.
    scores = (queries * (scale or queries.shape[-1] ** -0.5)) @ keys.mT
    return (scores if mask is None else scores.add_(mask)).softmax(-1) @ values


def _both_ways(
    _module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    return attend(query, key.contiguous(), value, mask, scaling).transpose(1, 2), None


AttentionInterface.register(ENCODER_ATTENTION, _both_ways)
AttentionMaskInterface.register(ENCODER_ATTENTION, eager_mask)
