"""One pass of pythia-70m over a speech with hidden facts: its loss, retrieval and entropy.

The experiments on remapping and on temperature share it, so that their rows can be compared.
"""

import random
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from experiments._checkpoints import PYTHIA, REVISIONS, missing
from experiments.attention import swapped
from experiments.experiment import Experiment, Row, Tolerance
from experiments.pretrained import load, openings, tokenizer
from posenc.evaluation.haystack import Haystack

DOCUMENTS = 3


@dataclass(frozen=True)
class Sizes:
    training_length: int = 2048
    factor: int = 2
    window: int = 512
    group: int = 4
    text: int = 3840
    """The room for the speech and its facts. The questions fill the rest of the input."""
    scored: int = 512
    """The loss is that of the speech's last tokens, without the facts among them."""
    stops: tuple[int, ...] = (128, 256, 512, 1024, 1536, 2048, 2560, 3072, 3584)
    watched: int = 64
    """The entropy is that of this many queries before each stop."""


Arm = Callable[[Sizes], dict[str, Any]]
"""Gives the keyword arguments of `swapped`."""


@dataclass(frozen=True)
class Input:
    tokens: Tensor
    scored: Tensor
    """The places of the tokens whose loss counts."""
    answers: list[Tensor]
    """The places of each answer's tokens, oldest fact first."""
    facts: list[int]
    """The place at which each fact ends."""

    def last(self, count: int) -> "Input":
        cut = len(self.tokens) - count
        answers, facts = [a - cut for a in self.answers], [f - cut for f in self.facts]
        return Input(self.tokens[cut:], self.scored - cut, answers, facts)


@cache
def make_input(seed: int, text: int, scored: int) -> tuple[str, Input]:
    """Speech number `seed` with the facts of `posenc evaluate`, then each fact again, shuffled."""

    def encode(words: str) -> list[int]:
        return list(tokenizer(PYTHIA).encode(words, add_special_tokens=False))

    name, speech = list(openings(PYTHIA, seed + 1, text).items())[seed]
    haystack = Haystack(encode, [], speech.tolist(), seed)
    tokens = haystack.context(text)
    is_speech = torch.tensor(Haystack(encode, [], [-1] * text, seed).context(text)) < 0
    lengths = torch.tensor([len(statement) for statement in haystack.statements])
    facts = (~is_speech).nonzero()[lengths.cumsum(dim=0) - 1, 0].tolist()

    questions = [question for question in haystack.questions if question.task == "retrieval"]
    answers = {}
    for i in random.Random(seed).sample(range(len(questions)), len(questions)):
        tokens += questions[i].prompt
        answers[i] = len(tokens) + torch.arange(len(questions[i].answer))
        tokens += questions[i].answer
    in_order = [answers[i] for i in sorted(answers)]
    return name, Input(torch.tensor(tokens), is_speech.nonzero()[-scored:, 0], in_order, facts)


def read(model: Any, source: Input, swap: dict[str, Any], sizes: Sizes) -> Row:
    """A fact is retrieved if its margin is positive: greedy decoding then writes its last word."""
    stops = [stop for stop in sizes.stops if stop < len(source.tokens)]
    entropies: list[Tensor] = []

    def observe(layer: int, positions: Tensor, weights: Tensor) -> None:
        entropies.append(torch.special.entr(weights).sum(dim=-1).mean())

    states, past, by_stop = [], None, []
    with swapped(model, **swap, observe=observe, observe_last=sizes.watched):
        for start, stop in pairwise([0, *stops, len(source.tokens)]):
            output = model.base_model(source.tokens[None, start:stop], cache=past, use_cache=True)
            past = output.cache
            states.append(output.last_hidden_state[0])
            by_stop.append(round(torch.stack(entropies).mean().item(), 3))
            entropies.clear()

    hidden, head = torch.cat(states), model.get_output_embeddings()
    loss = cross_entropy(head(hidden[source.scored - 1]), source.tokens[source.scored])
    places = torch.cat(source.answers)
    leads = lead(head(hidden[places - 1]), source.tokens[places])
    parts = torch.split(leads, [len(answer) for answer in source.answers])
    margins = [part.min().item() for part in parts]
    return {
        "length": len(source.tokens),
        "loss": round(loss.item(), 4),
        "margins": [round(margin, 3) for margin in margins],
        "distances": [int(a[0]) - f for a, f in zip(source.answers, source.facts, strict=True)],
        "entropy": by_stop[:-1],
    }


def lead(logits: Tensor, targets: Tensor) -> Tensor:
    """By how much each row's target leads the best other token."""
    right = logits.gather(1, targets[:, None])[:, 0]
    return right - logits.scatter(1, targets[:, None], -torch.inf).amax(dim=1)


def row(arm: str, swap: Arm, document: str, source: Input, sizes: Sizes) -> Row:
    return {"arm": arm, "document": document, **read(load(PYTHIA), source, swap(sizes), sizes)}


MINIATURE = Sizes(training_length=24, window=6, scored=8, stops=(24,), watched=8)


def miniature_input() -> tuple[str, Input]:
    """Too short for real facts, so two of the speech's own tokens stand in for an answer."""
    ((name, tokens),) = openings(PYTHIA, 1, MINIATURE.training_length * MINIATURE.factor).items()
    places = torch.arange(len(tokens))
    return name, Input(tokens, places[-MINIATURE.scored :], [places[-2:]], [0])


TOLERANCES = {
    "loss": Tolerance(absolute=0.005),
    "margins": Tolerance(absolute=0.1),
    "entropy": Tolerance(absolute=0.005),
}


def experiment(
    arms: Mapping[str, Arm],
    measure: Callable[[str, int], list[Row]],
    miniatures: Callable[[], dict[str, Row]],
) -> Experiment:
    """Each arm on each document."""
    model = {"model": PYTHIA, "revision": REVISIONS[PYTHIA]}
    return Experiment(
        settings=lambda: {**model, "documents": DOCUMENTS, **asdict(Sizes()), "arms": list(arms)},
        units=[{"arm": arm, "seed": seed} for arm in arms for seed in range(DOCUMENTS)],
        measure=measure,
        tolerances=TOLERANCES,
        arm=lambda row: row["arm"],
        miniatures=miniatures,
        miniature_tolerances=TOLERANCES,
        skip=lambda: missing(PYTHIA),
    )
