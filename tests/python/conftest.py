"""The tests use the checkout's build, its English model, and the demo's corpus."""

import csv
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "api/python"))

import drover  # noqa: E402


class Project:
    root = ROOT
    fixture = ROOT / "tests/fixtures/0.1.0"
    prompts = ROOT / "build/demo/corpus/allison"
    rate = 8000

    def prompt(self, name):
        with wave.open(str(self.prompts / f"{name}.wav")) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return samples, (self.prompts / f"{name}.lab").read_text()

    def write(self, path, samples, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path.with_suffix(".wav")), "wb") as file:
            file.setparams((1, 2, self.rate, 0, "NONE", ""))
            file.writeframes(samples.tobytes())
        path.with_suffix(".lab").write_text(text)

    def run(self, *arguments):
        done = subprocess.run([ROOT / "build/drover", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def table(self, path):
        with open(path) as file:
            return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="session")
def project():
    return Project()


@pytest.fixture(scope="session")
def english():
    return drover.Aligner("english", device="cpu")
