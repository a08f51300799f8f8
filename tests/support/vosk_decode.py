"""Recognises 16-bit mono WAV files with Vosk, as a live application would, and prints a CTM.

usage: vosk_decode.py MODEL_FOLDER <WAV_SCP
"""

import json
import sys
import wave
from collections.abc import Iterator

import vosk  # type: ignore[import-untyped]

CHUNK_BYTES = 4000


def results(model: vosk.Model, path: str) -> Iterator[str]:
    """Gives a result at each endpoint, and a last one."""
    with wave.open(path) as audio:
        recogniser = vosk.KaldiRecognizer(model, audio.getframerate())
        recogniser.SetWords(True)
        while chunk := audio.readframes(CHUNK_BYTES // audio.getsampwidth()):
            if recogniser.AcceptWaveform(chunk):
                yield recogniser.Result()
        yield recogniser.FinalResult()


def main() -> None:
    vosk.SetLogLevel(-1)
    model = vosk.Model(sys.argv[1])
    for line in sys.stdin:
        key, path = line.strip().split(maxsplit=1)
        for result in results(model, path):
            for word in json.loads(result).get("result", []):
                start, end = word["start"], word["end"]
                print(f"{key} 1 {start:.3f} {end - start:.3f} {word['word']}")


if __name__ == "__main__":
    main()
