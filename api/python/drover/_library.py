"""api/drover.h in ctypes, which releases the GIL for each call."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p

from . import _files
from ._errors import DroverError, GpuError, InputError

DEVICES = ("auto", "cpu", "gpu")


class Error(Structure):
    _fields_ = (("fault", c_int), ("message", ctypes.c_char * 4096))

    def exception(self) -> Exception:
        kinds: dict[int, type[Exception]] = {1: InputError, 2: MemoryError, 3: GpuError}
        return kinds.get(self.fault, DroverError)(decoded(self.message))


class Options(Structure):
    _fields_ = (
        ("lexicon", c_char_p),
        ("language", c_char_p),
        ("language_model", c_char_p),
        ("lm_weight", c_double),
        ("beam", c_double),
        ("device", c_int),
        ("letters", c_bool),
        ("keeps_poor_fit", c_bool),
    )


class Utterance(Structure):
    _fields_ = (
        ("samples", c_void_p),
        ("frames", c_size_t),
        ("rate", c_int),
        ("channels", c_int),
        ("path", c_char_p),
        ("text", c_char_p),
        ("speaker", c_char_p),
    )


class Phone(Structure):
    _fields_ = (
        ("text", c_char_p),
        ("start", c_double),
        ("end", c_double),
        ("confidence", c_double),
    )


class Word(Structure):
    _fields_ = (
        *Phone._fields_,
        ("phones", POINTER(Phone)),
        ("phone_count", c_size_t),
        ("is_guessed", c_bool),
        ("is_unknown", c_bool),
        ("is_doubtful", c_bool),
    )


class Result(Structure):
    _fields_ = (
        ("problem", c_char_p),
        ("seconds", c_double),
        ("confidence", c_double),
        ("words", POINTER(Word)),
        ("word_count", c_size_t),
        ("phones", POINTER(Phone)),
        ("phone_count", c_size_t),
    )


class Results(Structure):
    _fields_ = (("items", POINTER(Result)), ("count", c_size_t), ("device", c_char_p))


def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(_files.library())
    loaded.drover_version.restype = c_char_p
    loaded.drover_open.argtypes = (c_char_p, POINTER(Options), POINTER(Error))
    loaded.drover_open.restype = c_void_p
    loaded.drover_close.argtypes = (c_void_p,)
    loaded.drover_close.restype = None
    for call in (loaded.drover_align, loaded.drover_decode):
        call.argtypes = (c_void_p, POINTER(Utterance), c_size_t, POINTER(Error))
        call.restype = POINTER(Results)
    loaded.drover_results_free.argtypes = (POINTER(Results),)
    loaded.drover_results_free.restype = None
    return loaded


library = _load()


def decoded(text: bytes) -> str:
    """A message may hold a file's name, which need not be UTF-8."""
    return text.decode(errors="replace")


def version() -> str:
    return decoded(library.drover_version())
