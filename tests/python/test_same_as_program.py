"""The package gives the program's words, phones, times and confidences."""

import numpy as np
import pandas as pd
import pytest

import drover

LOCAL = ("--workers", "1", "--gpu", "no")


def expect_rows(rows, table):
    table = [row for row in table if row["position"]]
    assert len(rows) == len(table) > 0
    for ours, theirs in zip(rows, table):
        assert list(ours) == list(theirs)
        assert (ours["word"], ours.get("phone")) == (theirs["word"], theirs.get("phone"))
        for column in ("start", "end", "confidence"):
            assert ours[column] == pytest.approx(float(theirs[column]), abs=0.001)


def expect_outputs(project, found, out):
    expect_rows(found.word_rows(), project.table(out / "words.tsv"))
    expect_rows(found.phone_rows(), project.table(out / "phones.tsv"))


def joined(project, seconds):
    parts = []
    for path in sorted(project.prompts.glob("vm-*.wav")):
        if sum(len(samples) for samples, _ in parts) < seconds * project.rate:
            parts.append(project.prompt(path.stem))
    return np.concatenate([part[0] for part in parts]), " ".join(part[1] for part in parts)


def align_both(project, english, folder, samples, text):
    project.write(folder / "corpus/a", samples, text)
    project.run("align", folder / "corpus", folder / "out", "--model", "english", *LOCAL)
    found = english.align(samples, project.rate, text)
    expect_outputs(project, found, folder / "out")
    whole = project.table(folder / "out/utterances.tsv")[0]
    assert found.confidence == pytest.approx(float(whole["confidence"]), abs=0.0001)
    return found


def test_numerals_and_guessed_words(project, english, tmp_path):
    names = ("vm-youhave", "digits_20", "digits_3", "vm-messages", "vm-goodbye")
    samples = np.concatenate([project.prompt(name)[0] for name in names])
    found = align_both(project, english, tmp_path, samples, "You have 23 messijes. Goodbye!")
    assert found.text == "You have 23 messijes Goodbye"
    assert [word.text for word in found.words if word.guessed] == ["messijes"]
    assert len(found.words[2].phones) >= 8


def test_a_long_recording(project, english, tmp_path):
    assert align_both(project, english, tmp_path, *joined(project, 60)).seconds > 60


def test_a_batch_of_two_speakers_in_any_order(project, english, tmp_path):
    names = ("vm-intro", "vm-leavemsg", "vm-login", "vm-nobodyavail")
    batch = []
    for index, name in enumerate(names):
        samples, text = project.prompt(name)
        speaker = "ba"[index % 2]
        project.write(tmp_path / "corpus" / speaker / name, samples, text)
        batch.append(drover.Utterance(samples, project.rate, text, speaker, f"{speaker}/{name}"))
    whole = ("--set", "jobs.shard_seconds=1000")
    project.run(
        "align", tmp_path / "corpus", tmp_path / "out", "--model", "english", *LOCAL, *whole
    )
    found = english.align_batch(batch)
    assert [one.id for one in found] == [utterance.id for utterance in batch]
    in_order = drover.Batch(sorted(found, key=lambda one: one.id), found.device)
    expect_outputs(project, in_order, tmp_path / "out")
    ours, theirs = (
        pd.DataFrame(in_order.word_rows()),
        pd.read_csv(tmp_path / "out/words.tsv", sep="\t"),
    )
    assert list(ours.id) == list(theirs.dropna().id)
    assert ours.start.dtype == np.float64


@pytest.mark.parametrize("seconds", [5, 65])
def test_decoding(project, tmp_path, seconds):
    samples, text = joined(project, seconds)
    project.write(tmp_path / "corpus/a", samples, text)
    lm = tmp_path / "lm.arpa"
    project.run("lm", tmp_path / "corpus/a.lab", lm)
    project.run(
        "decode", tmp_path / "corpus", tmp_path / "out", "--model", "english", "--lm", lm, *LOCAL
    )
    found = drover.Recogniser("english", lm, device="cpu").decode(samples, project.rate)
    expect_outputs(project, found, tmp_path / "out/decode")
