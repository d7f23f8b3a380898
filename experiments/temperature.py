"""Sharper and flatter attention in pythia-70m, on the inputs of the remapping experiment."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from experiments import long_input
from experiments.attention import Edit
from experiments.experiment import Row
from experiments.long_input import MINIATURE, Arm, Sizes, make_input
from experiments.remapping import rerope, scaled
from posenc import Yarn


def scores_times(factor: Callable[[Tensor], Tensor | float]) -> Edit:
    """Multiplies every score of a query by `factor` of the number of keys that it sees."""

    def edit(layer: int, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        keys_seen = torch.arange(1, k.shape[2] + 1)[-q.shape[2] :, None]
        return q * factor(keys_seen), k

    return edit


def llama4_factor(keys_seen: Tensor, floor_scale: int) -> Tensor:
    return 1 + 0.1 * torch.log1p(keys_seen // floor_scale)


def _yarn(sizes: Sizes, power: int) -> dict[str, Any]:
    """YaRN's frequencies, with the whole score multiplied by a power of its attention factor."""
    factor = Yarn(sizes.factor, sizes.training_length).gain ** power
    frequencies = scaled(Yarn(sizes.factor, sizes.training_length, attention_factor=1))
    return frequencies | {"edit": scores_times(lambda keys_seen: factor)}


def _rerope_llama4(sizes: Sizes) -> dict[str, Any]:
    edit = scores_times(lambda keys_seen: llama4_factor(keys_seen, sizes.training_length))
    return rerope(sizes) | {"edit": edit}


ARMS: dict[str, Arm] = {
    "yarn, flatter": lambda sizes: _yarn(sizes, -2),
    "yarn, no factor": lambda sizes: _yarn(sizes, 0),
    "yarn, sharper": lambda sizes: _yarn(sizes, 2),
    "rerope, llama4": _rerope_llama4,
}


def measure(arm: str, seed: int) -> list[Row]:
    sizes = Sizes()
    return [long_input.row(arm, ARMS[arm], *make_input(seed, sizes.text, sizes.scored), sizes)]


def miniatures() -> dict[str, Row]:
    source = long_input.miniature_input()
    return {arm: long_input.row(arm, swap, *source, MINIATURE) for arm, swap in ARMS.items()}


EXPERIMENT = long_input.experiment(ARMS, measure, miniatures)
