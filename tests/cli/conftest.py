import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from howsure.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The penguins, and a simulated shop whose columns are spelt as people spell them."""
    shutil.copy(Path(__file__).parents[2] / "examples" / "penguins.csv", tmp_path)
    rng, n = np.random.default_rng(0), 120
    shop = {
        "Net sales": [f"{value:.2f}".replace(".", ",") for value in rng.gamma(2, 10, n)],
        "visits": rng.integers(1, 9, n),
        "store": np.arange(n) % 12 + 1,
        "zip": np.tile(["007", "7"], n // 2),
        "member": rng.choice(["yes", "no"], n),
        "dose": np.tile(["0.5", "2", "10"], n // 3),
        "day": [f"{i % 28 + 1:02}/{i // 28 + 1:02}/2024" for i in range(n)],
        "junk": ["$20/hr", *["1"] * (n - 1)],
    }
    pl.DataFrame(shop).write_csv(tmp_path / "my shop.csv", separator=";")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def howsure(capsys):
    def run(line):
        capsys.readouterr()
        return Run(main(shlex.split(line)), *capsys.readouterr())

    return run
