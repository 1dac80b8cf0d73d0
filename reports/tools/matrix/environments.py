"""Build one environment for each column of the matrix, outside the checkout."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import UsageError

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("CONFORMANCE_ENVS") or _CACHE / "autograd-conformance" / "envs")


@dataclass(frozen=True)
class Environment:
    name: str
    target: str
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return HOME / self.name

    @property
    def _finished(self) -> Path:
        return self.folder / "finished"

    def build(self) -> None:
        if self._finished.exists():
            return
        print(f"building {self.folder}", flush=True)
        if self.conda and not shutil.which("micromamba"):
            raise UsageError(f"{self.name} comes from conda-forge; install micromamba first")
        if self.conda:
            create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
            subprocess.run([*create, "--prefix", self.folder, *self.conda], check=True)
        else:
            subprocess.run([sys.executable, "-m", "venv", self.folder], check=True)
        if self.pip:
            install = ["-m", "pip", "install", "--quiet", *self.pip]
            subprocess.run([self.folder / "bin" / "python", *install], check=True)
        self._finished.touch()


def _from_conda(version: str) -> Environment:
    return Environment(f"torch-{version}", "torch", conda=(f"pytorch-cpu={version}",))


ENVIRONMENTS = (
    Environment("torch-1.0.1", "torch", conda=("python=3.7", "pip"), pip=("torch==1.0.1", "numpy")),
    _from_conda("1.1.0"),
    Environment("torch-1.6.0", "torch", conda=("pytorch=1.6.0=cpu_py38*",)),
    *map(_from_conda, ("1.10.2", "1.13.1", "2.0.0", "2.5.1", "2.8.0")),
    Environment("torch-2.13.0", "torch", pip=("torch==2.13.0", "numpy")),
    _from_conda("2.14.1"),
    # candle takes over `import torch`, so it cannot share an environment with PyTorch.
    Environment("candle", "module:candle", pip=("candle-python==0.1.0a1",)),
    Environment("paddle", "paddle", pip=("paddlepaddle==3.3.1", "setuptools")),
)
