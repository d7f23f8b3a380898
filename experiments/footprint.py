"""The time and the peak memory of `posenc evaluate`, each run in a process with one thread."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import torch

from experiments import perplexity, record, retrieval

_ONE_LONG_INPUT = "--lengths 8192 --scalings none --samples 1"
RUNS = [
    (perplexity.SETTINGS, ""),
    (perplexity.SETTINGS, _ONE_LONG_INPUT),
    (retrieval.SETTINGS, _ONE_LONG_INPUT),
]


def measure(arguments: list[str]) -> record.Row:
    """`printed` is what the command prints, less its last line, which names the folder."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "posenc", "evaluate", *arguments, "--out", folder]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
            assert process.stdout is not None
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "seconds": round(time.perf_counter() - began),
        "peak_bytes": usage.ru_maxrss * unit,
        "printed": printed.rpartition("\n\n")[0],
    }


def main() -> None:
    import transformers  # noqa: F401  (so that the record names its version)

    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")  # for the runs
    torch.set_num_threads(1)  # for the record
    rows = []
    for settings, flags in RUNS:
        arguments = [settings["model"], "--revision", settings["revision"], *flags.split()]
        rows.append({"model": settings["model"], "flags": flags, **measure(arguments)})
    revisions = {settings["model"]: settings["revision"] for settings, _ in RUNS}
    seconds = sum(row["seconds"] for row in rows)
    record.save("footprint", {"revisions": revisions}, rows, seconds=seconds)


if __name__ == "__main__":
    main()
