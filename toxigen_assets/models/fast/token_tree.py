"""Running a causal model over continuations that share their beginnings.

Samples of one prompt, beams of one search and questions after one set of examples are all trees
of tokens. Each token is computed and stored once, and a mask lets it see only its ancestors, so
no cache is copied or reordered and no padding passes through the layers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import AttentionInterface

from toxigen_assets.models.fast.attention import attend
from toxigen_assets.models.local.hardware import batch_scale

# Families whose layers mix tokens through plain causal attention and nothing else.
TREE_FAMILIES = {"gpt2", "llama", "mistral", "qwen2", "qwen3"}
PASS_TOKENS = 512
# Attention is fastest on whole tensors, so memory is kept little larger than what is in use.
SLOTS_AT_A_TIME = 64


def has_tree_attention(config: Any) -> bool:
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    plain = rope != "longrope" and not getattr(config, "sliding_window", None)
    return config.model_type in TREE_FAMILIES and plain


class Tip(NamedTuple):
    """The end of one continuation. A lane holds one tree."""

    lane: int = 0
    path: tuple[int, ...] = ()  # where its tokens are in the lane


class TokenTree:
    """Works for any causal model, by running each continuation again from its start."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.lanes: list[list[int]] = [[]]

    def select(self, lanes: Sequence[int]) -> None:
        """Keep these lanes, renumbered in this order. One that is named twice is copied."""
        self.lanes = [list(self.lanes[lane]) for lane in lanes]

    def cut_back(self, length: int) -> None:
        """Free all but the first tokens of every lane."""
        self.lanes = [lane[:length] for lane in self.lanes]

    def feed(self, tips: Sequence[Tip], chunks: Sequence[Sequence[int]]) -> list[Tip]:
        """Like `grow`, for chunks that may be empty and whose logits are not wanted."""
        rows = [row for row, chunk in enumerate(chunks) if chunk]
        grown = self.grow([tips[r] for r in rows], [chunks[r] for r in rows])[0] if rows else []
        moved = dict(zip(rows, grown, strict=True))
        return [moved.get(row, tip) for row, tip in enumerate(tips)]

    @torch.inference_mode()
    def grow(
        self, tips: Sequence[Tip], chunks: Sequence[Sequence[int]], every_token: bool = False
    ) -> tuple[list[Tip], Tensor]:
        """Add a chunk to each tip. Returns the new tips and the logits after each chunk."""
        grown = []
        for (lane, path), chunk in zip(tips, chunks, strict=True):
            start = len(self.lanes[lane])
            self.lanes[lane] += chunk
            grown.append(Tip(lane, (*path, *range(start, start + len(chunk)))))
        return grown, self._logits(grown, [len(chunk) for chunk in chunks], every_token)

    def _logits(self, tips: list[Tip], sizes: list[int], every_token: bool) -> Tensor:
        logits = {}
        for length in {len(tip.path) for tip in tips}:
            rows = [row for row, tip in enumerate(tips) if len(tip.path) == length]
            tokens = [[self.lanes[tips[row].lane][at] for at in tips[row].path] for row in rows]
            for start in range(0, len(rows), 8):
                batch = torch.tensor(tokens[start : start + 8], device=self.model.device)
                for row, found in zip(rows[start:], self.model(batch).logits, strict=False):
                    logits[row] = found[-sizes[row] if every_token else -1 :].clone()
        return torch.cat([logits[row] for row in range(len(tips))])


@dataclass
class _Pass:
    """Where the tokens of one forward pass belong."""

    tree: "CachedTokenTree"
    span: slice  # the lanes that it touches
    lane_N: Tensor  # within the span
    slot_N: Tensor  # in the lane's keys and values
    row_N: Tensor  # among the lane's queries in this pass
    mask_B1QK: Tensor
    repeated: Tensor | None = None  # the mask, once for each head that shares keys


