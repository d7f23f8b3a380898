import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["tools.testing.plugin"]


def pytest_collection_finish():
    gc.freeze()  # what the test files imported stays, so the collector need not visit it


@pytest.fixture(scope="session")
def checkpoint():
    """`checkpoint(name, revision)` is the model's local folder, or a skip if the hub refuses."""

    def download(name, revision):
        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(
                name,
                revision=revision,
                allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"],
                ignore_patterns=["*/*"],
            )
        except Exception as error:
            pytest.skip(f"{name} could not be downloaded ({type(error).__name__})")
        return Path(folder)

    return download


@pytest.fixture(scope="session")
def built_site(pytestconfig, tmp_path_factory):
    """The folder that POSENC_SITE names, or else a new strict build."""
    if folder := os.environ.get("POSENC_SITE"):
        return Path(folder).resolve()
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True)
    return folder
