"""Any array gives a right result or a clear error."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import drover


@pytest.fixture(scope="module")
def spoken(project):
    return project.prompt("vm-nobodyavail")


SAME = {
    "float32": lambda x: (x / 32768).astype(np.float32),
    "float64": lambda x: x / 32768,
    "int32": lambda x: x.astype(np.int32) << 16,
    "24 bits in int32": lambda x: x.astype(np.int32) << 8,
    "uint16": lambda x: (x.astype(np.int32) + 32768).astype(np.uint16),
    "big-endian": lambda x: x.astype(">i2"),
    "list": lambda x: x.tolist(),
    "strided": lambda x: np.repeat(x / np.float32(32768), 2)[::2],
    "column": lambda x: x[:, None],
    "row": lambda x: x[None, :],
    "batch of one": lambda x: x[None, None, :],
    "stereo": lambda x: np.stack([x, x], axis=1),
    "channels first": lambda x: np.stack([x, x]) / np.float32(32768),
}


@pytest.mark.parametrize("form", SAME)
def test_other_forms_of_the_same_samples(project, english, spoken, form):
    samples, text = spoken
    expected = english.align(project.prompts / "vm-nobodyavail.wav", text)
    assert english.align(SAME[form](samples), project.rate, text).words == expected.words


def test_other_levels_and_rates(project, english, spoken):
    samples, text = spoken
    expected = [word.end for word in english.align(samples, project.rate, text).words]
    faster = np.fft.irfft(np.fft.rfft(samples / 32768), 6 * len(samples)) * 6
    for other, rate in ((samples.astype(np.float32), 8000.0), (faster, np.int64(48000))):
        ends = [word.end for word in english.align(other, rate, text).words]
        assert ends == pytest.approx(expected, abs=0.02)


BAD = [
    (np.zeros(0), 8000, "no samples"),
    (np.zeros((0, 2), np.int64), 8000, "no samples"),
    (np.full(8000, np.nan), 8000, "not numbers"),
    (np.full(8000, 1e300), 8000, "not numbers"),
    (np.zeros(16000), 8000, "no speech"),
    (np.ones(3), 8000, "too short"),
    (np.zeros((100, 80)), 8000, r"shape \(100, 80\)"),
    (np.zeros((2, 2, 8000)), 8000, "shape"),
    (np.float32(0), 8000, "shape"),
    (np.zeros(8000, complex), 8000, "complex128"),
    (np.zeros(8000, bool), 8000, "bool"),
    (None, 8000, "object"),
    ([[0, 1], [0]], 8000, "no array"),
    (np.ones(8000), None, "the rate is None"),
    (np.ones(8000), 16, "the rate is 16 Hz"),
    (np.ones(8000), 2**32 + 8000, "the rate is"),
    (np.ones(8000), float("nan"), "the rate is nan"),
    ("/absent.wav", None, "cannot open /absent.wav"),
]


@pytest.mark.parametrize(("audio", "rate", "message"), BAD)
def test_bad_recordings(english, audio, rate, message):
    with pytest.raises(drover.UtteranceError, match=message):
        english.align(audio, rate, "hello")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no words"), ("a\0b", "NUL"), ("\ud800", "UTF-8"), (["hello"], "give a string")],
)
def test_bad_transcripts(project, english, spoken, text, message):
    with pytest.raises(drover.UtteranceError, match=message):
        english.align(spoken[0], project.rate, text)


def test_a_batch_keeps_going(project, english, spoken):
    samples, text = spoken
    path = project.prompts / "vm-nobodyavail.wav"
    found = english.align_batch([(np.zeros((9, 9)), 8000, text), (path, text), (samples, 8000, "")])
    assert [bool(one.words) for one in found] == [False, True, False]
    assert "shape" in found[0].problem and "no words" in found[2].problem
    assert [one.id for one in found] == ["0", str(path), "2"]
    assert len(english.align_batch([])) == 0


def test_bad_models(project):
    with pytest.raises(drover.InputError, match="the models here are: .*english"):
        drover.Aligner("englsh")
    with pytest.raises(drover.InputError, match="absent.dict"):
        drover.Aligner(project.fixture / "model.drover", "absent.dict")


def test_letters_serve_as_phones(project):
    aligner = drover.Aligner(project.fixture / "model.drover", letters=True)
    found = aligner.align(project.fixture / "corpus/s0/u00.wav", "sel ame ame lasem le iko")
    assert [phone.text for phone in found.words[3].phones] == list("lasem")
    assert not any(word.guessed for word in found.words)


def test_threads_and_copies_agree(project):
    aligner = drover.Aligner(project.fixture / "model.drover", project.fixture / "lexicon.txt")
    path = project.fixture / "corpus/s0/u00.wav"
    text = path.with_suffix(".lab").read_text()
    expected = pickle.loads(pickle.dumps(aligner)).align(path, text)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(aligner.align, [path] * 12, [text] * 12)) == [expected] * 12