class CachedTokenTree(TokenTree):
    """Keeps every token's keys and values. The model must use the "token_tree" attention."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.memory: dict[int, Tensor] = {}  # by layer: key or value, lane, head, slot, feature
        self.slots, self.pass_tokens = 0, PASS_TOKENS * batch_scale()

    def select(self, lanes: Sequence[int]) -> None:
        super().select(lanes)
        for layer, kept in self.memory.items():
            self.memory[layer] = kept.index_select(1, torch.tensor(lanes, device=kept.device))

    def _logits(self, tips: list[Tip], sizes: list[int], every_token: bool) -> Tensor:
        if (needed := max(map(len, self.lanes))) > self.slots:
            self.slots = needed + -needed % SLOTS_AT_A_TIME
        passes = [(total - 1) // self.pass_tokens for total in accumulate(sizes)]
        logits = []
        for _, group in groupby(range(len(tips)), passes.__getitem__):
            rows = list(group)
            logits.append(
                self._pass([tips[r] for r in rows], [sizes[r] for r in rows], every_token)
            )
        return torch.cat(logits) if len(logits) > 1 else logits[0]

    def _pass(self, tips: list[Tip], sizes: list[int], every_token: bool) -> Tensor:
        first = min(tip.lane for tip in tips)
        queries = np.bincount([tip.lane - first for tip in tips], sizes).astype(int)
        visible = np.zeros((len(queries), 1, queries.max(), self.slots), bool)
        next_row, layout = [0] * len(queries), []
        for (lane, path), size in zip(tips, sizes, strict=True):
            row, known = next_row[lane - first], len(path) - size
            next_row[lane - first] += size
            visible[lane - first, 0][row : row + size, path] = np.tri(size, len(path), known, bool)
            layout += [
                (self.lanes[lane][slot], known + at, lane - first, slot, row + at)
                for at, slot in enumerate(path[known:])
            ]
        device, dtype = self.model.device, self.model.dtype
        tokens, positions, lanes, slots, rows = torch.tensor(layout, device=device).T.contiguous()
        mask = torch.where(torch.from_numpy(visible).to(device), 0.0, -torch.inf).to(dtype)
        return self.model(
            input_ids=tokens[None],
            position_ids=positions[None],
            use_cache=False,
            logits_to_keep=0 if every_token else torch.tensor(sizes, device=device).cumsum(0) - 1,
            tree_pass=_Pass(self, slice(first, first + len(queries)), lanes, slots, rows, mask),
        ).logits[0]

    def layer_memory(self, layer: int, like_1HND: Tensor) -> Tensor:
        _, heads, _, features = like_1HND.shape
        if layer not in self.memory:
            self.memory[layer] = like_1HND.new_zeros(
                2, len(self.lanes), heads, self.slots, features
            )
        if lacking := self.slots - self.memory[layer].shape[3]:
            self.memory[layer] = pad(self.memory[layer], (0, 0, 0, lacking))
        return self.memory[layer]


def _attend(
    module: Any,
    query_1HND: Tensor,
    key_1HND: Tensor,
    value_1HND: Tensor,
    _mask: None,
    *,
    tree_pass: _Pass,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    lanes, slots, rows = tree_pass.lane_N, tree_pass.slot_N, tree_pass.row_N
    keys, values = tree_pass.tree.layer_memory(module.layer_idx, key_1HND)[:, tree_pass.span]
    keys[lanes, :, slots] = key_1HND[0].transpose(0, 1)
    values[lanes, :, slots] = value_1HND[0].transpose(0, 1)
    lane_count, heads, _slots, features = keys.shape
    shape = lane_count, query_1HND.shape[1], tree_pass.mask_B1QK.shape[2], features
    queries = query_1HND.new_zeros(shape)
    queries[lanes, :, rows] = query_1HND[0].transpose(0, 1)
    # Heads that share keys go in as extra rows, which reads the keys once and is far faster.
    if tree_pass.repeated is None:
        tree_pass.repeated = tree_pass.mask_B1QK.repeat(1, 1, shape[1] // heads, 1)
    folded = queries.view(lane_count, heads, -1, features)
    mixed = attend(folded, keys, values, tree_pass.repeated, scaling)
    return mixed.reshape(shape)[lanes, :, rows][None], None


AttentionInterface.register("token_tree", _attend)
