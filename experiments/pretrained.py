"""Loads a pinned checkpoint, picks documents for it, and scores their last tokens."""

from copy import deepcopy
from functools import cache
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from experiments._checkpoints import REVISIONS
from posenc.evaluation import texts


@cache
def load(name: str) -> Any:
    model: Any = AutoModelForCausalLM.from_pretrained(
        name, revision=REVISIONS[name], dtype=torch.float32
    )
    return model.eval().requires_grad_(False)


def tiny(model_type: str, length: int, **settings: Any) -> tuple[Any, Tensor]:
    """For miniatures: a random model whose weights are large enough to show, and tokens for it."""
    sizes = {"vocab_size": 50, "hidden_size": 128, "intermediate_size": 32, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "bos_token_id": 0, "eos_token_id": 0}
    config = AutoConfig.for_model(model_type, initializer_range=0.15, **sizes | settings)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
        return model.eval().requires_grad_(False), torch.randint(50, (length,))


def rounded(values: Tensor, digits: int) -> Any:
    """A number, or nested lists of numbers, that are short in a result file."""
    return values.double().round(decimals=digits).tolist()


@cache
def tokenizer(name: str) -> Any:
    return AutoTokenizer.from_pretrained(name, revision=REVISIONS[name])


def openings(name: str, count: int, length: int) -> dict[str, Tensor]:
    """The first `length` tokens of the longest addresses, one per president, by address.

    These are the documents of `posenc evaluate`.
    """

    def encode(text: str) -> list[int]:
        opening = text[: 8 * length + 256]  # a token has about five characters
        return list(tokenizer(name)(opening, add_special_tokens=False, verbose=False)["input_ids"])

    text = texts.default(encode, length, count)
    return dict(zip(text.addresses, torch.tensor(text.samples), strict=True))


def prefill(model: Any, tokens: Tensor, past: Any = None) -> Any:
    """The cache after `(T,)` tokens, which follow the cache `past`. That is left as it was."""
    return model.base_model(tokens[None], cache=deepcopy(past), use_cache=True).cache


def last_losses(model: Any, tokens: Tensor, scored: int, past: Any = None) -> Tensor:
    """The loss of each of the last `scored` of `(T,)` tokens, which follow the cache `past`.

    The last token is only a target, so the model reads T - 1. `past` is left as it was.
    """
    hidden = model.base_model(tokens[None, :-1], cache=deepcopy(past), use_cache=past is not None)
    logits = model.get_output_embeddings()(hidden.last_hidden_state[0, -scored:])
    return torch.nn.functional.cross_entropy(logits, tokens[-scored:], reduction="none")


def document(name: str, index: int, length: int) -> tuple[str, Tensor]:
    """One of the `openings`, with its address."""
    return list(openings(name, index + 1, length).items())[index]
