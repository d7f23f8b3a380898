"""ReRoPE and Self-Extend beside the scalings and cropping, at twice pythia-70m's length."""

from typing import Any

from experiments import long_input
from experiments._checkpoints import PYTHIA
from experiments.attention import Band
from experiments.experiment import Row
from experiments.long_input import MINIATURE, Arm, Input, Sizes, make_input
from experiments.pretrained import load
from posenc import Linear, Ntk, Scaling, Yarn, rope_frequencies


def scaled(scaling: Scaling) -> dict[str, Any]:
    """As `transformers` applies it: the attention factor reaches only the features that rotate."""
    model = load(PYTHIA)
    width = 2 * len(model.base_model.rotary_emb.inv_freq)
    omega = rope_frequencies(width, model.config.rope_parameters["rope_theta"], scaling=scaling)
    return {"bands": [Band(gain=scaling.gain**2)], "omega": omega}


def rerope(sizes: Sizes) -> dict[str, Any]:
    w = sizes.window
    return {"bands": [Band(stop=w), Band(start=w, query=lambda m: 0 * m + w, key=lambda n: 0 * n)]}


def self_extend(sizes: Sizes) -> dict[str, Any]:
    w, g = sizes.window, sizes.group
    far = Band(start=w, query=lambda m: m // g + w - w // g, key=lambda n: n // g)
    return {"bands": [Band(stop=w), far]}


ARMS: dict[str, Arm] = {
    "short input": lambda sizes: {},
    "rope": lambda sizes: {},
    "cropped": lambda sizes: {},
    "window": lambda sizes: {"bands": [Band(stop=sizes.window)]},
    "linear": lambda sizes: scaled(Linear(sizes.factor)),
    "ntk": lambda sizes: scaled(Ntk(sizes.factor)),
    "yarn": lambda sizes: scaled(Yarn(sizes.factor, sizes.training_length)),
    "rerope": rerope,
    "self-extend": self_extend,
}


def measure(arm: str, seed: int) -> list[Row]:
    sizes = Sizes()
    # The short input has less speech between the same facts, so that it fits the training length.
    fewer = (sizes.factor - 1) * sizes.training_length if arm == "short input" else 0
    return [_row(arm, *make_input(seed, sizes.text - fewer, sizes.scored), sizes)]


def miniatures() -> dict[str, Row]:
    document, source = long_input.miniature_input()
    return {arm: _row(arm, document, source, MINIATURE) for arm in ARMS}


def _row(arm: str, document: str, source: Input, sizes: Sizes) -> Row:
    source = source.last(sizes.training_length) if arm == "cropped" else source
    return long_input.row(arm, ARMS[arm], document, source, sizes)


EXPERIMENT = long_input.experiment(ARMS, measure, miniatures)
