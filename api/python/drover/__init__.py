"""Forced alignment, speech recognition and training runs.

>>> import drover
>>> aligner = drover.Aligner("english")
>>> for word in aligner.align(samples, 16000, "Hello, world.").words:
...     print(word.text, word.start, word.end)
"""

from ._errors import DroverError, GpuError, InputError, RunError, UtteranceError
from ._library import version
from ._models import Aligner, Recogniser, Utterance
from ._results import Alignment, Batch, Phone, Word
from ._runs import Run, Status, submit

__version__ = version()

__all__ = [
    "Aligner",
    "Alignment",
    "Batch",
    "DroverError",
    "GpuError",
    "InputError",
    "Phone",
    "Recogniser",
    "Run",
    "RunError",
    "Status",
    "Utterance",
    "UtteranceError",
    "Word",
    "submit",
]
