#!/usr/bin/env python3
"""Counts the gross errors at the edges of words by their likely cause, in several alignments.

usage: gross_errors.py REF OUT...

Each folder has words.ctm and phones.ctm. An error is gross if it would be among the worst 5% of
the first OUT's. Its cause is judged from the labels and times alone, by the first rule that fits.
"""

from __future__ import annotations

import difflib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

NOT_SPEECH = re.compile(r"(sil|spn|nsn|<.*>)$")
STOP = re.compile(r"(?![TD]H|CH)[ptkcqbdgɡʔ?]", re.IGNORECASE)
TOUCHING_SECONDS = 0.005
# An edge that runs further than this into a pause has taken another sound, and not the word's own.
OWN_SOUND_SECONDS = 0.15


class Unit(NamedTuple):
    start: float
    end: float
    label: str

    def edge(self, side: int) -> float:
        return self.end if side else self.start


def read(path: Path) -> dict[str, list[Unit]]:
    units = defaultdict(list)
    for line in path.read_text(encoding="utf-8").splitlines():
        name, _, start, length, label = line.split()[:5]
        if not NOT_SPEECH.match(label):
            units[name.split("/")[-1]].append(
                Unit(float(start), float(start) + float(length), label)
            )
    return units


def phones_of(word: Unit, phones: list[Unit]) -> list[str]:
    return [p.label for p in phones if word.start < (p.start + p.end) / 2 < word.end]


def cause(
    side: int, outward: float, said: list[str], aligned: list[str], neighbour_said: list[str] | None
) -> str:
    """`side` is 0 for a word's start and 1 for its end; `neighbour_said` is None beside a pause."""
    if neighbour_said is not None:
        if said[-side] == neighbour_said[side - 1]:
            return "one phone in both words"
        return "another pronunciation" if said != aligned else "between words, other"
    if outward < 0:
        return "a weak edge given to the pause"
    if STOP.match(said[-side]):
        return ("stop closure after a pause", "pause taken by a final stop")[side]
    if side == 1 and outward < OWN_SOUND_SECONDS:
        return "final decay"
    return "breath, click or noise beside a word"


def errors(reference: Path, folder: Path) -> Iterator[tuple[float, str]]:
    """Yields the size and the cause of the error at each edge of each word."""
    ref_phones, phones = read(reference / "phones.ctm"), read(folder / "phones.ctm")
    words = read(folder / "words.ctm")
    for name, truth in read(reference / "words.ctm").items():
        said = [phones_of(word, ref_phones[name]) or [""] for word in truth]
        labels = [[word.label.casefold() for word in units] for units in (truth, words[name])]
        matcher = difflib.SequenceMatcher(None, labels[0], labels[1], autojunk=False)
        for first, found, count in matcher.get_matching_blocks():
            for i, word in enumerate(words[name][found : found + count], first):
                for side, other in enumerate((i - 1, i + 1)):
                    touches = 0 <= other < len(truth) and (
                        abs(truth[other].edge(1 - side) - truth[i].edge(side)) < TOUCHING_SECONDS
                    )
                    outward = (word.edge(side) - truth[i].edge(side)) * (2 * side - 1)
                    aligned = phones_of(word, phones[name])
                    yield (
                        abs(outward),
                        cause(side, outward, said[i], aligned, said[other] if touches else None),
                    )


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    runs = [sorted(errors(Path(sys.argv[1]), Path(folder))) for folder in sys.argv[2:]]
    least = runs[0][int(0.95 * len(runs[0]))][0]
    counts = [Counter(why for size, why in run if size >= least) for run in runs]
    print(f"Errors of {1000 * least:.0f} ms or more, at {len(runs[0])} edges")
    for why, _ in sum(counts, Counter()).most_common():
        print(f"{why:40}", *(f"{count[why]:5}" for count in counts))
    print(f"{'all':40}", *(f"{sum(count.values()):5}" for count in counts))


if __name__ == "__main__":
    main()
