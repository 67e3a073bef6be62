"""The state of unfinished training, kept so that a killed run can resume."""

from collections import defaultdict
from pathlib import Path

import torch
import xxhash
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from toxigen_assets.progress import log
from toxigen_assets.storage.artifacts import Artifact


def save(path: Path, step: int, parameters: list[Tensor], optimizer: Optimizer) -> None:
    tensors = {"step": torch.tensor(step)}
    for index, parameter in enumerate(parameters):
        for name, tensor in {"value": parameter, **optimizer.state[parameter]}.items():
            tensors[f"{index}.{name}"] = tensor.detach().cpu().contiguous()
    with Artifact(path).replacing() as draft:
        save_file(tensors | {"checksum": _checksum(tensors)}, draft)


@torch.no_grad()
def restore(path: Path, parameters: list[Tensor], optimizer: Optimizer) -> int:
    """Returns the step to go on from."""
    try:
        tensors = load_file(path)
    except SafetensorError:
        tensors = {}
    if not tensors.pop("checksum", torch.empty(0)).equal(_checksum(tensors)):
        log.warning(f"{path} is damaged, so this training starts again.")
        return 0
    step, state = int(tensors.pop("step")), defaultdict[int, dict[str, Tensor]](dict)
    for key, tensor in tensors.items():
        index, name = key.split(".")
        state[int(index)][name] = tensor.clone()
    for at, parameter in enumerate(parameters):
        parameter.copy_(state[at].pop("value"))
    stepped = {at: moments for at, moments in state.items() if moments}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": stepped})
    return step


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    hasher = xxhash.xxh3_128()
    for name in sorted(tensors):
        hasher.update(name.encode())
        hasher.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return torch.tensor(list(hasher.digest()))
