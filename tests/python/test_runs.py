"""Submitting, following and resuming runs, on this host and through a coordinator."""

import shutil
import subprocess
import time

import pytest

import drover


@pytest.fixture
def recipe(project, tmp_path):
    shutil.copytree(project.fixture / "corpus", tmp_path / "corpus")
    shutil.copy(project.fixture / "lexicon.txt", tmp_path)
    path = tmp_path / "recipe.yaml"
    path.write_text(
        f"corpus: corpus\nlexicon: lexicon.txt\nmodel: {project.fixture}/model.drover\n"
    )
    return path


@pytest.fixture
def service(project, tmp_path, monkeypatch):
    """Yields a coordinator's address, and a function that starts its worker."""
    monkeypatch.setenv("DROVER_KEYS", str(tmp_path / "keys"))
    monkeypatch.delenv("DROVER_KEY", raising=False)
    processes = []

    def start(*arguments):
        processes.append(subprocess.Popen([project.root / "build/drover", *arguments]))

    start("coordinator", "--state", tmp_path / "state", "--listen", "tcp://127.0.0.1:*")
    while not (tmp_path / "state/address").exists():
        assert processes[0].poll() is None
        time.sleep(0.02)
    address = (tmp_path / "state/address").read_text().strip()
    cache = ("--cache", tmp_path / "cache")
    yield address, lambda: start("worker", "--coordinator", address, "--gpu", "no", *cache)
    for process in reversed(processes):
        process.terminate()
        process.wait()


def test_a_local_run_fails_and_is_resumed(recipe, tmp_path):
    lexicon = tmp_path / "lexicon.txt"
    good = lexicon.read_text()
    lexicon.write_text(good + "lonely\n")
    run = drover.submit(recipe, tmp_path / "out", workers=1, gpu="no")
    with pytest.raises(drover.InputError, match="^[^\n]*lexicon.txt"):
        run.wait()
    assert "lonely" in run.status().error

    lexicon.write_text(good)
    run.resume(workers=1, settings={"export.formats": ["json"]})
    assert list(run.follow())[-1].state == "done"
    assert run.wait() == drover.Run(tmp_path / "out").wait()
    assert list((tmp_path / "out").rglob("u00.json"))


def test_a_local_run_is_interrupted(project, tmp_path):
    run = drover.submit(project.root / "build/demo/recipe.yaml", tmp_path, workers=1, gpu="no")
    state = run.status().state
    run.cancel()
    assert (state, [status.state for status in run.follow()]) == ("running", ["interrupted"])
    for same in (run, drover.Run(tmp_path)):
        with pytest.raises(drover.RunError, match="interrupted"):
            same.wait()


def test_a_bad_setting_is_refused_at_once(recipe, tmp_path):
    with pytest.raises(drover.InputError, match="nnet.epocs"):
        drover.submit(recipe, tmp_path / "out", settings={"nnet.epocs": 2})


def test_a_coordinators_run_is_cancelled_and_resumed(recipe, service, tmp_path):
    address, start_worker = service
    run = drover.submit(recipe, tmp_path / "out", coordinator=address)
    assert (run.id, next(run.follow()).state) == (1, "running")
    run.cancel()
    with pytest.raises(drover.RunError, match="cancelled"):
        run.wait()
    start_worker()
    assert drover.Run(1, coordinator=address).resume().wait().state == "done"
    assert (tmp_path / "out/words.tsv").exists()
