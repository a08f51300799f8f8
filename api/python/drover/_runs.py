"""Runs of recipes, through the `drover` program."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, Literal

from ._errors import DroverError, InputError, RunError
from ._files import program
from ._models import Path

Gpu = Literal["auto", "yes", "no"]

_BAD_INPUT, _SOME_LEFT_OUT = 2, 3
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Status:
    state: str
    """One of running, done, failed, paused, cancelled and interrupted."""
    stage: str
    iteration: int
    iterations: int
    share: float
    """How much of the present stage is done, from 0 to 1. It starts again with each stage."""
    error: str | None
    details: dict[str, Any] = field(repr=False, compare=False)
    """All that `drover status --json` says of the run."""


def _status_of(line: str) -> Status:
    runs = json.loads(line)["runs"]
    if not runs:
        raise RunError("the job database holds no run yet")
    run = runs[0]
    progress = run["stage"] or "", run["iteration"], run["iterations"], run["share"] or 0.0
    state = "interrupted" if run.get("interrupted") else run["state"]
    return Status(state, *progress, run["error"], run)


def _check(exit_status: int, output: str) -> None:
    if exit_status in (0, _SOME_LEFT_OUT):
        return
    message = re.split(r"^drover: ", output, flags=re.MULTILINE)[-1].strip()
    if exit_status < 0:
        message = f"the run was interrupted by signal {-exit_status}; resume() goes on with it"
    raise (InputError if exit_status == _BAD_INPUT else RunError)(message)


def _call(*arguments: str) -> str:
    done = subprocess.run(
        [program(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    _check(done.returncode, done.stderr)
    return done.stdout


def _value(value: object) -> str:
    return os.fspath(value) if isinstance(value, (str, os.PathLike)) else json.dumps(value)


def _options(settings: Mapping[str, object] | None = None, **named: object) -> list[str]:
    options = [f"--set={key}={_value(value)}" for key, value in (settings or {}).items()]
    for name, value in named.items():
        if value is not None and value is not False:
            options.append(f"--{name}" if value is True else f"--{name}={_value(value)}")
    return options


class Run:
    """A run, by its output folder, or by its id on a coordinator.

    `coordinator` and `key` are as the program's options of those names.
    """

    def __init__(
        self, run: Path | int, *, coordinator: str | None = None, key: Path | None = None
    ) -> None:
        self.id = run if isinstance(run, int) else None
        self.out = None if isinstance(run, int) else os.path.abspath(run)
        self._where = [str(self.out or self.id), *_options(coordinator=coordinator, key=key)]
        self._process: subprocess.Popen[bytes] | None = None
        self._log: IO[bytes] | None = None

    def __repr__(self) -> str:
        return f"Run({self.out if self.id is None else self.id!r})"

    def status(self) -> Status:
        return _status_of(_call("status", "--json", *self._where))

    def follow(self) -> Iterator[Status]:
        """Yields the status at each change, until the run ends."""
        with subprocess.Popen(
            [program(), "status", "--json", "--watch", *self._where],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as watcher:
            assert watcher.stdout and watcher.stderr
            try:
                yield from map(_status_of, watcher.stdout)
                _check(watcher.wait(), watcher.stderr.read())
            finally:
                watcher.kill()

    def wait(self) -> Status:
        """Returns once the run is done. A failure raises RunError, or for bad input InputError."""
        if self._process:
            self._reap()
        else:
            _call("wait", *self._where)
        return self.status()

    def cancel(self) -> None:
        """Stops the run, and keeps what is done. One on this host is interrupted."""
        if self._process:
            self._process.terminate()
            self._process.wait()
        else:
            _call("cancel", *self._where)

    def resume(
        self,
        *,
        from_stage: str | None = None,
        settings: Mapping[str, object] | None = None,
        workers: int | None = None,
        gpu: Gpu | None = None,
        overwrite: bool = False,
    ) -> Run:
        """Goes on from where the run stopped, or from a stage such as "nnet:7". Returns at once."""
        options = _options(
            settings, workers=workers, gpu=gpu, overwrite=overwrite, **{"from": from_stage}
        )
        if self._process and self._process.poll() is None and self.status().state != "running":
            self._process.wait()
        if self.id is None:
            self._start("resume", "--wait", *self._where, *options)
        else:
            _call("resume", *self._where, *options)
        return self

    def _reap(self) -> None:
        assert self._process and self._log
        exit_status = self._process.wait()
        self._log.seek(0)
        _check(exit_status, self._log.read().decode(errors="replace"))

    def _started_at(self) -> float | None:
        try:
            started: float = self.status().details["started_at"]
        except DroverError:
            return None
        return started

    def _start(self, *arguments: str) -> None:
        """Returns once the job database tells of this start, and not of an earlier one."""
        before = self._started_at()
        log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the run)
        # In a session of its own, it outlives a notebook's interrupt and the interpreter.
        process = subprocess.Popen(
            [program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        self._process, self._log = process, log
        while process.poll() is None and self._started_at() == before:
            time.sleep(_POLL_SECONDS)
        if self._started_at() == before:
            self._reap()


def submit(
    recipe: Path,
    out: Path,
    *,
    settings: Mapping[str, object] | None = None,
    coordinator: str | None = None,
    key: Path | None = None,
    workers: int | None = None,
    gpu: Gpu | None = None,
    overwrite: bool = False,
) -> Run:
    """Starts a recipe on a coordinator, or with none on this host, and returns at once.

    `settings` are recipe keys, such as {"nnet.replicas": 4}.
    """
    options = _options(
        settings, out=out, workers=workers, gpu=gpu, overwrite=overwrite, coordinator=coordinator
    )
    arguments = [os.path.abspath(recipe), *options, *_options(key=key)]
    if coordinator is None:
        run = Run(out)
        run._start("run", *arguments)
        return run
    run = Run(int(_call("submit", *arguments)), coordinator=coordinator, key=key)
    run.out = os.path.abspath(out)
    return run
