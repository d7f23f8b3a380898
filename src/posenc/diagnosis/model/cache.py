"""Probes of the KV cache: tokens sent a few at a time must give the logits of one full pass."""

from itertools import accumulate, pairwise

import torch
from torch import Tensor

from posenc.diagnosis.findings import Finding, Kind, Probed, Problem
from posenc.diagnosis.model.calls import Model, gaps
from posenc.diagnosis.model.passes import just_under
from posenc.diagnosis.model.rounding import Tolerance
from posenc.diagnosis.report import percent


def check_decoding(model: Model, length: int, tolerance: Tolerance) -> list[Finding]:
    """Token by token from the start, and after a short prompt."""
    for sizes in ([1] * min(length, 40), [4] + [1] * (min(length, 16) - 4)):
        if evidence := _compare(model, sizes, tolerance):
            return [_name_decoding_fault(model, tolerance, evidence)]
    return [Probed("decoding token by token against a full pass")]


def check_chunks(model: Model, length: int, tolerance: Tolerance) -> list[Finding]:
    """Several tokens after a cache, as in chunked prefill and speculative decoding."""
    sizes = _sizes([3, 6, 8, 15, 19], min(length, 32))
    if not (evidence := _compare(model, sizes, tolerance)):
        return [Probed("chunks after a cache")]
    evidence += " Single tokens after a cache are right."
    if _same_chunk_after_other_tokens(model, tolerance):
        return [Problem(Kind.CACHE_MASK, f"{evidence} A chunk does not see the end of the cache.")]
    if _chunk_sees_later_tokens(model, tolerance):
        return [Problem(Kind.CACHE_MASK, f"{evidence} In a chunk, tokens see later ones.")]
    return [Problem(Kind.CACHE, evidence)]


def check_long_cache(
    model: Model, whole: Tensor, tolerance: Tolerance, chunks: bool
) -> list[Finding]:
    """Decoding after a long prompt, then across each power of two, where blocks and windows end."""
    length = whole.shape[1]
    tail = list(range(length - min(16, length // 2), length))
    powers = [2**k + step for k in range(4, length.bit_length()) for step in range(-2, 3)]
    for starts in (tail, [*powers, *tail[-4:]])[: 1 + chunks]:
        if evidence := _compare(model, _sizes(starts, length), tolerance, whole):
            return [Problem(Kind.CACHE, f"{evidence} Short requests are right.")]
    return [Probed(f"the cache up to {length:,} tokens")]


def check_scaled_cache(model: Model, whole: Tensor, tolerance: Tolerance) -> list[Finding]:
    """The cached calls that stay exact under a scaling that follows the length.

    The first key is not rotated, so it never goes stale. Nor do the others, between two lengths
    that have the same frequencies.
    """
    length, near = whole.shape[1], just_under(whole.shape[1])
    requests = [[1, length - 1]]
    unchanged = (
        tolerance.first_beyond(gaps(model(model.random_tokens(1, near)), whole[:, :near])) is None
    )
    if unchanged and not tolerance.coarse:
        requests.append(_sizes([near, near + 1, near + 2], length))
    wide = Tolerance(4 * tolerance.run, 4 * tolerance.single)  # stale keys magnify a small change
    for sizes in requests:
        if evidence := _compare(model, sizes, wide, whole):
            fix = "Choose the frequencies from the whole length, cached tokens included."
            return [Problem(Kind.CACHE, f"{evidence} Stale keys do not explain that.", fix)]
    return []


def _sizes(starts: list[int], length: int) -> list[int]:
    edges = sorted({0, length, *(start for start in starts if start < length)})
    return [stop - start for start, stop in pairwise(edges)]


def _compare(
    model: Model, sizes: list[int], tolerance: Tolerance, whole: Tensor | None = None
) -> str | None:
    """The evidence, if calls of these sizes differ from the `whole` pass."""
    tokens = model.random_tokens(1, sum(sizes))
    gap = gaps(model(tokens) if whole is None else whole, model(tokens, sizes))
    if (first := tolerance.first_beyond(gap)) is None:
        return None
    size, stop = next(
        call for call in zip(sizes, accumulate(sizes), strict=True) if call[1] > first
    )
    call = "one token" if size == 1 else f"{size:,} tokens"
    return (
        f"With a cache, the logits differ from those of a full pass by up to {percent(gap.max())}. "
        f"They first differ at position {first:,}, in a call that adds {call} to a cache of "
        f"{stop - size:,}."
    ) + (gap.max().item() < 0.01) * (
        " A cache that is stored in fewer bits can do that much: if yours is, pass tolerance=."
    )


def _differ(a: Tensor, b: Tensor, tolerance: Tolerance) -> bool:
    return bool(gaps(a, b).max() > tolerance.run)


def _change(model: Model, tokens: Tensor, position: int) -> Tensor:
    changed = tokens.clone()
    changed[:, position] = (changed[:, position] + 1) % model.vocabulary
    return changed


def _same_chunk_after_other_tokens(model: Model, tolerance: Tolerance, size: int = 2) -> bool:
    """Whether the call after a prompt of four ignores the prompt's last token."""
    tokens = model.random_tokens(1, 4 + size)
    a, b = (model(each, [4, size])[:, 4:] for each in (tokens, _change(model, tokens, 3)))
    return not _differ(a, b, tolerance)


def _chunk_sees_later_tokens(model: Model, tolerance: Tolerance) -> bool:
    tokens = model.random_tokens(1, 6)
    a, b = (model(each, [3, 3])[:, :5] for each in (tokens, _change(model, tokens, 5)))
    return _differ(a, b, tolerance)


def _name_decoding_fault(model: Model, tolerance: Tolerance, evidence: str) -> Problem:
    if _same_chunk_after_other_tokens(model, tolerance, size=1):
        return Problem(Kind.CACHE_MASK, f"{evidence} A new token does not see the one before it.")
    # The first key has position 0, so rotating it twice or not at all is harmless: if the second
    # token is wrong already, its own position is to blame. And if it is given position 0, a copy
    # of the first token gets the first token's logits, whatever the positional encoding.
    pairs = [row[None] for row in model.random_tokens(4, 2)]
    whole, stepped = (torch.cat([model(row, sizes) for row in pairs]) for sizes in ([2], [1, 1]))
    copies = model(pairs[0][:, [0, 0]], [1, 1])
    if _differ(whole, stepped, tolerance) and not _differ(copies[:, :1], copies[:, 1:], tolerance):
        hint = "Even the second token goes wrong, which suggests that it gets the wrong position."
        return Problem(Kind.OFFSET_LOST, f"{evidence} {hint}")
    return Problem(Kind.CACHE, evidence)
