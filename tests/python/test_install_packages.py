"""scripts/install-packages, with stand-ins for apt-get, sudo and id."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "install-packages"


@pytest.fixture
def install(tmp_path):
    """Runs the script where every library but `lacks` is found. Gives its result and apt's log."""

    def run(lacks="nothing", user=0, groups="users", **variables):
        log = tmp_path / "apt.log"
        log.touch()
        stand_ins = {
            "apt-get": f'echo "$*" >>"{log}"',
            "sudo": '[ "$1" != -n ] && exec "$@"',
            "id": f'[ "$1" = -u ] && echo {user} || echo {groups}',
            "pkg-config": f'[ "$3" != {lacks} ] && exec "{shutil.which("pkg-config")}" "$@"',
        }
        for name, body in stand_ins.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        path = f"{tmp_path}:{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "USES_CONDA": "", **variables}
        result = subprocess.run([SCRIPT, "build"], env=env, capture_output=True, text=True)
        return result, log.read_text()

    return run


def test_apt_is_left_alone_when_all_is_found(install):
    result, log = install()
    assert (result.returncode, result.stdout, result.stderr, log) == (0, "", "", "")


@pytest.mark.parametrize(("user", "groups"), [(0, "root"), (1000, "users sudo")])
def test_apt_is_asked_only_for_what_is_missing(install, user, groups):
    result, log = install("soxr", user, groups)
    assert result.returncode == 0
    assert log.endswith("--no-install-recommends libsoxr-dev\n")


def test_a_user_without_root_is_pointed_to_conda(install):
    result, log = install("soxr", 1000)
    assert (result.returncode, log) == (1, "")
    assert "libsoxr-dev" in result.stderr
    assert "conda env create -f environment.yml" in result.stderr


def test_a_conda_environment_is_not_completed_from_apt(install):
    result, log = install("libzmq", USES_CONDA="1")
    assert (result.returncode, log) == (1, "")
    assert "conda install -c conda-forge zeromq\n" in result.stderr
