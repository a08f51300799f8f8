"""What a call gives back. Times are seconds from the start of the recording."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, overload

from . import _library
from ._library import decoded


@dataclass(frozen=True)
class Phone:
    text: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    confidence: float
    phones: list[Phone] = field(repr=False)
    guessed: bool = False
    """The lexicon lacks it, and its phones were guessed."""
    unknown: bool = False
    """It has no phones but the one that stands for any unknown word."""
    doubtful: bool = False
    """It fits the recording poorly."""


def _times(unit: Word | Phone) -> dict[str, float]:
    return {"start": unit.start, "end": unit.end, "confidence": unit.confidence}


@dataclass(frozen=True)
class Alignment:
    """The words and phones of one recording."""

    words: list[Word] = field(default_factory=list)
    phones: list[Phone] = field(default_factory=list, repr=False)
    """With pauses and noises, so they cover the recording."""
    seconds: float = 0.0
    confidence: float = float("nan")
    """Of the whole, which is as good as its worst word."""
    problem: str | None = None
    """Why an utterance of a batch has no words and phones."""
    id: str | None = None
    speaker: str | None = None

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def _row(self, position: int, word: Word) -> dict[str, Any]:
        return {"id": self.id, "speaker": self.speaker, "position": position, "word": word.text}

    def word_rows(self) -> list[dict[str, Any]]:
        """The columns of words.tsv, for pandas.DataFrame() or csv.DictWriter."""
        return [self._row(at, word) | _times(word) for at, word in enumerate(self.words, 1)]

    def phone_rows(self) -> list[dict[str, Any]]:
        """The columns of phones.tsv, for the phones of words."""
        return [
            self._row(at, word) | {"phone": phone.text} | _times(phone)
            for at, word in enumerate(self.words, 1)
            for phone in word.phones
        ]


@dataclass(frozen=True)
class Batch(Sequence[Alignment]):
    """An alignment for each utterance of a call, in their order."""

    alignments: list[Alignment]
    device: str
    """Where they were computed: "cpu", or the GPU's name."""

    @overload
    def __getitem__(self, index: int) -> Alignment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Alignment]: ...
    def __getitem__(self, index: int | slice) -> Alignment | list[Alignment]:
        return self.alignments[index]

    def __len__(self) -> int:
        return len(self.alignments)

    def word_rows(self) -> list[dict[str, Any]]:
        return [row for alignment in self for row in alignment.word_rows()]

    def phone_rows(self) -> list[dict[str, Any]]:
        return [row for alignment in self for row in alignment.phone_rows()]


def _word_of(word: _library.Word, phones: list[Phone], first_address: int) -> Word:
    first = (ctypes.addressof(word.phones[0]) - first_address) // ctypes.sizeof(_library.Phone)
    return Word(
        decoded(word.text),
        word.start,
        word.end,
        word.confidence,
        phones[first : first + word.phone_count],
        word.is_guessed,
        word.is_unknown,
        word.is_doubtful,
    )


def alignment_of(result: _library.Result) -> Alignment:
    if result.problem is not None:
        return Alignment(seconds=result.seconds, problem=decoded(result.problem))
    phones = [
        Phone(decoded(phone.text), phone.start, phone.end, phone.confidence)
        for phone in result.phones[: result.phone_count]
    ]
    address = ctypes.addressof(result.phones[0])
    words = [_word_of(word, phones, address) for word in result.words[: result.word_count]]
    return Alignment(words, phones, result.seconds, result.confidence)
