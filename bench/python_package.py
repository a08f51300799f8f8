#!/usr/bin/env python3
"""Measures the Python package: its agreement with the program, its speed, threads and memory.

usage: python_package.py CORPUS [MODEL [CALLS]]

CORPUS has 16-bit WAV files of one rate, each with a .lab file, as build/demo/corpus/allison does.
CALLS (10000) is the length of the test of memory. On a host with a GPU, a batch is timed too.
"""

from __future__ import annotations

import csv
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "api/python"))

import drover  # noqa: E402
from drover._files import program  # noqa: E402


class Clip(NamedTuple):
    samples: NDArray[np.int16]
    rate: int
    text: str


def read_clip(path: Path) -> Clip:
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return Clip(samples, file.getframerate(), path.with_suffix(".lab").read_text().strip())


def joined(clips: list[Clip], seconds: float) -> Clip:
    """Takes the clips that still fit, and fills up with the last one's final quiet."""
    rate = clips[0].rate
    left = int(seconds * rate)
    taken = []
    for clip in clips:
        if len(clip.samples) <= left:
            taken.append(clip)
            left -= len(clip.samples)
    quiet = np.resize(taken[-1].samples[-rate // 50 :], left)
    samples = np.concatenate([*(clip.samples for clip in taken), quiet])
    return Clip(samples, rate, " ".join(clip.text for clip in taken))


def misspelt(clip: Clip, count: int) -> Clip:
    """Doubles a letter in the longest words, so that they must be guessed."""
    words = clip.text.split()
    for at in sorted(range(len(words)), key=lambda at: -len(words[at]))[:count]:
        words[at] = words[at][0] + words[at]
    return clip._replace(text=" ".join(words))


def difference_ms(aligner: drover.Aligner, model: str, clip: Clip) -> float:
    with tempfile.TemporaryDirectory() as folder:
        corpus, out = Path(folder, "corpus"), Path(folder, "out")
        corpus.mkdir()
        (corpus / "a.lab").write_text(clip.text)
        with wave.open(str(corpus / "a.wav"), "wb") as file:
            file.setparams((1, 2, clip.rate, 0, "NONE", ""))
            file.writeframes(clip.samples.tobytes())
        command = [program(), "align", str(corpus), str(out), f"--model={model}", "--workers=1"]
        subprocess.run([*command, "--gpu=no"], check=True, capture_output=True)
        with open(out / "phones.tsv") as table:
            theirs = np.array([float(row["end"]) for row in csv.DictReader(table, delimiter="\t")])
    ours = np.array([phone.end for phone in aligner.align(*clip).phones])
    return 1000 * float(np.abs(ours - theirs).max())


def call_seconds(aligner: drover.Aligner, clip: Clip) -> float:
    """Of the processor, which on an idle host is also by the clock."""
    start = time.process_time()
    aligner.align(*clip)
    return time.process_time() - start


def calls_a_second(aligner: drover.Aligner, clip: Clip, threads: int) -> float:
    calls = 30 * threads
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(lambda _: aligner.align(*clip), range(calls)))
        return calls / (time.perf_counter() - start)


def resident_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1000


def measure_memory(aligner: drover.Aligner, clips: list[Clip], calls: int) -> None:
    """One call in fifty has a guessed word, and some have numerals or fail."""
    short = [clip for clip in clips if len(clip.samples) < clip.rate][:100]
    sizes = []
    for call in range(1, calls + 1):
        clip = short[call % len(short)]
        aligner.align_batch([misspelt(clip, 1) if call % 50 == 0 else clip])
        if call % (calls // 5) == 0:
            sizes.append(f"{resident_megabytes():.1f}")
    print(f"MB resident after each fifth of {calls} calls:", *sizes)


def measure_batch(model: str, cpu: drover.Aligner, clips: list[Clip]) -> None:
    try:
        gpu = drover.Aligner(model, device="gpu")
    except drover.GpuError as error:
        print(f"No batch on a GPU: {error}")
        return
    batch = [drover.Utterance(*clip, speaker="one") for clip in clips]
    found = []
    for aligner in (cpu, gpu, gpu):
        start = time.perf_counter()
        found.append(aligner.align_batch(batch))
        seconds = time.perf_counter() - start
        audio = sum(one.seconds for one in found[-1])
        print(f"A batch of {audio:.0f} s on {found[-1].device}: {seconds:.2f} s")
    pairs = [pair for a, b in zip(found[0], found[2]) for pair in zip(a.words, b.words)]
    apart = [1000 * abs(a.end - b.end) for a, b in pairs]
    print(f"Its words' ends are a median of {statistics.median(apart):.1f} ms from the CPU's")


def main(corpus: str, model: str = "english", calls: str = "10000") -> None:
    clips = [read_clip(path) for path in sorted(Path(corpus).glob("*.wav"))]
    start = time.process_time()
    aligner = drover.Aligner(model, device="cpu")
    print(f"Opening: {time.process_time() - start:.2f} s")
    ten = joined(clips, 10)
    cases = {"10 s": ten, "10 s, 1 guess": misspelt(ten, 1), "10 s, 5 guesses": misspelt(ten, 5)}
    for name, clip in cases.items():
        times = [call_seconds(aligner, clip) for _ in range(11)]
        print(f"{name}: first {times[0]:.3f} s, median {statistics.median(times):.3f} s")
    gains = [calls_a_second(aligner, ten, 2) / calls_a_second(aligner, ten, 1) for _ in range(15)]
    print(f"Two threads do {statistics.median(gains):.2f} times the work of one (median of 15)")
    numerals = [clip for clip in clips if any(letter.isdigit() for letter in clip.text)]
    cases |= {"30 s with numerals": joined(numerals, 30), "400 s": joined(clips, 400)}
    for name, clip in cases.items():
        print(f"{name}: at most {difference_ms(aligner, model, clip):.2f} ms from the program")
    measure_memory(aligner, clips, int(calls))
    measure_batch(model, aligner, clips)


if __name__ == "__main__":
    main(*sys.argv[1:])
