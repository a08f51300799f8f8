"""Aligning and decoding with an open model."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import os
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, Union, overload

from numpy.typing import ArrayLike

from . import _library
from ._errors import InputError, UtteranceError
from ._library import library
from ._results import Alignment, Batch, alignment_of
from ._samples import as_floats

Path = Union[str, "os.PathLike[str]"]
Device = Literal["auto", "cpu", "gpu"]


class Utterance(NamedTuple):
    """One recording of a batch: samples with their rate, or a path."""

    audio: ArrayLike | Path
    rate: float | None = None
    text: str | None = None
    speaker: str | None = None
    """A speaker's utterances are adapted to together. None is a speaker of its own."""
    id: str | None = None
    """For the rows of the results. By default it is the path, or the index in the batch."""


def _without_nul(data: bytes, name: str) -> bytes:
    if b"\0" in data:
        raise UtteranceError(f"{name} has a NUL character; remove it")
    return data


def _encoded_name(path: Path | None) -> bytes | None:
    if path is not None and b"\0" in os.fsencode(path):
        raise InputError(f"{path!r} has a NUL character; remove it")
    return None if path is None else os.fsencode(path)


def _encoded(text: str | None, name: str) -> bytes | None:
    if text is not None and not isinstance(text, str):
        raise UtteranceError(f"{name} is {text!r:.60}; give a string")
    return None if text is None else _without_nul(text.encode(errors="surrogatepass"), name)


def _whole_rate(rate: float | None) -> int:
    if not isinstance(rate, numbers.Real) or not 0 < float(rate) < 2**31 or float(rate) % 1:
        raise UtteranceError(f"the rate is {rate!r:.60}; give the samples' own, such as 16000")
    return int(rate)


def _describe(utterance: Utterance, kept: list[object]) -> _library.Utterance:
    """`kept` holds the samples, which the result only points to."""
    speaker = None if utterance.speaker is None else str(utterance.speaker)
    described = _library.Utterance(
        text=_encoded(utterance.text, "the transcript"), speaker=_encoded(speaker, "the speaker")
    )
    if isinstance(utterance.audio, (str, os.PathLike)):
        described.path = _without_nul(os.fsencode(utterance.audio), "the path")
        return described
    floats = as_floats(utterance.audio)
    kept.append(floats)
    described.samples = floats.ctypes.data
    described.frames, described.channels = floats.shape
    described.rate = _whole_rate(utterance.rate)
    return described


def _as_utterance(item: Utterance | tuple[Any, ...] | Path) -> Utterance:
    if isinstance(item, (str, os.PathLike)):
        return Utterance(item)
    if not isinstance(item, (tuple, list)) or not 1 <= len(item) <= len(Utterance._fields):
        raise InputError(
            f"a batch holds {item!r:.60}; give an Utterance, (samples, rate, text) or (path, text)"
        )
    lacks_rate = len(item) > 1 and isinstance(item[1], str)
    return Utterance(item[0], None, *item[1:4]) if lacks_rate else Utterance(*item)


def _named(alignment: Alignment, utterance: Utterance, index: int) -> Alignment:
    audio = utterance.audio
    usual = os.fspath(audio) if isinstance(audio, (str, os.PathLike)) else str(index)
    name = usual if utterance.id is None else utterance.id
    return dataclasses.replace(alignment, id=name, speaker=utterance.speaker)


class _OpenModel:
    """It is closed when the last reference to it goes, so never during a call."""

    def __init__(self, model: Path, device: Device, **options: object) -> None:
        if device not in _library.DEVICES:
            raise InputError(f"the device is {device!r}; give 'auto', 'cpu' or 'gpu'")
        error = _library.Error()
        described = _library.Options(device=_library.DEVICES.index(device), **options)
        self._handle = library.drover_open(_encoded_name(model), described, error)
        if not self._handle:
            raise error.exception()
        # Other threads may still be in a call when the interpreter ends.
        weakref.finalize(self, library.drover_close, self._handle).atexit = False  # type: ignore[misc, unused-ignore]
        self._reopen: Callable[[], _OpenModel]

    def __reduce__(self) -> tuple[Callable[[], _OpenModel], tuple[()]]:
        """A copy in another process opens the model anew."""
        return self._reopen, ()

    def _run(self, call: Callable[..., Any], items: Iterable[Any]) -> Batch:
        utterances = [_as_utterance(item) for item in items]
        kept: list[object] = []
        usable: dict[int, _library.Utterance] = {}
        found: dict[int, Alignment] = {}
        for index, utterance in enumerate(utterances):
            try:
                usable[index] = _describe(utterance, kept)
            except UtteranceError as problem:
                found[index] = Alignment(problem=str(problem))
        error = _library.Error()
        array = (_library.Utterance * len(usable))(*usable.values())
        results = call(self._handle, array, len(usable), error)
        if not results:
            raise error.exception()
        try:
            found.update(zip(usable, map(alignment_of, results[0].items[: len(usable)])))
            device = _library.decoded(results[0].device)
        finally:
            library.drover_results_free(results)
        return Batch([_named(found[i], u, i) for i, u in enumerate(utterances)], device)

    def _run_one(self, call: Callable[..., Any], utterance: Utterance) -> Alignment:
        alignment = self._run(call, [utterance])[0]
        if alignment.problem is not None:
            raise UtteranceError(alignment.problem)
        return alignment


