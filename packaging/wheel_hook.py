"""Hatchling's build hook, which compiles drover and adds it to the Python package's wheel."""

from __future__ import annotations

import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def platform_tag() -> str:
    """The wheel leaves out only the C and C++ libraries, and needs this host's or later."""
    libc, version = platform.libc_ver()
    if libc != "glibc":
        return f"linux_{platform.machine()}"
    major, minor = version.split(".")[:2]
    return f"manylinux_{major}_{minor}_{platform.machine()}"


class WheelHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install uses the checkout's build/ where it is.
        self.make("all" if version == "editable" else "wheel-files")
        if version == "editable":
            return
        build_data["force_include"][str(Path(self.root, "build", "wheel-files"))] = "drover"
        build_data["pure_python"] = False
        # The package calls libdrover through ctypes, so one wheel serves every Python.
        build_data["tag"] = f"py3-none-{platform_tag()}"

    def make(self, target: str) -> None:
        try:
            status = subprocess.call(["make", "-C", self.root, target])
        except FileNotFoundError:
            raise SystemExit("Building drover needs make: see docs/install.md.") from None
        if status != 0:
            raise SystemExit("drover could not be built, for the reason above.")
