"""Choosing the device, the precision and the size of batches."""

import torch


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def batch_scale() -> int:
    """How many times a processor's batch the device takes: one for each 2 GB free, up to 32."""
    kind = best_device().type
    if kind == "cuda":
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        free = torch.cuda.mem_get_info()[0] + cached
    elif kind == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        return 1
    return min(max(1, free >> 31), 32)


def processor_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


def choose_precision(wanted: str) -> str:
    """Emulated bf16 or int8 is slower than fp32, so `auto` and `int8` need native support."""
    if wanted in ("fp32", "bf16"):
        return wanted
    device = best_device()
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    if device.type != "cpu" or not processor_has("avx512_bf16"):
        return "fp32"
    return "int8" if wanted == "int8" and processor_has("avx512_vnni") else "bf16"


def choose_dtype(wanted: str) -> torch.dtype:
    return torch.float32 if choose_precision(wanted) == "fp32" else torch.bfloat16