class Aligner(_OpenModel):
    """Finds when the words of a transcript are said. Any number of threads may share one.

    model:    a name, such as "english", or a path.
    lexicon:  a file, whose entries are added to any that the model brings. A word that is in both
              keeps the pronunciations of both.
    language: of the transcripts, such as "en".
    letters:  the model was trained with letters as phones.
    verify:   refuse a transcript that does not seem to be of its recording.
    device:   "auto" takes the GPU, if there is one, for a batch of several utterances.
    """

    def __init__(
        self,
        model: Path,
        lexicon: Path | None = None,
        *,
        language: str | None = None,
        letters: bool = False,
        verify: bool = True,
        device: Device = "auto",
    ) -> None:
        super().__init__(
            model,
            device,
            lexicon=_encoded_name(lexicon),
            language=_encoded_name(language),
            letters=letters,
            keeps_poor_fit=not verify,
        )
        self._reopen = functools.partial(
            Aligner,
            model,
            lexicon,
            language=language,
            letters=letters,
            verify=verify,
            device=device,
        )

    @overload
    def align(self, audio: ArrayLike, rate: float, text: str) -> Alignment: ...
    @overload
    def align(self, audio: Path, text: str, /) -> Alignment: ...
    @overload
    def align(self, audio: Path, *, text: str) -> Alignment: ...
    def align(
        self, audio: ArrayLike | Path, rate: float | str | None = None, text: str | None = None
    ) -> Alignment:
        """Takes (samples, rate, text) or (path, text), and raises UtteranceError if it cannot."""
        if isinstance(rate, str):
            if text is not None:
                raise InputError("give (samples, rate, text) or (path, text), in that order")
            rate, text = None, rate
        return self._run_one(library.drover_align, Utterance(audio, rate, text))

    def align_batch(self, utterances: Iterable[Utterance | tuple[Any, ...]]) -> Batch:
        """An utterance that cannot be aligned gets a `problem`, and does not stop the others."""
        return self._run(library.drover_align, utterances)


class Recogniser(_OpenModel):
    """Finds the words of a recording, and their times. Any number of threads may share one.

    language_model: an ARPA file.
    lm_weight, beam: as the recipe's test.lm_weight and test.beam.
    The rest are as for Aligner.
    """

    def __init__(
        self,
        model: Path,
        language_model: Path,
        lexicon: Path | None = None,
        *,
        language: str | None = None,
        lm_weight: float | None = None,
        beam: float | None = None,
        device: Device = "auto",
    ) -> None:
        super().__init__(
            model,
            device,
            language_model=_encoded_name(language_model),
            lexicon=_encoded_name(lexicon),
            language=_encoded_name(language),
            lm_weight=lm_weight or 0,
            beam=beam or 0,
        )
        self._reopen = functools.partial(
            Recogniser,
            model,
            language_model,
            lexicon,
            language=language,
            lm_weight=lm_weight,
            beam=beam,
            device=device,
        )

    def decode(self, audio: ArrayLike | Path, rate: float | None = None) -> Alignment:
        """Takes (samples, rate) or a path, and raises UtteranceError if it cannot."""
        return self._run_one(library.drover_decode, Utterance(audio, rate))

    def decode_batch(self, utterances: Iterable[Utterance | tuple[Any, ...] | Path]) -> Batch:
        """An utterance that cannot be decoded gets a `problem`, and does not stop the others."""
        return self._run(library.drover_decode, utterances)
