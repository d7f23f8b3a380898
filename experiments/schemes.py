"""Six position schemes, trained alike on 64 bytes and tested on 1,024."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from operator import itemgetter

from torch import Tensor

from experiments import corpus, scoring
from experiments.experiment import Experiment, Row, Tolerance
from experiments.model import SCHEMES, Architecture, Learned, Transformer
from experiments.training import SEEDS, Recipe, fit
from posenc import LearnedPE

RECIPE = Recipe()
EDGES = (0, 16, 32, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024)
WINDOWS_PER_DOCUMENT = 4
STRIDE = 16
LOSSES = ("full", "cropped", "by_context")


def measure(scheme: str, seed: int) -> list[Row]:
    model = SCHEMES[scheme](Architecture(), seed)
    fit(model, RECIPE, seed)
    windows = corpus.held_out_windows(WINDOWS_PER_DOCUMENT, EDGES[-1] + 1)
    return [{"scheme": scheme, "seed": seed, **score(model, windows, EDGES)}]


def score(model: Transformer, windows: Tensor, edges: Sequence[int]) -> Row:
    """Loss in nats per byte, in the bins of `edges`."""
    crops = scoring.crop_losses(model, windows, RECIPE.length, STRIDE)
    row: Row = {
        "full": scoring.binned(scoring.full_loss(model, windows), edges),
        "cropped": scoring.binned(scoring.cropped_loss(crops, STRIDE), edges),
        "by_context": [round(x, 4) for x in scoring.loss_by_context(crops, STRIDE).tolist()],
        "windows": len(windows),
        "parameters": sum(weight.numel() for weight in model.parameters()),
    }
    if isinstance(model, Learned):
        row["error_without_spare_rows"] = error_without_spare_rows(model)
    return row


def error_without_spare_rows(model: Learned) -> str:
    """What one byte too many raises once the table is cut to the rows that were trained."""
    table = LearnedPE(RECIPE.length, model.architecture.width)
    table.load_state_dict({"weight": model.learned.weight[: RECIPE.length]})
    try:
        table(model.embedding(corpus.held_out_windows(1, RECIPE.length + 1)))
    except ValueError as error:
        return str(error)
    raise AssertionError("the table accepted a position past its last row")


def settings() -> dict[str, object]:
    return {
        "text": corpus.describe(),
        "architecture": asdict(Architecture()) | {"scheme": list(SCHEMES)},
        "recipe": asdict(RECIPE),
        "seeds": SEEDS,
        "edges": EDGES,
        "windows_per_document": WINDOWS_PER_DOCUMENT,
        "stride": STRIDE,
    }


def miniature(scheme: str) -> Row:
    model = SCHEMES[scheme](Architecture(), seed=0)
    fit(model, replace(RECIPE, batch=2, steps=4, warmup=2), seed=0)
    (window,) = corpus.held_out_windows(WINDOWS_PER_DOCUMENT, EDGES[-1] + 1)[:1]
    losses = score(model, window[None, :129], (0, 64, 128))
    return losses | {"logits": scoring.last_logits(model, window[:-1])}


def tolerances(row: Row) -> dict[str, Tolerance]:
    """Training magnifies rounding. Each is about twice the largest gap that rounding has given.

    To try other CPU kernels, set ATEN_CPU_CAPABILITY or MKL_CBWR. Two of the sinusoid's seeds are
    the most sensitive: moving each initial weight to the next float changes their collapsed loss,
    past the training length, by up to 0.06.
    """
    whole = Tolerance(0.1 if row["scheme"] == "sinusoid" else 0.02)
    return dict.fromkeys(LOSSES, Tolerance(0.02)) | {"full": whole}


EXPERIMENT = Experiment(
    settings=settings,
    units=[{"scheme": scheme, "seed": seed} for scheme in SCHEMES for seed in SEEDS],
    measure=measure,
    tolerances=tolerances,
    arm=itemgetter("scheme"),
    miniatures=lambda: {scheme: miniature(scheme) for scheme in SCHEMES},
    miniature_tolerances=dict.fromkeys((*LOSSES, "logits"), Tolerance(2e-4)),
)
