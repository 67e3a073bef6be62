"""Dropout for processors, where torch's own draws its random numbers one at a time."""

import numpy as np
import torch
from torch import Tensor, nn

LEVELS = 1 << 16


class QuickDropout(nn.Dropout):
    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and inputs.is_cpu and self.p):
            return super().forward(inputs)
        dice = np.random.SFC64(int(torch.randint(1 << 62, ())))  # so that torch's seed governs it
        draws = dice.random_raw(inputs.numel() // 4 + 1).view(np.uint16)[: inputs.numel()]
        kept = torch.from_numpy(draws >= int(self.p * LEVELS)).view(torch.uint8).view(inputs.shape)
        return inputs * kept.to(inputs.dtype) / (1 - self.p)


def quicken_dropout(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is nn.Dropout:
            module.__class__ = QuickDropout
