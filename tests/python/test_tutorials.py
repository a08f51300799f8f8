"""Follows the tutorials as a reader would, with the commands that the pages themselves give.

A page's `sh` blocks are typed into one shell. A `text` block is what the `sh` block before it must
print, among other lines. There, `...` stands for anything, and the width of a gap does not count.
"""

import contextlib
import difflib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

BLOCK_SECONDS = 900
LATE_OUTPUT_SECONDS = 60


def pattern_of(line):
    parts = " ".join(line.split()).split("...")
    return re.compile(".*".join(map(re.escape, parts)))


def lines_not_printed(shown, output):
    printed = [" ".join(line.split()) for line in output.splitlines()]
    return [line for line in shown if not any(map(pattern_of(line).fullmatch, printed))]


def steps_of(page):
    """Gives each `sh` block's heading, its commands, and the lines that are shown as its output."""
    steps = []
    for title, kind, body in re.findall(r"^## (.*?)$|^```(\w*)\n(.*?)^```$", page, re.M | re.S):
        if title:
            heading = title
        elif kind == "sh":
            steps.append((heading, body, []))
        else:
            assert kind == "text", f"this block would go untested:\n{body}"
            steps[-1][2].extend(filter(None, body.splitlines()))
    return steps


class Reader:
    """A shell at the top of a scratch checkout, which has only what `make demo` leaves."""

    def __init__(self, root, page, top):
        self.steps = steps_of((root / f"docs/{page}.md").read_text())
        self.folder = top / "build" / page
        self.block, self.log = top / "block.sh", top / "shell.log"
        (top / "build").mkdir()
        for name in ("drover", "demo"):
            (top / "build" / name).symlink_to(root / "build" / name)
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DROVER_", "XDG_"))}
        with self.log.open("a") as log:
            self.shell = subprocess.Popen(
                ["bash", "-eu"],
                cwd=top,
                env=inherited | {"PATH": path, "HOME": str(top), "TMPDIR": str(top)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        # If pytest is killed, the shell reads the end of its input and takes its children with it.
        self.type("trap 'kill 0' EXIT")

    def type(self, commands, shown=()):
        start = self.log.stat().st_size

        def output():
            return self.log.read_bytes()[start:].decode(errors="replace")

        def wait_until(condition, seconds, complaint):
            deadline = time.monotonic() + seconds
            while not condition():
                if self.shell.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{commands}\n{complaint()}. The output was:\n{output()}", False)
                time.sleep(0.1)

        self.block.write_text(commands)
        print(f". '{self.block}' </dev/null; rm '{self.block}'", file=self.shell.stdin, flush=True)
        wait_until(lambda: not self.block.exists(), BLOCK_SECONDS, lambda: "failed or hung")
        wait_until(
            lambda: not lines_not_printed(shown, output()),
            LATE_OUTPUT_SECONDS if commands.rstrip().endswith("&") else 0,
            lambda: f"did not print {lines_not_printed(shown, output())}",
        )
        return output()

    def follow_through(self, heading):
        """Goes on to the end of that section, and returns what its last block printed."""
        last = max(i for i, step in enumerate(self.steps) if step[0] == heading)
        taken, self.steps = self.steps[: last + 1], self.steps[last + 1 :]
        return [self.type(commands, shown) for _, commands, shown in taken][-1]

    def finish(self):
        assert not self.steps, "the test ends before the page does"
        self.type("wait")  # The page must have stopped all that it started.

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.shell.pid, signal.SIGKILL)
        self.shell.communicate()


@pytest.fixture
def open_page(project, tmp_path):
    if not project.prompts.is_dir():
        pytest.skip("the demo's recordings are missing; `make demo` fetches them")
    with contextlib.ExitStack() as readers:
        yield lambda page: readers.enter_context(
            contextlib.closing(Reader(project.root, page, tmp_path))
        )


def test_a_corpus_is_aligned_and_corrected(project, open_page):
    reader = open_page("tutorial-align")
    out = reader.folder / "out"
    grid = out / "textgrids/allison/conf-kicked.TextGrid"

    def start_of_kicked():
        rows = project.table(out / "words.tsv")
        return next(float(row["start"]) for row in rows if row["word"] == "kicked")

    printed = reader.follow_through("Look at the result")
    recordings = {path.stem for path in reader.folder.glob("recordings/allison/*.wav")}
    assert {path.stem for path in grid.parent.iterdir()} == recordings
    assert project.table(out / "unknown_words.tsv") == []
    address, token = re.search(r"(http://127\.0\.0\.1:\d+)/\?token=(\w+)", printed).groups()
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(f"{address}/api/utterances?run=1&token={token}", timeout=60) as answer:
        assert b"conf-kicked" in answer.read()
    first, first_start = grid.read_bytes(), start_of_kicked()

    reader.follow_through("Correct a TextGrid")
    corrected = grid.read_bytes()
    assert corrected != first

    reader.follow_through("Measure the difference")
    assert grid.read_bytes() == corrected
    assert {path.stem for path in grid.parent.iterdir()} == recordings
    assert start_of_kicked() == pytest.approx(first_start - 0.0123, abs=0.001)
    rows = project.table(out / "utterances.tsv")
    assert [row["id"] for row in rows if "corrected" in row["note"]] == ["allison/conf-kicked"]
    reader.finish()


def test_a_recogniser_is_trained_and_run_in_vosk(open_page):
    pytest.importorskip("vosk", reason="vosk is missing; scripts/install-venv installs it")
    reader = open_page("tutorial-recogniser")
    printed = reader.follow_through("Run it in Vosk")
    assert json.loads((reader.folder / "out/decode/wer.json").read_text())["wer"] < 45

    heard = {path: words for path, *words in map(str.split, printed.lower().splitlines())}
    right = total = 0
    for transcript in reader.folder.glob("test/*.lab"):
        said = re.findall(r"[a-z']+", transcript.read_text().lower())
        words = heard[f"test/{transcript.stem}.wav"]
        matches = difflib.SequenceMatcher(None, said, words).get_matching_blocks()
        right += sum(match.size for match in matches)
        total += max(len(said), len(words))
    assert right / total > 0.6, printed
    reader.finish()


def test_a_failed_iteration_is_resumed_on_a_cluster(open_page):
    if not shutil.which("sqlite3"):
        pytest.skip("sqlite3 is missing; `scripts/install-packages test` installs it")
    reader = open_page("tutorial-cluster")

    def query(sql):
        address = (reader.folder / "state/jobs.db").as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(sql).fetchall()

    early_attempts = """SELECT attempts.id FROM attempts JOIN jobs ON jobs.id = job
        WHERE stage IN ('features', 'mono', 'tri', 'sat', 'egs')
            OR kind = 'nnet-train' AND iteration < 3 ORDER BY 1"""
    held_out = "SELECT value FROM metrics WHERE name = 'held_out_objective' ORDER BY iteration"

    reader.follow_through("Ask the job database")
    assert query("SELECT state, stage, error_class FROM runs") == [("failed", "nnet", "diverged")]
    assert not (reader.folder / "out/model.drover").exists()
    kept, curve = query(early_attempts), query(held_out)
    assert len(kept) > 100 and curve[0] < curve[1]

    reader.follow_through("Resume")
    assert query("SELECT id, state FROM runs") == [(1, "done")]
    assert query(early_attempts) == kept
    assert query(held_out)[:2] == curve[:2] and query(held_out)[-1] > curve[1]
    assert query("SELECT count(DISTINCT worker) FROM attempts") == [(2,)]

    reader.follow_through("Stop")
    assert len(list(reader.folder.glob("out/textgrids/*.TextGrid"))) == 27
    reader.finish()
