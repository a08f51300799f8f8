"""From any array of samples to those that the library takes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UtteranceError

CHANNELS_MAX = 8


def _as_frames(array: NDArray[np.generic]) -> NDArray[np.generic]:
    """Libraries disagree on which axis has the channels, but it is always much the shorter."""
    if array.size == 0:
        raise UtteranceError("the recording holds no samples")
    frames = np.squeeze(array) if array.ndim > 2 else array
    if frames.ndim == 1:
        return frames.reshape(-1, 1)
    if frames.ndim != 2 or min(frames.shape) > CHANNELS_MAX:
        raise UtteranceError(
            f"the samples have the shape {array.shape}; give one recording as (frames,), "
            f"(frames, channels) or (channels, frames), with at most {CHANNELS_MAX} channels"
        )
    return frames.T if frames.shape[0] < frames.shape[1] else frames


def _from_integers(frames: NDArray[np.generic]) -> NDArray[np.float32]:
    """A wide type may hold narrower samples, as a list of 16-bit ones becomes int64."""
    values = frames.astype(np.float64)
    bits = 8 * frames.dtype.itemsize
    if frames.dtype.kind == "u":
        values -= 2 ** (bits - 1) if bits <= 16 else np.round(values.mean())
    if bits > 16:
        peak = np.abs(values).max()
        bits = next(width for width in (16, 24, 32, 65) if peak <= 2 ** (width - 1))
    return np.ascontiguousarray(values / 2 ** (bits - 1), dtype=np.float32)


def as_floats(samples: ArrayLike) -> NDArray[np.float32]:
    """Returns [frames][channels], from -1 to 1."""
    try:
        array = np.asarray(samples)
    except ValueError as cause:
        raise UtteranceError(f"the samples are no array: {cause}") from None
    if array.dtype.kind not in "fiu":
        raise UtteranceError(
            f"the samples are of type {array.dtype}; give an array of floats or integers, or a path"
        )
    frames = _as_frames(array)
    if array.dtype.kind != "f":
        return _from_integers(frames)
    # What is too large for 32 bits becomes infinite, which the library reports.
    with np.errstate(over="ignore"):
        return np.require(frames, np.float32, ("C", "A"))
