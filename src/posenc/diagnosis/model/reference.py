"""The comparison with a reference, and the search for a mistake that explains a difference."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from torch import Tensor

from posenc.diagnosis.findings import CallFailed, Finding, Kind, Note, NotProbed, Probed, Problem
from posenc.diagnosis.model.calls import Model, gaps
from posenc.diagnosis.model.mistakes import Mistake
from posenc.diagnosis.model.passes import Passes
from posenc.diagnosis.model.rounding import Tolerance
from posenc.diagnosis.report import percent

_CLOSER = 0.7  # rounding alone does not bring a mean gap down to this share of another


@dataclass(frozen=True)
class Trial:
    """The reference with some mistakes made on purpose, against the model."""

    parts: dict[Kind, str]
    gaps: dict[int, Tensor]  # by the length of the pass
    agrees: bool

    @property
    def mean_gap(self) -> float:
        return self.gaps[max(self.gaps)].mean().item()

    @property
    def words(self) -> str:
        return " and ".join(self.parts.values())


def run_reference(reference: Model, lengths: list[int]) -> tuple[Passes, list[Finding]]:
    """A pass of each length, as far as the reference goes."""
    theirs: Passes = {}
    found: list[Finding] = []
    try:
        for length in lengths:
            theirs[length] = reference(reference.random_tokens(1, length))
    except CallFailed as failure:
        if not theirs:
            raise
        found += [Note(failure), NotProbed(f"the reference past {max(theirs):,} tokens")]
    return theirs, [*found, Probed(f"passes of up to {max(theirs):,} tokens against the reference")]


def compare(
    own: Passes, theirs: Passes, tolerance: Tolerance, mistakes: Sequence[Mistake] = ()
) -> Trial:
    found = {length: gaps(own[length], theirs[length]) for length in theirs}
    agrees = all(tolerance.first_beyond(gap) is None for gap in found.values())
    return Trial({k: v for each in mistakes for k, v in each.parts.items()}, found, agrees)


def search(
    reference: Model, own: Passes, tolerance: Tolerance, options: list[list[Mistake]]
) -> list[Trial]:
    """Try each option, from the shortest pass up to the first that differs."""
    trials = []
    for mistakes in options:
        # A call fails if this family cannot make that mistake.
        with suppress(CallFailed), ExitStack() as stack:
            for mistake in mistakes:
                stack.enter_context(mistake.made())
            theirs = {}
            for length in sorted(own):
                theirs[length] = reference(reference.random_tokens(1, length))
                if not (trial := compare(own, theirs, tolerance, mistakes)).agrees:
                    break
            trials.append(trial)
    return trials


def best_of(trials: list[Trial]) -> Trial | None:
    """The trial with the fewest mistakes that agrees, unless another is clearly closer."""
    best = None
    for trial in sorted(trials, key=lambda trial: len(trial.parts)):
        if trial.agrees:
            margin = 1 if best and len(best.parts) == len(trial.parts) else _CLOSER
            if best is None or trial.mean_gap < margin * best.mean_gap:
                best = trial
    return best


def describe_agreement(plain: Trial, trials: list[Trial]) -> list[Finding]:
    """Say which mistakes would have passed too, since the agreement does not rule them out."""
    hidden = [
        trial.words
        for trial in trials
        if trial.agrees and len(trial.parts) == 1 and _CLOSER * trial.mean_gap <= plain.mean_gap
    ]
    if not hidden:
        return []
    note = (
        f"The reference matches as well with {', or with '.join(hidden)}, so that is not ruled "
        "out. A longer input (length=), or float32, may tell them apart."
    )
    return [Note(note), NotProbed("the mistakes that the reference matches as well")]


def blame(plain: Trial, best: Trial, trials: list[Trial]) -> list[Finding]:
    """One problem for each part of the mistake that reproduces the model's logits."""
    evidence = (
        f"The logits differ from the reference's by {percent(plain.mean_gap)} on average. They "
        f"match once the reference is run with {best.words}."
    )
    rivals = [
        trial.words
        for trial in trials
        if trial.agrees
        and len(trial.parts) == len(best.parts)
        and trial.parts.keys() != best.parts.keys()
        and _CLOSER * trial.mean_gap <= best.mean_gap
    ]
    if rivals:
        evidence += f" They match with {', or with '.join(rivals)} too."
    return [Problem(kind, evidence) for kind in best.parts]


def describe_mismatch(
    plain: Trial, tolerance: Tolerance, trials: list[Trial], window: int | None, switch: int | None
) -> list[Finding]:
    """No mistake explains the difference, so say where it starts."""
    starts = {length: tolerance.first_beyond(gap) for length, gap in plain.gaps.items()}
    length, first = next((length, first) for length, first in starts.items() if first is not None)
    evidence = (
        f"In a pass of {length:,} tokens its logits leave the reference's at position {first:,}, "
        f"and differ by up to {percent(plain.gaps[length].max())}."
    )
    if window and window - 1 <= first <= window + 2:
        return [Problem(Kind.WINDOW, f"{evidence} The reference has a window of {window:,} keys.")]
    if switch and length <= switch < max(starts) and starts[max(starts)] is None:
        hint = f"Past {switch:,} tokens they agree, as when the long factors are always used."
        fix = f"Use the long factors exactly when the input itself has more than {switch:,} tokens."
        return [Problem(Kind.SCALING, f"{evidence} {hint}", fix, "clinic/decay/#long-factors")]
    if first == 0:
        hint = (
            "No rotation has an effect there, so look at the weights, the norms and the order of "
            "grouped heads."
        )
    elif tried := dict.fromkeys(kind for trial in trials for kind in trial.parts):
        hint = f"None of the mistakes that were tried reproduces that ({', '.join(tried)})."
    else:
        hint = "No cause was looked for, as that needs a RoPE model of transformers as reference."
    return [Problem(Kind.MISMATCH, f"{evidence} {hint}")]
