"""Faster stand-ins for a model's layers on a processor."""

import threading
from functools import cache

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from toxigen_assets.memory import page_out
from toxigen_assets.models.local.hardware import processor_has

LARGE_LAYER_BYTES = 6 << 20
BLOCK = 64
# Known to call their layers. Some others multiply by a layer's weights, which packing hides.
TUNED_FAMILIES = {
    *("albert", "bert", "deberta-v2", "distilbert", "electra", "modernbert", "mpnet"),
    *("roberta", "xlm-roberta", "bloom", "gemma2", "gpt2", "gpt_neox", "llama", "mistral"),
    *("qwen2", "qwen3"),
}


class PackedLinear(nn.Module):
    """A bf16 layer whose weights are laid out for oneDNN once, not on every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


class Int8Linear(nn.Module):
    """Each token is scaled on its own, so a row's output does not depend on its batch."""

    _last = threading.local()  # query, key and value layers all quantise the same input

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        whole, scales = _quantised(weight)
        self.weight = torch.ops.onednn.qlinear_prepack(whole, [64, weight.shape[1]])
        self.scales, self.bias = scales.float().flatten(), bias
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, inputs: Tensor) -> Tensor:
        last = self._last
        if getattr(last, "inputs", None) is not inputs:
            whole, last.scales = _quantised(inputs)
            # oneDNN's fast kernels take unsigned inputs only, hence the zero point of 128.
            last.inputs, last.whole = inputs, whole.view(torch.uint8).bitwise_xor_(128)
        weights = self.weight, self.scales, self.zeros
        found = torch.ops.onednn.qlinear_pointwise(
            last.whole, 1.0, 128, *weights, None, 1.0, 0, torch.bfloat16, "none", [], ""
        )
        if self.bias is None:
            return found.mul_(last.scales)
        return torch.addcmul(self.bias, found, last.scales, out=found)


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rotating both sides of a product leaves it the same, and spreads outlying features thin."""
    rotated = (rows.reshape(-1, BLOCK) @ _rotation()).view(rows.shape)
    # Without their sign bits, floats order as integers do, which compare four times as fast.
    largest = (rotated.view(torch.int16) & 0x7FFF).amax(-1, True).view(torch.bfloat16)
    scales = largest.clamp_min_(1e-6) / 126  # not 127, which bf16's rounding could overshoot
    return rotated.div_(scales).round_().to(torch.int8), scales


@cache
def _rotation() -> Tensor:
    return torch.tensor(hadamard(BLOCK) / BLOCK**0.5, dtype=torch.bfloat16)


@torch.no_grad()
def tune_for_inference(module: nn.Module, precision: str) -> None:
    """Swap layers in place."""
    if isinstance(module, PreTrainedModel) and module.config.model_type not in TUNED_FAMILIES:
        return
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if isinstance(child, NewGELUActivation):
            # The exact curve is five times as fast, and differs by less than bf16's rounding.
            setattr(module, name, nn.GELU("tanh" if precision == "fp32" else "none"))
        elif type(child) in (nn.Linear, Conv1D) and _can_pack(child.weight):
            weight = child.weight.T if isinstance(child, Conv1D) else child.weight
            # Outputs that a softmax will read are too sensitive for int8.
            int8 = precision == "int8" and weight.shape[1] % BLOCK == 0 and name != "lm_head"
            bias = None if child.bias is None else child.bias.clone()
            setattr(module, name, (Int8Linear if int8 else PackedLinear)(weight.detach(), bias))
            if weight.nbytes > LARGE_LAYER_BYTES:  # or it stays resident beside its packed copy
                page_out(weight.data_ptr(), weight.nbytes)
        else:
            tune_for_inference(child, precision)


def _can_pack(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.bfloat16 and processor_has("avx512_bf16")
