"""Finds the library and the program: in the package, in its checkout, or in Python's prefix."""

import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def _find(folder: str, name: str) -> Path:
    places = [_PACKAGE / folder, Path(sys.prefix, folder)]
    if _PACKAGE.match("api/python/drover"):
        places.insert(1, _PACKAGE.parents[2] / "build")
    for place in places:
        if (place / name).is_file():
            return place / name
    listed = ", ".join(map(str, places))
    raise ImportError(f"{name} is in none of {listed}; install drover with pip, or run 'make'")


def library() -> str:
    return str(_find("lib", "libdrover.so.0"))


def program() -> str:
    return str(_find("bin", "drover"))
