"""Every scheme, and a hybrid with its controls, trained to recall in 64 tokens, tested to 4,096."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from operator import itemgetter

import torch
from torch import Tensor

from experiments import hybrid, scoring
from experiments import recall_task as task
from experiments.experiment import Experiment, Row, Tolerance
from experiments.model import SCHEMES, Architecture, Transformer
from experiments.training import SEEDS, Recipe, train

MODELS: dict[str, type[Transformer]] = {
    **SCHEMES,
    "hybrid": hybrid.Hybrid,
    "hybrid, no window": hybrid.NoWindow,
    "hybrid, global rope": hybrid.GlobalRope,
}
LENGTHS = (64, 128, 256, 1024, 4096)
ARCHITECTURE = Architecture(layers=2, width=32, heads=2, learned_rows=LENGTHS[-1])
# Finding the token after a key is learned far sooner on short inputs, so training starts there.
# Each stage is repeated until the model has learned it, or at most this many times.
STAGES = (
    (Recipe(length=14, batch=32, steps=300, warmup=20, rate=5e-3, final_rate=5e-3), 5),
    (Recipe(length=32, batch=16, steps=100, warmup=20, rate=5e-3, final_rate=5e-3), 3),
    (Recipe(length=64, batch=8, steps=250, warmup=20, rate=5e-3, final_rate=5e-4), 3),
)
LEARNED = 0.95  # the share of the validation questions
VALIDATION_EXAMPLES, TEST_EXAMPLES = 64, 32
VALIDATION_SEED, TEST_SEED = 1000, 2000  # training draws its batches from seeds below these


def examples(count: int, length: int, seed: int) -> Tensor:
    return task.examples(count, length, torch.Generator().manual_seed(seed))


def learn(model: Transformer, seed: int, stages: Sequence[tuple[Recipe, int]]) -> Row:
    """Trains the model, and reports its steps and its last validation score at each stage."""
    steps, scores = [], []
    for stage, (recipe, most) in enumerate(stages):
        validation = examples(VALIDATION_EXAMPLES, recipe.length, VALIDATION_SEED)
        done, score = 0, 0.0
        while score < LEARNED and done < most:
            batches = 100 * seed + 10 * stage + done
            for _ in train(model, recipe, batches, task.answer_loss, task.examples):
                pass
            done, score = done + 1, task.is_right(model, validation).double().mean().item()
        steps.append(done * recipe.steps)
        scores.append(round(score, 4))
    return {"steps": steps, "validation": scores}


def score(model: Transformer, batch: Tensor) -> Row:
    """Counts by the distance to the value, in quarters of the input, the nearest first."""
    length, window = batch.shape[1] - task.PAIRS, STAGES[-1][0].length
    quarters = 4 * task.distances(batch) // length
    return {
        "length": length,
        "asked": quarters.flatten().bincount(minlength=4).tolist(),
        "right": quarters[task.is_right(model, batch)].bincount(minlength=4).tolist(),
        "right_cropped": int(task.is_right(model, batch[:, length - window :]).sum()),
    }


def measure(scheme: str, seed: int) -> list[Row]:
    model = MODELS[scheme](ARCHITECTURE, seed, task.VOCABULARY)
    run = {"scheme": scheme, "seed": seed, **learn(model, seed, STAGES)}
    return [run | score(model, examples(TEST_EXAMPLES, n, TEST_SEED + seed)) for n in LENGTHS]


def miniature(scheme: str) -> Row:
    model = MODELS[scheme](ARCHITECTURE, 0, task.VOCABULARY)
    learn(model, 0, [(replace(recipe, batch=2, steps=2, warmup=1), 1) for recipe, _ in STAGES])
    batch = examples(4, 128, TEST_SEED)
    return score(model, batch) | {"logits": scoring.last_logits(model, batch[0, : -task.PAIRS])}


def settings() -> dict[str, object]:
    return {
        "schemes": list(MODELS),
        "architecture": asdict(ARCHITECTURE),
        "window": hybrid.WINDOW,
        "task": {"pairs": task.PAIRS, "keys": task.KEYS, "values": task.VALUES},
        "stages": [asdict(recipe) | {"most_repeats": most} for recipe, most in STAGES],
        "learned": LEARNED,
        "lengths": LENGTHS,
        "examples": {"validation": VALIDATION_EXAMPLES, "test": TEST_EXAMPLES},
        "seeds": SEEDS,
        "example_seeds": {"validation": VALIDATION_SEED, "test": TEST_SEED},
    }


def tolerances(row: Row) -> dict[str, Tolerance]:
    """This training is chaotic, even in float64, so another CPU acts much like another seed.

    Moving every initial weight to the next float changed a quarter's count, of about 32, by up to
    2 for ALiBi and the hybrid. For the models that fail on long inputs, it changed by up to 6 at
    the training length and 17 beyond it.
    """
    holds, trained = row["scheme"] in ("alibi", "hybrid"), row["length"] == LENGTHS[0]
    return {
        "steps": Tolerance(300),  # one repeat of a stage
        "validation": Tolerance(0.1),
        "right": Tolerance(4 if holds else 10 if trained else 22),
        "right_cropped": Tolerance(16),
    }


EXPERIMENT = Experiment(
    settings=settings,
    units=[{"scheme": scheme, "seed": seed} for scheme in MODELS for seed in SEEDS],
    measure=measure,
    tolerances=tolerances,
    arm=itemgetter("scheme"),
    miniatures=lambda: {scheme: miniature(scheme) for scheme in MODELS},
    miniature_tolerances={
        "logits": Tolerance(2e-4),
        "right": Tolerance(1),
        "right_cropped": Tolerance(1),
    },
)
